//! The steps of a task, as `work` tells of them.

use serde::{Deserialize, Serialize};

use crate::store::tasks::{LandingStage, Status, Task};

/// How far a task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// It waits for other tasks, or was blocked by hand.
    Blocked,
    /// It waits for an agent.
    Ready,
    /// An agent holds it.
    Working,
    /// It has been handed in, and is being merged and checked.
    Landing,
    /// It has passed, and waits for a person.
    InReview,
    /// It has failed too often, and waits for a person.
    SetAside,
    /// It is completed.
    Landed,
}

impl Stage {
    /// That of `task`.
    pub fn of(task: &Task) -> Self {
        match (task.status, task.landing_stage()) {
            (_, Some(LandingStage::InReview)) => Self::InReview,
            (_, Some(_)) => Self::Landing,
            (Status::Blocked, _) if task.set_aside().is_some() => Self::SetAside,
            (Status::Blocked, _) => Self::Blocked,
            (Status::Pending, _) => Self::Ready,
            (Status::InProgress, _) => Self::Working,
            (Status::Completed, _) => Self::Landed,
        }
    }
}
