//! How each agent was last started, so that it can be resumed in the same way.
//!
//! The spawn registry has its command too, but an agent in a sandbox can write that file, and so must not
//! be able to choose what a resume runs. These files are in an area that no sandbox is given.

use std::path::PathBuf;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use super::{Area, TeamPaths};
use crate::base::settings::{Backend, WorkspaceMode};
use crate::base::{Name, Result, json};

/// What follows an agent's name in the names of its other files in this area.
const OTHER_FILES: [&str; 10] = [
    "place",
    "screen",
    "ended",
    "reminder",
    "records",
    "policy.toml",
    "policy.local.toml",
    "policy.clawteam.js",
    "policy.clawteam-signals.js",
    "policy.events.jsonl",
];

/// The choices of one spawn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LastSpawn {
    /// Before the profile was applied; empty if that gave the command.
    pub command: Vec<String>,
    pub profile: Option<String>,
    pub backend: Option<Backend>,
    pub workspace: Option<WorkspaceMode>,
    /// The folder that it was started in.
    pub dir: Option<PathBuf>,
    pub allow: Vec<String>,
    /// `None` if it was left to the settings.
    pub skip_permissions: Option<bool>,
    pub restart: u32,
}

pub struct CommandStore {
    dir: PathBuf,
}

impl CommandStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { dir: paths.area(Area::Commands) }
    }

    pub fn get(&self, agent: &Name) -> Result<Option<LastSpawn>> {
        json::read(&self.path(agent))
    }

    /// The caller holds the agent's spawn lock.
    pub fn set(&self, agent: &Name, spawn: &LastSpawn) -> Result<()> {
        json::write(&self.path(agent), spawn)
    }

    /// The caller holds the agent's spawn lock.
    pub fn remove(&self, agent: &Name) -> Result<()> {
        durable::remove(&self.path(agent))?;
        Ok(())
    }

    /// Also removes what else this area has of an agent that will not run again.
    pub fn remove_all(&self, agent: &Name) -> Result<()> {
        for kind in OTHER_FILES {
            durable::unlink(&self.dir.join(format!("{agent}.{kind}")))?;
        }
        self.remove(agent)
    }

    fn path(&self, agent: &Name) -> PathBuf {
        self.dir.join(format!("{agent}.json"))
    }
}
