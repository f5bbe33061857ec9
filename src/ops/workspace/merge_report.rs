//! What a merge of several things says of each.

use serde::Serialize;

use super::merge::Merged;
use crate::base::{Error, Name, TaskId};

/// What became of one task's result, or of one agent's work that is in no result.
#[derive(Clone, Debug, Serialize)]
pub struct MergeReport {
    /// Whose work.
    pub agent: Name,
    /// The task, if it is a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// That task's subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Set if this is about the whole landed branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landed: Option<LandedWork>,
    /// What became of it.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// The branch that `work` lands on, which is merged in one go.
#[derive(Clone, Debug, Serialize)]
pub struct LandedWork {
    /// Its name at home.
    pub branch: String,
    /// The tasks that it has, and that the target lacked.
    pub tasks: Vec<TaskId>,
}

/// The part of a [`MergeReport`] that varies.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// It is on the target.
    Merged {
        /// What the merge did.
        merge: Merged,
    },
    /// In a dry run, nothing but a check could keep it from the target.
    WouldMerge {
        /// The branch; `None` for the work of an agent, which is not tried.
        target: Option<String>,
        /// The files that would change.
        files: Vec<String>,
    },
    /// It is not finished, needs work that has not been merged, or is in another repository.
    Skipped {
        /// Which of those, in a sentence.
        reason: String,
    },
    /// It conflicts, fails the check, or cannot be fetched.
    Failed {
        /// The cause, and what to do about it.
        error: Error,
    },
}

impl MergeReport {
    pub(super) fn of_agent(agent: &Name, outcome: Outcome) -> Self {
        Self { agent: agent.clone(), task: None, subject: None, landed: None, outcome }
    }
}
