//! `departures.json`: the hosts that home has taken out of the team, until each has been told.

use std::path::PathBuf;
use std::time::Duration;

use clawteam_transport::durable::Lock;
use clawteam_transport::p2p::HostKey;
use serde::{Deserialize, Serialize};

use super::TeamPaths;
use super::roster::{Host, Hosts};
use crate::base::{Result, json, time};

/// How long home's node stays up only to tell a revoked host so.
const AWAITED_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Serialize, Deserialize)]
pub struct Departure {
    pub host: Host,
    at: String,
}

impl Departure {
    pub fn now(host: Host) -> Self {
        Self { host, at: time::now() }
    }

    /// Whether the host may still dial in, to hear of it.
    pub fn is_awaited(&self) -> bool {
        time::since(&self.at).is_none_or(|ago| ago < AWAITED_FOR)
    }
}

pub struct DepartureStore {
    path: PathBuf,
}

impl DepartureStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { path: paths.dir().join("departures.json") }
    }

    /// Held for the whole of a departure. It is taken before the roster's lock and the board's.
    pub fn lock(&self) -> Result<Lock> {
        Ok(Lock::exclusive(&self.path.with_added_extension("lock"))?)
    }

    pub fn mentions(&self, host: HostKey) -> Result<bool> {
        Ok(self.read()?.iter().any(|departure| departure.host.key == host))
    }

    /// The departures of hosts that are not among `hosts`. One that still is there was cut short by a
    /// crash, or has joined again.
    pub fn departed(&self, hosts: &Hosts) -> Result<Vec<Departure>> {
        let mut departures = self.read()?;
        departures.retain(|departure| hosts.get(departure.host.key).is_none());
        Ok(departures)
    }

    /// The caller holds the lock.
    pub fn write(&self, departures: &[Departure]) -> Result<()> {
        json::write(&self.path, &departures)
    }

    fn read(&self) -> Result<Vec<Departure>> {
        Ok(json::read(&self.path)?.unwrap_or_default())
    }
}
