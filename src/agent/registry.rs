//! `spawn_registry.json`, which the Python ClawTeam also reads and writes.

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, SystemTime};

use clawteam_transport::durable::Lock;
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::backend::Place;
use super::{Liveness, processes};
use crate::json::{self, Extra};
use crate::{Name, Result, Team};

pub use crate::store::runs::Exit;

/// The latest run of one agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub place: Place,
    /// The supervisor; or the agent itself, or its shell, where there is none.
    pub pid: i32,
    pub command: Vec<String>,
    /// In seconds since 1970.
    pub spawned_at: f64,
    /// Marks this run's processes. Empty if the Python ClawTeam started it, with no supervisor.
    pub run: String,
    /// The id that its CLI knows its conversation by.
    pub conversation: String,
    /// Whether it was told to check in.
    pub prompted: bool,
    pub restarts: u32,
    pub exit: Option<Exit>,
    /// Whether home has taken its tasks back.
    pub released: bool,
    /// Whether the leader has been told of its end.
    pub reported: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

pub(crate) type Registry = BTreeMap<String, Entry>;

impl Entry {
    pub fn is_supervised(&self) -> bool {
        !self.run.is_empty()
    }

    pub fn process(&self) -> Option<Pid> {
        Pid::from_raw(self.pid.max(0))
    }

    /// How long ago it was spawned, if that was recorded.
    pub fn age(&self) -> Option<Duration> {
        let since = Duration::try_from_secs_f64(self.spawned_at).ok().filter(|since| !since.is_zero())?;
        Some(SystemTime::UNIX_EPOCH.checked_add(since)?.elapsed().unwrap_or_default())
    }
}

impl Team {
    fn registry_path(&self) -> PathBuf {
        self.dir().join("spawn_registry.json")
    }

    pub(crate) fn registry(&self) -> Result<Registry> {
        Ok(json::read(&self.registry_path())?.unwrap_or_default())
    }

    /// Every entry whose key is a name.
    pub(crate) fn entries(&self) -> Result<Vec<(Name, Entry)>> {
        let named = |(name, entry): (String, Entry)| Some((name.parse().ok()?, entry));
        Ok(self.registry()?.into_iter().filter_map(named).collect())
    }

    pub(crate) fn entry(&self, agent: &str) -> Result<Option<Entry>> {
        Ok(self.registry()?.remove(agent))
    }

    pub(crate) fn edit_registry<R>(&self, change: impl FnOnce(&mut Registry) -> R) -> Result<R> {
        // A write would bring the folder of a removed team back.
        if !self.dir().exists() {
            return Err(self.gone());
        }
        json::update(&self.registry_path(), |registry| Ok(change(registry)))
    }

    /// Changes the entry of `agent`, unless another run has taken its place.
    pub(crate) fn edit_entry(&self, agent: &str, run: &str, change: impl FnOnce(&mut Entry)) -> Result<()> {
        self.edit_registry(|registry| {
            if let Some(entry) = registry.get_mut(agent).filter(|entry| entry.run == run) {
                change(entry);
            }
        })
    }

    /// Whether `agent` runs, as far as this host can tell. It waits for no lock.
    pub fn liveness(&self, agent: &str) -> Result<Liveness> {
        match (agent.parse(), self.entry(agent)?) {
            (Ok(agent), Some(entry)) => self.liveness_of(&agent, &entry),
            _ => Ok(Liveness::Unknown),
        }
    }

    pub(crate) fn liveness_of(&self, agent: &Name, entry: &Entry) -> Result<Liveness> {
        let is_alive = match entry.process() {
            _ if entry.exit.is_some() => false,
            _ if entry.is_supervised() => Lock::is_held(&self.agent_files(agent).alive())?,
            Some(process) => processes::exists(process),
            None => return Ok(Liveness::Unknown),
        };
        if is_alive {
            return Ok(Liveness::Alive);
        }
        // The name may since have gone to an agent on another host.
        let has_moved = self
            .fabric()?
            .is_some_and(|fabric| fabric.hosts.of(agent).is_some_and(|host| host.key != fabric.this_host));
        Ok(if has_moved { Liveness::Unknown } else { Liveness::Dead })
    }
}
