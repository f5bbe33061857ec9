//! The task board: one JSON file a task, on the team's home, changed under one lock.
//!
//! [`TaskStore::lock`] gives a [`Board`]. The functions of [`verbs`] and [`dependencies`] change that
//! in memory, by the board's rules, and [`Board::commit`] writes all that they changed, or none of it.

mod archive;
mod attempts;
mod board;
pub mod dependencies;
mod files;
mod graph;
mod hold;
mod index;
pub mod landing;
#[cfg(test)]
mod model;
mod notes;
mod order;
pub mod reservations;
mod scan;
mod task;
pub mod verbs;

use std::path::Path;

pub use archive::TaskArchive;
pub use attempts::{Attempt, AttemptState};
pub use board::Board;
use clawteam_transport::Watch;
use clawteam_transport::durable::{self, Lock};
use files::TaskFiles;
pub use graph::Graph;
pub use hold::{HeldBy, Hold};
pub use landing::LandingStage;
pub use notes::{GOAL, ReturnReason, Returned, Withheld};
pub use task::{Arrival, Counts, Priority, Status, Task};

use super::{Area, TeamPaths};
use crate::base::{Name, Result};

pub struct TaskStore {
    team: Name,
    files: TaskFiles,
}

impl TaskStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { team: paths.name().clone(), files: TaskFiles::new(paths.area(Area::Tasks)) }
    }

    /// The board while no writer has it. It is for looking, and must not be committed.
    pub fn read(&self) -> Result<Board> {
        let lock = Lock::shared(&self.files.lock_path())?;
        if self.files.has_unfinished_change() {
            // Finishing it is a write, for which the shared lock must go first.
            drop(lock);
            return self.lock();
        }
        Ok(Board::new(self.team.clone(), self.files.clone(), lock))
    }

    /// The board, for one writer alone.
    pub fn lock(&self) -> Result<Board> {
        let lock = Lock::exclusive(&self.files.lock_path())?;
        self.files.recover()?;
        Ok(Board::new(self.team.clone(), self.files.clone(), Some(lock)))
    }

    /// The folder, which changes whenever a task does.
    pub fn dir(&self) -> &Path {
        self.files.dir()
    }

    /// Has `watch` woken when the board changes, on whichever host the board is.
    pub fn watch(&self, watch: &mut Watch) -> Result<()> {
        durable::create_dir(self.dir())?;
        watch.folder_with_wakeups(self.dir());
        Ok(())
    }

    /// Wakes this host's watchers. Away from home, the node does so when home announces a change.
    pub fn wake_watchers(&self) {
        clawteam_transport::wake_watchers(self.dir());
    }
}
