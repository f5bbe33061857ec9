//! Work on tasks that the board no longer has, in `teams/<team>/discarded.json` on home.
//!
//! Such work is still on its agent's branch. Without this record, it would be merged with that agent's next result.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::TeamPaths;
use super::tasks::{Attempt, AttemptState, Task};
use crate::base::{Result, TaskId, json};

/// An attempt at a task that has been deleted, or that a restore has taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discarded {
    pub task: TaskId,
    pub attempt: Attempt,
}

impl Discarded {
    /// What nobody wants of a task that is being deleted. Its result was finished work, and is not among that.
    pub fn by_deleting(task: &Task) -> Vec<Self> {
        let result = task.result();
        let is_part_of_result = |attempt: &Attempt| {
            result
                .as_ref()
                .is_some_and(|result| attempt.state != AttemptState::Left || attempt.agent == result.agent)
        };
        let mut all = Self::all_of(task);
        all.retain(|one| !is_part_of_result(&one.attempt));
        all
    }

    pub fn all_of(task: &Task) -> Vec<Self> {
        task.attempts().into_iter().map(|attempt| Self { task: task.id.clone(), attempt }).collect()
    }
}

pub struct DiscardedStore {
    path: PathBuf,
}

impl DiscardedStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { path: paths.dir().join("discarded.json") }
    }

    /// The board may have some of these again, since a deletion can fail and a restore can be undone.
    pub fn list(&self) -> Result<Vec<Discarded>> {
        Ok(json::read(&self.path)?.unwrap_or_default())
    }

    /// Call this before the board loses them.
    pub fn add(&self, mut discarded: Vec<Discarded>) -> Result<()> {
        discarded.retain(|one| one.attempt.first_commit.is_some());
        if discarded.is_empty() {
            return Ok(());
        }
        json::update(&self.path, |known: &mut Vec<Discarded>| {
            known.retain(|old| discarded.iter().all(|new| new.attempt.id != old.attempt.id));
            known.extend(discarded);
            Ok(())
        })
    }
}
