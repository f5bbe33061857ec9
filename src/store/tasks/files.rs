//! The files of a board.
//!
//! A change to several tasks is first written whole to `.journal`, which commits it. Whoever next
//! takes the lock after a crash finishes it. In the same way, `.archiving` lists the tasks that are being
//! moved to the archive.

use std::fs;
use std::path::{Path, PathBuf};

use clawteam_transport::durable::{self, Replacement};
use serde::{Deserialize, Serialize};

use super::{Status, Task};
use crate::base::{Error, Result, TaskId, json, text};
use crate::store::json_files;
use crate::store::replace::replace_json_files;
use crate::store::unlinked::require_no_link;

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

    fn archiving_path(&self) -> PathBuf {
        self.dir.join(".archiving")
    }

    /// The files of the tasks that have been put away. They are under the board's lock.
    pub fn archive(&self) -> Self {
        Self::new(self.dir.join("archive"))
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

    /// The id of the one task whose id is `typed`, or starts with it.
    pub fn id_starting_with(&self, typed: &str) -> Result<Option<TaskId>> {
        let exact = typed.trim();
        let mut ids = self.ids()?;
        if ids.iter().any(|id| id.as_str() == exact) {
            return Ok(Some(exact.into()));
        }

        let start = exact.to_lowercase();
        ids.retain(|id| !start.is_empty() && id.starts_with(&start));
        if ids.len() > 1 {
            ids.sort();
            return Err(Error::invalid(format!("several tasks start with '{start}'"))
                .hint(format!("say which: {}", text::brief_list(&ids, ", "))));
        }
        Ok(ids.pop())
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
        self.journal_path().exists() || self.archiving_path().exists()
    }

    /// Finishes the change that a crash interrupted, if there is one.
    pub fn recover(&self) -> Result<()> {
        self.finish_journal()?;

        let Some(mut ids) = json::read::<Vec<TaskId>>(&self.archiving_path())? else { return Ok(()) };
        // Some have been moved already, and the Python ClawTeam may have reopened others since.
        ids.retain(|id| matches!(self.read(id), Ok(Some(task)) if task.status == Status::Completed));
        self.finish_archiving(&ids)
    }

    /// Moves all these tasks to the archive or, after a crash, none.
    pub fn move_to_archive(&self, ids: &[TaskId]) -> Result<()> {
        // What can be known to fail does so before the commit point, or it would fail every later command.
        self.prepare_archive()?;
        json::write(&self.archiving_path(), &ids)?;
        self.finish_archiving(ids)
    }

    pub fn move_from_archive(&self, id: &TaskId) -> Result<()> {
        let archive = self.prepare_archive()?;
        Ok(durable::relocate(&archive.path(id), &self.path(id))?)
    }

    /// Makes the archive's folder. An agent in a sandbox could have left a link in its place.
    pub fn prepare_archive(&self) -> Result<Self> {
        let archive = self.archive();
        require_no_link(&self.dir, archive.dir())?;
        durable::create_dir(archive.dir())?;
        Ok(archive)
    }

    fn finish_archiving(&self, ids: &[TaskId]) -> Result<()> {
        let archive = self.prepare_archive()?;
        for id in ids {
            fs::rename(self.path(id), archive.path(id))
                .map_err(|cause| Error::io(format!("archive {}", self.path(id).display()), cause))?;
        }
        // Every scan reads the index whole, and most of it is now of no use.
        durable::unlink(&self.index_path())?;

        // Both folders are synced before the list goes, so that a power loss leaves no move half made.
        durable::sync_dir(archive.dir())?;
        durable::sync_dir(&self.dir)?;
        durable::remove(&self.archiving_path())?;
        Ok(())
    }

    fn finish_journal(&self) -> Result<()> {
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
