//! The files of a board.
//!
//! A change to several tasks is first written whole to `.journal`, which commits it. Whoever next
//! takes the lock after a crash finishes it.

use std::path::{Path, PathBuf};

use clawteam_transport::durable::{self, Replacement};
use serde::{Deserialize, Serialize};

use super::Task;
use crate::base::{Error, Result, TaskId, json};
use crate::store::json_files;
use crate::store::replace::replace_json_files;

const FILE_PREFIX: &str = "task-";
/// A longer id would not fit in a file's name.
const MAX_ID_BYTES: usize = 200;

/// A task, none, or why it cannot be read. It is boxed, since thousands are moved about.
pub type Stored = Result<Option<Box<Task>>>;

#[derive(Clone)]
pub struct TaskFiles {
    dir: PathBuf,
}

/// What becomes of one task.
#[derive(Serialize, Deserialize)]
pub struct Change {
    pub id: TaskId,
    /// The `updatedAt` that it replaces; `None` for a new task.
    pub was: Option<String>,
    /// `None` deletes it.
    pub task: Option<Task>,
}

impl TaskFiles {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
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

    fn path(&self, id: &TaskId) -> PathBuf {
        self.dir.join(file_name(id))
    }

    /// Every task's file, in the order of their names.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        json_files(&self.dir, FILE_PREFIX)
    }

    /// Every task's id, in no order.
    pub fn ids(&self) -> Result<Vec<TaskId>> {
        let id_in = |name: String| name.strip_prefix(FILE_PREFIX)?.strip_suffix(".json").map(TaskId::from);
        Ok(durable::list(&self.dir)?.into_iter().filter_map(id_in).collect())
    }

    pub fn read(&self, id: &TaskId) -> Stored {
        if id.contains(['/', '\0']) || id.len() > MAX_ID_BYTES {
            return Ok(None);
        }
        match durable::read(&self.path(id))? {
            Some(bytes) => self.parse(id, &bytes).map(Some),
            None => Ok(None),
        }
    }

    pub fn parse(&self, id: &TaskId, bytes: &[u8]) -> Result<Box<Task>> {
        let task: Box<Task> =
            json::from_bytes(bytes).map_err(|cause| Error::damaged(&self.path(id), cause))?;
        if task.id != *id {
            return Err(Error::damaged(&self.path(id), format!("it holds task '{}'", task.id)));
        }
        Ok(task)
    }

    /// Makes all the changes or, after a crash or an error, none.
    pub fn commit(&self, changes: &[Change]) -> Result<()> {
        if changes.len() < 2 {
            // One rename is all or nothing by itself.
            return self.apply(changes, || Ok(()));
        }
        self.apply(changes, || json::write(&self.journal_path(), &changes))?;
        durable::remove(&self.journal_path())?;
        Ok(())
    }

    pub fn has_unfinished_change(&self) -> bool {
        self.journal_path().exists()
    }

    /// Finishes the change that a crash interrupted, if there is one.
    pub fn recover(&self) -> Result<()> {
        let Some(mut changes) = json::read::<Vec<Change>>(&self.journal_path())? else { return Ok(()) };
        // The Python ClawTeam knows no journal, and whatever it has written since the crash is newer.
        changes.retain(|change| {
            self.read(&change.id).is_ok_and(|stored| stored.map(|task| task.updated_at) == change.was)
        });
        self.apply(&changes, || Ok(()))?;
        durable::remove(&self.journal_path())?;
        Ok(())
    }

    /// Everything is written before `commit_point`, so a full disk stops it while nothing has changed.
    pub fn apply(&self, changes: &[Change], commit_point: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut files = Vec::new();
        for task in changes.iter().filter_map(|change| change.task.as_ref()) {
            files.push((self.path(&task.id), json::to_bytes(task)?));
        }
        let staged = Replacement::stage(&self.dir, &files)?;
        commit_point()?;

        for deleted in changes.iter().filter(|change| change.task.is_none()) {
            durable::unlink(&self.path(&deleted.id))?;
            // The index has the deleted task's text too.
            durable::unlink(&self.index_path())?;
        }
        Ok(staged.commit()?)
    }

    /// Makes these the only tasks, whatever is there, damaged files included. It has no journal, so
    /// after a crash it must be done again.
    pub fn replace_all(&self, tasks: &[Task]) -> Result<()> {
        replace_json_files(&self.dir, FILE_PREFIX, tasks, |task| file_name(&task.id))
    }
}

pub fn file_name(id: &TaskId) -> String {
    format!("{FILE_PREFIX}{id}.json")
}
