//! The task board: one JSON file a task, on the team's home host, changed under one lock.
//!
//! ```
//! use clawteam::task::{ClaimTask, CreateTask, Status, UpdateTask};
//!
//! # let home = tempfile::tempdir()?;
//! # let clawteam = clawteam::Clawteam::open(clawteam::Environment::at(home.path()))?;
//! # let team = clawteam.create_team(clawteam::team::NewTeam::named("api".parse()?))?;
//! let design = team.run(CreateTask::titled("Design"))?;
//! let build = team.run(CreateTask { blocked_by: vec![design.id.clone()], ..CreateTask::titled("Build") })?;
//! assert_eq!(build.status, Status::Blocked);
//!
//! team.run(UpdateTask::status(&design.id, Status::Completed))?;
//! assert_eq!(team.run(ClaimTask)?.map(|task| task.id), Some(build.id));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod board;
mod edges;
mod edit;
mod graph;
mod holding;
mod hooks;
mod import;
mod index;
#[cfg(test)]
mod model;
mod query;
mod scan;
mod store;
mod wait;

pub use edit::{CreateTask, DeleteTask, UpdateTask};
pub use graph::Graph;
pub use holding::{Abandoned, ClaimTask, ReleaseTasks, Review, ReviewTasks};
pub use import::{ImportTasks, PlannedTask};
pub use query::{Counts, GetTask, ListTasks, Stats, TaskList, TaskStats};
use serde::{Deserialize, Serialize};
pub use wait::{WaitEvent, WaitOutcome, WaitResult};

use crate::json::Extra;
use crate::operation::{Handler, handler};

pub(crate) const OF_HOME: &[Handler] = &[
    handler::<CreateTask>(),
    handler::<GetTask>(),
    handler::<UpdateTask>(),
    handler::<DeleteTask>(),
    handler::<ListTasks>(),
    handler::<TaskStats>(),
    handler::<ClaimTask>(),
    handler::<ImportTasks>(),
    handler::<ReleaseTasks>(),
    handler::<ReviewTasks>(),
];

const COMPLETED_BY: &str = "completed_by";

/// Where a task stands.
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
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    Blocked,
}
crate::base::typed_as_word!(Status, "status");

/// How soon a task is taken; the most urgent sorts first.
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
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Priority {
    Urgent,
    High,
    #[default]
    Medium,
    Low,
}
crate::base::typed_as_word!(Priority, "priority");

/// A piece of work. A text field that is not set is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    /// Eight hexadecimal digits.
    pub id: String,
    /// What to do, in a line.
    pub subject: String,
    /// The details.
    #[serde(default)]
    pub description: String,
    /// Where it stands.
    #[serde(default)]
    pub status: Status,
    /// How urgent it is.
    #[serde(default)]
    pub priority: Priority,
    /// The only agent that `claim` gives it to.
    #[serde(default)]
    pub owner: String,
    /// Its holder: the agent that is working on it.
    #[serde(default)]
    pub locked_by: String,
    /// Since when it is held.
    #[serde(default)]
    pub locked_at: String,
    /// The tasks that depend on it. They stay listed after it is completed.
    #[serde(default)]
    pub blocks: Vec<String>,
    /// The unfinished tasks that it depends on.
    #[serde(default)]
    pub blocked_by: Vec<String>,
    /// When it was first started.
    #[serde(default)]
    pub started_at: String,
    /// When it was made.
    #[serde(default)]
    pub created_at: String,
    /// When it last changed.
    #[serde(default)]
    pub updated_at: String,
    /// Free-form data. Completion adds `duration_seconds` and `completed_by`.
    #[serde(default)]
    pub metadata: Extra,
    /// Whether the owner only took it, and so stops being the owner on letting go.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) owner_by_claim: bool,
    /// Set only in a claim's answer, when the caller did not already hold it.
    #[serde(rename = "newlyClaimed", default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_newly_claimed: bool,
    /// Set only in a claim's answer, when it depends on a task that another agent did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) builds_on_others: bool,
    #[serde(flatten)]
    pub(crate) extra: Extra,
}

impl Task {
    /// How long it took from start to completion.
    pub fn duration_seconds(&self) -> Option<f64> {
        self.metadata.get("duration_seconds")?.as_f64()
    }

    /// The agent that its work comes from: its holder, whoever completed it, or else its owner.
    pub fn worker(&self) -> &str {
        let completed_by = self.metadata.get(COMPLETED_BY).filter(|_| self.status == Status::Completed);
        let holder = Some(&*self.locked_by).filter(|holder| !holder.is_empty());
        holder.or(completed_by.and_then(|agent| agent.as_str())).unwrap_or(&self.owner)
    }

    fn is_held_by(&self, agent: &str) -> bool {
        !self.locked_by.is_empty() && crate::text::same_word(&self.locked_by, agent)
    }

    /// Whether `claim` could give it to `agent`.
    pub fn is_ready_for(&self, agent: &str) -> bool {
        self.status == Status::Pending
            && (self.owner.is_empty() || crate::text::same_word(&self.owner, agent))
    }
}
