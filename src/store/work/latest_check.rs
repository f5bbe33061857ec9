//! The check that the lander runs or last ran, for the boards to show.
//!
//! Its files have a folder of their own, since a write beside the lander's settings would wake it for another round.

use std::fs::File;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, TaskId, files, json, text, time};
use crate::process::limited;
use crate::process::plain_text::PlainText;
use crate::store::{Area, TeamPaths};

/// One run of the team's check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckRun {
    /// What is run.
    pub command: String,
    /// The tasks whose results it is run on. With none, it is run on a branch by itself.
    pub tasks: Vec<TaskId>,
    /// When it began.
    pub started_at: String,
    /// What has come of it.
    pub state: CheckState,
    /// How it failed, such as its exit status.
    pub failure: Option<String>,
    /// The last 4 KiB that it has printed, without control sequences. Agents' code may have written this.
    pub output: String,
}

/// What has come of a [`CheckRun`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckState {
    /// It has yet to end.
    Running,
    /// It has succeeded.
    Passed,
    /// It has failed, run out of time, or could not be run.
    Failed,
    /// The lander ended before it did.
    Interrupted,
}

pub struct LatestCheck {
    paths: TeamPaths,
    dir: PathBuf,
}

impl LatestCheck {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { paths: paths.clone(), dir: paths.area(Area::Work).join("latest-check") }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The run, with what it has printed so far.
    pub fn read(&self) -> Result<Option<CheckRun>> {
        let Some(mut run) = json::read::<CheckRun>(&self.record_path())? else { return Ok(None) };
        if run.state == CheckState::Running
            && let Some(mut log) = files::open_plain_file(&self.log_path())
        {
            let printed =
                limited::end_of(&mut log).map_err(|cause| Error::io("read the check's output", cause))?;
            run.output = text::harmless(&PlainText::default().of(printed.as_bytes())).into_owned();
        }
        Ok(Some(run))
    }

    /// Records that a run begins, and gives the file for it to print to.
    pub fn begin(&self, command: &str, tasks: &[TaskId]) -> Result<File> {
        self.paths.require_dir()?;
        durable::create_dir(&self.dir)?;

        // A new file, since something that an earlier check has left running may still print to the old one.
        durable::unlink(&self.log_path())?;
        let log =
            File::create_new(self.log_path()).map_err(|cause| Error::io("keep the check's output", cause))?;

        let run = CheckRun {
            command: command.to_owned(),
            tasks: tasks.to_vec(),
            started_at: time::now(),
            state: CheckState::Running,
            failure: None,
            output: String::new(),
        };
        json::write(&self.record_path(), &run)?;
        Ok(log)
    }

    /// Records how the run under way has ended, if there is one. Only the end of its output is kept.
    pub fn end(&self, state: CheckState, failure: Option<String>) -> Result<()> {
        let Some(run) = self.read()?.filter(|run| run.state == CheckState::Running) else { return Ok(()) };
        self.paths.require_dir()?;
        json::write(&self.record_path(), &CheckRun { state, failure, ..run })?;
        durable::unlink(&self.log_path())?;
        Ok(())
    }

    fn record_path(&self) -> PathBuf {
        self.dir.join("run.json")
    }

    /// The dot keeps each line that is printed from waking the boards.
    fn log_path(&self) -> PathBuf {
        self.dir.join(".output")
    }
}
