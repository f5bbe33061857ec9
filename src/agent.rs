//! Whether an agent is alive, and whether it is waiting for work.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clawteam_transport::durable::Lock;
use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;

use crate::operation::Handler;
use crate::{Name, Result, Team, json};

pub(crate) const OF_HOME: &[Handler] = &[];
pub(crate) const BY_HOME: &[Handler] = &[];

choice! {
    /// What this host knows of an agent's process.
    pub enum Liveness as "liveness" {
        Alive = "alive",
        Dead = "dead",
        /// It was not spawned here.
        Unknown = "unknown",
    }
}

#[derive(Deserialize)]
struct Registered {
    #[serde(default)]
    pid: i32,
}

impl Team {
    /// Called in the node each time this host has reached the team's home.
    pub(crate) fn report_ended_agents(&self) -> Result<()> {
        Ok(())
    }

    /// Whether `agent` runs, as far as this host can tell.
    pub fn liveness(&self, agent: &str) -> Result<Liveness> {
        let registry: BTreeMap<String, Registered> =
            json::read(&self.dir().join("spawn_registry.json"))?.unwrap_or_default();
        let pid = registry.get(agent).and_then(|entry| Pid::from_raw(entry.pid.max(0)));
        Ok(match pid.map(test_kill_process) {
            None => Liveness::Unknown,
            Some(Err(rustix::io::Errno::SRCH)) => Liveness::Dead,
            Some(_) => Liveness::Alive,
        })
    }

    /// Whether `agent` is asleep in [`Team::next`] on this host.
    pub fn is_waiting(&self, agent: &Name) -> Result<bool> {
        Ok(Lock::is_held(&self.waiting_path(agent))?)
    }

    /// Shows `agent` as waiting until the result is dropped.
    pub(crate) fn mark_waiting(&self, agent: &Name) -> Result<Option<Lock>> {
        Ok(Lock::try_exclusive(&self.waiting_path(agent))?)
    }

    fn waiting_path(&self, agent: &Name) -> PathBuf {
        self.dir().join("waiting").join(agent)
    }
}
