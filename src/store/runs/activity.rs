//! What an agent is doing.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::typed_as_word;

/// What an agent is doing.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
pub enum AgentState {
    /// Its process runs, and none of the others applies.
    Working,
    /// It waits for mail or a task.
    Idle,
    /// Its screen asks something that only a person should answer.
    NeedsInput,
    /// Its provider's usage limit holds it up.
    Limited,
    /// Its provider answers with errors.
    Failing,
    /// It has never checked in, or has long been silent on a task.
    Stalled,
    /// Its process has ended.
    Exited,
    /// It was not spawned, or its host cannot be reached.
    #[default]
    Unknown,
}
typed_as_word!(AgentState, "agent state");

/// What a supervisor has read from its agent's screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub state: AgentState,
    /// The end of the screen, while the agent needs input.
    pub question: Option<String>,
}

/// What keeps an agent that is limited or failing from its model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    /// When it ends, if that is known.
    pub until: Option<String>,
    /// In its CLI's words.
    pub reason: String,
}
