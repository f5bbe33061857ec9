//! The files of the watcher, on home in `work/<team>/`, where no sandboxed agent can silence it.
//!
//! | File | What it is |
//! |---|---|
//! | `told.json` | What the person has been [`Told`] of, and is still there |
//! | `.watcher.lock` | Held by the watcher, with its id |
//! | `.watcher.log` | What it has logged |

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::process_lock::ProcessLock;
use super::{Area, TeamPaths};
use crate::base::log::BoundedLog;
use crate::base::{Name, Result, json};

const LOG_BYTES: u64 = 1 << 20;

/// The things for which the hooks have run, by their keys.
pub type Told = BTreeMap<String, Thing>;

/// What is needed to tell whether a thing that is no longer listed has gone, or only cannot be seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Thing {
    /// The agent whose state it is.
    pub agent: Option<Name>,
    /// The hosts, other than home, that have to be online for it to be seen.
    pub hosts: Vec<Name>,
    /// Whether it is of a kind that often comes and goes by itself.
    pub is_fleeting: bool,
}

pub struct WatcherStore {
    dir: PathBuf,
}

impl WatcherStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { dir: paths.area(Area::Work) }
    }

    pub fn told(&self) -> Result<Told> {
        Ok(json::read(&self.dir.join("told.json"))?.unwrap_or_default())
    }

    /// Only the holder of [`Self::lock`] calls this.
    pub fn set_told(&self, told: &Told) -> Result<()> {
        json::write(&self.dir.join("told.json"), told)
    }

    pub fn lock(&self) -> ProcessLock {
        ProcessLock::at(self.dir.join(".watcher.lock"))
    }

    pub fn log_path(&self) -> PathBuf {
        self.dir.join(".watcher.log")
    }

    pub fn open_log(&self) -> Result<BoundedLog> {
        BoundedLog::open(&self.log_path(), LOG_BYTES)
    }
}
