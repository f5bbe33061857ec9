//! What an agent is doing.

use jiff::Timestamp;
use jiff::tz::TimeZone;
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
    /// It has never checked in, has long been silent on a task, or keeps ending its turn with one undone.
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

/// An outage, as the supervisor of its agent has noted it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutageRecord {
    /// Limited, or failing.
    pub state: AgentState,
    /// When the first request failed.
    pub since: String,
    #[serde(flatten)]
    pub outage: Outage,
}

impl OutageRecord {
    /// Such as `failing`, or `limited until Jan 4 18:50 CET`.
    pub fn state_in_words(&self, zone: &TimeZone) -> String {
        match self.outage.until.as_ref().and_then(|until| until.parse::<Timestamp>().ok()) {
            Some(until) => {
                format!(
                    "{} until {}",
                    self.state,
                    until.to_zoned_datetime(zone.clone()).strftime("%b %-d %H:%M %Z")
                )
            }
            None => self.state.to_string(),
        }
    }
}
