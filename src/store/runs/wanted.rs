//! The mark of a run that nobody has meant to end.
//!
//! A spawn writes it. It goes when the agent ends by itself or is stopped on purpose, so a run that has ended and
//! still has it went down with the machine. It is in an area that no sandbox is given, since it has a program run.

use std::path::PathBuf;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use crate::base::{Name, Result, json};
use crate::store::{Area, TeamPaths};

/// What it takes to start the run again, beyond the choices of its [spawn](crate::store::commands::LastSpawn).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Wanted {
    /// The run's id.
    pub run: String,
    /// What its prompt told it to do.
    pub task: Option<String>,
    /// The text of each skill.
    pub skills: Vec<String>,
    /// The `PATH` that it was spawned with, which a service that resumes it would lack.
    pub search_path: String,
    /// The names of the variables that gave its CLI an endpoint or a key. Their values are never stored.
    pub variables: Vec<String>,
}

pub struct WantedStore {
    dir: PathBuf,
}

impl WantedStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { dir: paths.area(Area::Commands) }
    }

    pub fn get(&self, agent: &Name) -> Result<Option<Wanted>> {
        json::read(&self.path(agent))
    }

    /// The caller holds the agent's spawn lock.
    pub fn set(&self, agent: &Name, wanted: Option<&Wanted>) -> Result<()> {
        match wanted {
            Some(wanted) => json::write(&self.path(agent), wanted),
            None => Ok(durable::remove(&self.path(agent)).map(drop)?),
        }
    }

    /// Notes that the end of `run` is meant. A failure is only logged, since it must not keep an agent from ending.
    pub fn give_up(&self, agent: &Name, run: &str) {
        let removed = match self.get(agent) {
            Ok(Some(wanted)) if wanted.run != run => Ok(()),
            Ok(None) => Ok(()),
            Ok(Some(_)) => durable::relocate(&self.path(agent), &self.ended_path(agent)).map_err(Into::into),
            Err(_) => self.set(agent, None),
        };
        // The supervisor and `agent stop` may both do this, and only one finds the mark.
        if let Err(error) = removed
            && self.path(agent).exists()
        {
            tracing::warn!("`team resume` may start '{agent}' again: {error}");
        }
    }

    /// What the mark of the latest run that was meant to end held, for a person who wants it back.
    pub fn ended(&self, agent: &Name) -> Result<Option<Wanted>> {
        json::read(&self.ended_path(agent))
    }

    fn ended_path(&self, agent: &Name) -> PathBuf {
        self.dir.join(format!("{agent}.ended"))
    }

    fn path(&self, agent: &Name) -> PathBuf {
        self.dir.join(format!("{agent}.wanted"))
    }
}
