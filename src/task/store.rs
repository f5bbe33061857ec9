//! The files of a board.
//!
//! A change to several tasks is first written whole to `.journal`, which commits it. Whoever next
//! takes the lock after a crash finishes it.

use std::path::PathBuf;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::{Error, Result, Team, json};

const MAX_ID_BYTES: usize = 200;

/// A task, none, or why it cannot be read. Boxed, since thousands are moved about.
pub(super) type Stored = Result<Option<Box<Task>>>;

pub(super) struct Store {
    pub dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    pub id: String,
    /// The `updatedAt` that it replaces. The Python ClawTeam knows no journal, and whatever it
    /// has written since a crash is newer.
    pub was: Option<String>,
    /// `None` deletes it.
    pub task: Option<Task>,
}

impl Store {
    pub fn of(team: &Team) -> Self {
        Self { dir: team.area("tasks") }
    }

    pub fn lock_path(&self) -> PathBuf {
        self.dir.join(".tasks.lock")
    }

    pub fn journal_path(&self) -> PathBuf {
        self.dir.join(".journal")
    }

    pub fn index_path(&self) -> PathBuf {
        self.dir.join(".index")
    }

    fn path(&self, id: &str) -> PathBuf {
        self.dir.join(file_name(id))
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let id = |name: String| name.strip_prefix("task-")?.strip_suffix(".json").map(str::to_owned);
        Ok(durable::list(&self.dir)?.into_iter().filter_map(id).collect())
    }

    pub fn read(&self, id: &str) -> Stored {
        if id.contains(['/', '\0']) || id.len() > MAX_ID_BYTES {
            return Ok(None);
        }
        durable::read(&self.path(id))?.map(|bytes| self.parse(id, &bytes)).transpose()
    }

    pub fn parse(&self, id: &str, bytes: &[u8]) -> Result<Box<Task>> {
        let task =
            json::from_bytes::<Box<Task>>(bytes).map_err(|cause| Error::damaged(&self.path(id), cause))?;
        if task.id == id {
            Ok(task)
        } else {
            Err(Error::damaged(&self.path(id), format!("it holds task '{}'", task.id)))
        }
    }

    /// Makes all the changes or, after a crash or an error, none.
    pub fn commit(&self, changes: &[Change]) -> Result<()> {
        if changes.len() < 2 {
            return self.apply(changes, || Ok(()));
        }
        self.apply(changes, || json::write(&self.journal_path(), &changes))?;
        Ok(durable::remove(&self.journal_path()).map(drop)?)
    }

    /// Finishes the change that a crash interrupted, if there is one.
    pub fn recover(&self) -> Result<()> {
        let Some(mut changes) = json::read::<Vec<Change>>(&self.journal_path())? else { return Ok(()) };
        changes.retain(|change| {
            self.read(&change.id).is_ok_and(|now| now.map(|task| task.updated_at) == change.was)
        });
        self.apply(&changes, || Ok(()))?;
        Ok(durable::remove(&self.journal_path()).map(drop)?)
    }

    /// Everything is written before `commit_point`, so a full disk stops it while nothing has changed.
    pub fn apply(&self, changes: &[Change], commit_point: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut files = Vec::new();
        for (id, task) in changes.iter().filter_map(|change| Some((&change.id, change.task.as_ref()?))) {
            files.push((self.path(id), json::to_bytes(task)?));
        }
        let staged = durable::Replacement::stage(&self.dir, &files)?;
        commit_point()?;
        for deleted in changes.iter().filter(|change| change.task.is_none()) {
            durable::unlink(&self.path(&deleted.id))?;
            // It has the text too.
            durable::unlink(&self.index_path())?;
        }
        Ok(staged.commit()?)
    }
}

pub(super) fn file_name(id: &str) -> String {
    ["task-", id, ".json"].concat()
}
