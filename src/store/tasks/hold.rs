//! A hold: who is working on a task, and which run of that member it is.
//!
//! The holder is in `lockedBy`. The run is in the metadata, which is all that the Python ClawTeam keeps of
//! what it does not know. That tool may give the task to another and leave our record behind, so the
//! record counts only beside the `lockedAt` that it was written with.

use std::mem;

use serde::{Deserialize, Serialize};

use super::Task;
use crate::base::Actor;

const METADATA_KEY: &str = "clawteam_hold";

/// Who is working on a task. It ends when its run does, not when another run of the same name does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hold {
    pub holder: Actor,
    pub run: HeldBy,
}

/// Which run of its holder a hold belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldBy {
    /// The spawned run with this [hold key](crate::store::runs::Run::hold_key).
    Run(String),
    /// A process that was started by hand after the member's last run had ended. Nobody sees its end.
    Hand,
    /// The same, for a member that had no run on record. It may also be a run of the Python ClawTeam's,
    /// which records one only after it has begun.
    Unlisted,
    /// Whoever wrote the hold did not say. It ends with the member's latest run.
    #[default]
    Unrecorded,
}

impl HeldBy {
    /// Whether it cannot be a run that has a supervisor.
    pub fn is_unsupervised(&self) -> bool {
        matches!(self, Self::Hand | Self::Unlisted)
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    by: HeldBy,
    since: String,
}

impl Hold {
    pub fn of(task: &Task) -> Option<Self> {
        let holder = task.holder.clone()?;
        let record = task.metadata.get(METADATA_KEY).and_then(|record| Record::deserialize(record).ok());
        let current = record.filter(|record| record.since == task.held_since);
        Some(Self { holder, run: current.map(|record| record.by).unwrap_or_default() })
    }
}

/// Says which run the task's holder is.
pub fn record_run(task: &mut Task, run: HeldBy) {
    let record = Record { by: run, since: task.held_since.clone() };
    task.metadata.insert(METADATA_KEY.into(), serde_json::json!(record));
}

/// Leaves the task with no holder, and with no owner either if that had only claimed it.
pub fn end(task: &mut Task) {
    if mem::take(&mut task.owner_by_claim) {
        task.owner = None;
    }
    task.holder = None;
    task.held_since.clear();
    task.metadata.shift_remove(METADATA_KEY);
}
