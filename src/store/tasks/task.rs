//! A task, as its file has it.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::json::{self, Extra};
use crate::base::{Actor, Error, Result, TaskId, empty_if_nobody, typed_as_word};

const MAX_TASK_BYTES: usize = 1 << 20;

/// Keys of [`Task::metadata`].
pub(super) const COMPLETED_BY: &str = "completed_by";
pub(super) const DURATION_SECONDS: &str = "duration_seconds";
pub(super) const REASSIGNED_FROM: &str = "reassigned_from";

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
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// It is ready to be claimed.
    #[default]
    Pending,
    /// Someone holds it.
    InProgress,
    /// It is done.
    Completed,
    /// It waits for other tasks, or was set so by hand.
    Blocked,
}
typed_as_word!(Status, "status");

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
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Priority {
    Urgent,
    High,
    #[default]
    Medium,
    Low,
}
typed_as_word!(Priority, "priority");

/// A piece of work. A text field that is not set is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    /// Its id.
    pub id: TaskId,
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
    /// The only one that a claim gives it to; `None` for anyone.
    #[serde(default, with = "empty_if_nobody")]
    pub owner: Option<Actor>,
    /// Who is working on it.
    #[serde(rename = "lockedBy", default, with = "empty_if_nobody")]
    pub holder: Option<Actor>,
    /// Since when it is held.
    #[serde(rename = "lockedAt", default)]
    pub held_since: String,
    /// The tasks that depend on it. They stay listed after it is completed.
    #[serde(default)]
    pub blocks: Vec<TaskId>,
    /// The unfinished tasks that it depends on.
    #[serde(default)]
    pub blocked_by: Vec<TaskId>,
    /// When it was first started.
    #[serde(default)]
    pub started_at: String,
    /// When it was made.
    #[serde(default)]
    pub created_at: String,
    /// When it last changed.
    #[serde(default)]
    pub updated_at: String,
    /// Free-form data. Completion adds `duration_seconds`, `completed_by` and `commit`.
    #[serde(default)]
    pub metadata: Extra,
    /// Whether the owner only claimed it, and so stops being the owner on releasing it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) owner_by_claim: bool,
    /// Set only in a claim's answer, when the caller did not already hold it.
    #[serde(rename = "newlyClaimed", default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_newly_claimed: bool,
    /// Set only in a claim's answer, when there is something to say of the code in the caller's worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Box<Arrival>>,
    /// Set only in the answer to a completion that waits on this host's disk for home to come back.
    #[serde(rename = "queued", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_queued: bool,
    /// Set only in the answer to a change of owner, when the new owner was spawned and has ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owner_has_exited: bool,
    #[serde(flatten)]
    pub(crate) extra: Extra,
}

/// What became of the code that a task builds on, when an agent was handed the task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// What was merged into the worktree: its base branch, and `task <id>` for a task's result.
    pub merged: Vec<String>,
    /// The files of a merge that the agent has to finish first.
    pub conflicts: Vec<String>,
    /// What the agent must be told, in sentences.
    pub notes: Vec<String>,
}

impl Task {
    /// How long it took from start to completion.
    pub fn duration_seconds(&self) -> Option<f64> {
        self.metadata.get(DURATION_SECONDS)?.as_f64()
    }

    /// Who its work comes from: its holder, whoever completed it, or else its owner.
    pub fn worker(&self) -> Option<Actor> {
        if self.holder.is_some() {
            return self.holder.clone();
        }
        match self.metadata.get(COMPLETED_BY).and_then(|actor| actor.as_str()) {
            Some(actor) if self.status == Status::Completed => Actor::parse(actor),
            _ => self.owner.clone(),
        }
    }

    /// The owner's name, or nothing.
    pub fn owner_name(&self) -> &str {
        self.owner.as_ref().map_or("", Actor::as_str)
    }

    /// The holder's name, or nothing.
    pub fn holder_name(&self) -> &str {
        self.holder.as_ref().map_or("", Actor::as_str)
    }

    /// Whether `actor` is working on it.
    pub fn is_held_by(&self, actor: &Actor) -> bool {
        self.holder.as_ref() == Some(actor)
    }

    /// Whether a claim could give it to `actor`.
    pub fn is_ready_for(&self, actor: &Actor) -> bool {
        self.status == Status::Pending
            && self.owner.as_ref().is_none_or(|owner| owner == actor)
            && !self.was_reassigned_from(actor)
    }

    /// Whether it was taken from `actor`, and nobody has started it since.
    pub(super) fn was_reassigned_from(&self, actor: &Actor) -> bool {
        let earlier_holder = self.metadata.get(REASSIGNED_FROM).and_then(|name| Actor::parse(name.as_str()?));
        earlier_holder.as_ref() == Some(actor)
    }

    /// Refuses a task that has changed since the caller saw it with `seen` as its `updated_at`.
    pub(crate) fn require_unchanged(&self, seen: Option<&str>) -> Result<()> {
        if seen.is_none_or(|seen| seen == self.updated_at) {
            return Ok(());
        }
        Err(Error::refused(format!("task {} has changed since you saw it", self.id))
            .hint("look at it as it is now, and try again"))
    }

    /// Refuses a task with no subject, or with too much text.
    pub(crate) fn check(&self) -> Result<()> {
        if self.subject.trim().is_empty() {
            return Err(Error::invalid("a task needs a subject").hint("say in a line what is to be done"));
        }
        let metadata = if self.metadata.is_empty() { 0 } else { json::to_bytes(&self.metadata)?.len() };
        if self.subject.len() + self.description.len() + metadata > MAX_TASK_BYTES {
            let error = Error::invalid("a task holds at most 1 MiB of text");
            return Err(error.hint("put the details in a file, and name it"));
        }
        Ok(())
    }
}

/// The number of tasks in each state. A damaged task counts only toward the total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Counts {
    pub total: usize,
    pub completed: usize,
    pub in_progress: usize,
    pub pending: usize,
    pub blocked: usize,
}

impl Counts {
    /// Counts `tasks`, beside which `damaged` more could not be read.
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>, damaged: usize) -> Self {
        let mut counts = Self { total: damaged, ..Self::default() };
        for task in tasks {
            counts.total += 1;
            match task.status {
                Status::Completed => counts.completed += 1,
                Status::InProgress => counts.in_progress += 1,
                Status::Pending => counts.pending += 1,
                Status::Blocked => counts.blocked += 1,
            }
        }
        counts
    }
}
