//! What this host needs in order to measure its agents, in `commands/<team>/meters/`, where no sandbox writes.
//!
//! | File | What it is |
//! |---|---|
//! | `<agent>.json` | An [`OpenMeter`]. It is there from before the agent starts until its last count is safe |
//! | `unsent+<id>.json` | A last count that home has yet to hear of |

use std::path::PathBuf;

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use super::{Measurement, Records};
use crate::base::{Name, Result, json};
use crate::store::{Area, TeamPaths, json_files};

/// No agent's name has this character.
const UNSENT_PREFIX: &str = "unsent+";

/// All that it takes to count, from its CLI's records, what one start of an agent has spent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenMeter {
    /// That of its [`Measurement`].
    pub id: Name,
    /// The name of the CLI's program.
    pub cli: String,
    /// In milliseconds since 1970. What the records hold from before is of other starts.
    pub since: i64,
    pub conversation: Option<String>,
    /// Where to look for the records of that conversation.
    pub projects_folder: Option<PathBuf>,
    /// Whether a pool has started it, so that all it spends is for one task.
    pub is_of_pool: bool,
}

pub struct MeterStore {
    dir: PathBuf,
}

impl MeterStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { dir: paths.area(Area::Commands).join("meters") }
    }

    pub fn get(&self, agent: &Name) -> Result<Option<OpenMeter>> {
        json::read(&self.path(agent))
    }

    pub fn set(&self, agent: &Name, meter: &OpenMeter) -> Result<()> {
        json::write(&self.path(agent), meter)
    }

    pub fn remove(&self, agent: &Name) -> Result<()> {
        durable::remove(&self.path(agent))?;
        Ok(())
    }

    pub fn unsent(&self) -> Result<Records<Measurement>> {
        Ok(Records::read(&json_files(&self.dir, UNSENT_PREFIX)?))
    }

    pub fn add_unsent(&self, measurement: &Measurement) -> Result<()> {
        json::write(&self.unsent_path(&measurement.id), measurement)
    }

    pub fn remove_unsent(&self, id: &Name) -> Result<()> {
        durable::remove(&self.unsent_path(id))?;
        Ok(())
    }

    fn path(&self, agent: &Name) -> PathBuf {
        self.dir.join(format!("{agent}.json"))
    }

    fn unsent_path(&self, id: &Name) -> PathBuf {
        self.dir.join(format!("{UNSENT_PREFIX}{id}.json"))
    }
}
