//! The archive: finished tasks that have been put away, in the folder `archive/` of the board.
//!
//! A task's file is moved there unchanged. Nothing that reads the board looks into that folder, and neither does
//! the Python ClawTeam. That tool's restore can put a task back on the board that is also here, and then the
//! board's counts.

use std::collections::HashSet;

use super::{Board, Task};
use crate::base::{Error, ErrorKind, Result, TaskId};
use crate::store::RawFile;

/// Beside a task's own fields, in an answer that comes from the archive.
const ARCHIVED: &str = "archived";

/// The archive of a board that is locked.
pub struct TaskArchive<'a> {
    board: &'a mut Board,
}

impl Task {
    /// Whether it has been put away. Only an answer says so, and no file.
    pub fn is_archived(&self) -> bool {
        self.extra.get(ARCHIVED).is_some_and(|value| *value == true)
    }
}

impl<'a> TaskArchive<'a> {
    pub fn of(board: &'a mut Board) -> Self {
        Self { board }
    }

    /// The task that `typed` names, on the board or else here.
    pub fn find(&mut self, typed: &str) -> Result<Task> {
        let not_on_board = match self.board.resolve(typed) {
            Ok(id) => return self.board.get(&id).cloned(),
            Err(error) if error.kind == ErrorKind::NotFound => error,
            Err(error) => return Err(error),
        };
        match self.board.files().archive().id_starting_with(typed)? {
            Some(id) => self.read(&id),
            None => Err(not_on_board),
        }
    }

    /// Each task, or why it cannot be read, in no order.
    pub fn all(&self) -> Result<Vec<Result<Task>>> {
        let files = self.board.files();
        let on_board: HashSet<TaskId> = files.ids()?.into_iter().collect();
        let mut ids = files.archive().ids()?;
        ids.retain(|id| !on_board.contains(id));
        Ok(ids.iter().map(|id| self.read(id)).collect())
    }

    /// Has the task that `typed` names put back on the board when that is committed, and gives it.
    pub fn take_out(&mut self, typed: &str) -> Result<Task> {
        let mut task = self.find(typed)?;
        if task.is_archived() {
            task.extra.shift_remove(ARCHIVED);
            self.board.bring_back(task.id.clone());
        }
        Ok(task)
    }

    pub fn raw_files(board: &Board) -> Result<Vec<RawFile>> {
        RawFile::read_all(board.files().archive().paths()?)
    }

    /// Makes these the only archived tasks. This is written at once, and needs no commit.
    pub fn replace_all(&mut self, tasks: &[Task]) -> Result<()> {
        let files = self.board.files();
        if tasks.is_empty() && !files.archive().dir().exists() {
            return Ok(());
        }
        files.prepare_archive()?.replace_all(tasks)
    }

    fn read(&self, id: &TaskId) -> Result<Task> {
        let Some(mut task) = self.board.files().archive().read(id)? else {
            return Err(Error::not_found(format!("there is no task '{id}'")));
        };
        task.extra.insert(ARCHIVED.into(), true.into());
        Ok(*task)
    }
}
