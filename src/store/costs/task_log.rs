//! When a spawned agent began and completed each of its tasks: `teams/<team>/agents/<agent>/tasks.jsonl`.
//!
//! The agent's own commands write it, from within their sandbox. It decides only which task some spending is
//! shown under, so it is not synced, and a line that cannot be read is passed over.

use std::io::Write;
use std::path::PathBuf;

use clawteam_transport::durable;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{Result, TaskId};

/// From this moment on, the agent works on that task, or on none.
#[derive(Serialize, Deserialize)]
pub struct TaskChange {
    /// In milliseconds since 1970.
    pub at: i64,
    pub task: Option<TaskId>,
}

pub struct TaskLog {
    path: PathBuf,
}

impl TaskLog {
    pub(in crate::store) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn note_start(&self, task: &TaskId) {
        self.note(Some(task));
    }

    /// An agent that completes another's task goes on with its own.
    pub fn note_end(&self, task: &TaskId) {
        let last = self.read().unwrap_or_default().pop().and_then(|change| change.task);
        if last.as_ref() == Some(task) {
            self.note(None);
        }
    }

    fn note(&self, task: Option<&TaskId>) {
        let change = TaskChange { at: Timestamp::now().as_millisecond(), task: task.cloned() };
        let line = format!("{}\n", serde_json::json!(change));
        // An agent that was not spawned has no folder, and is not measured.
        if let Ok(mut file) = durable::without_links().create(true).append(true).open(&self.path) {
            let _ = file.write_all(line.as_bytes());
        }
    }

    /// Oldest first.
    pub fn read(&self) -> Result<Vec<TaskChange>> {
        let bytes = durable::read(&self.path)?.unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }
}
