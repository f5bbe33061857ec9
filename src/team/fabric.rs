//! `hosts.json`, which a team has once it may span hosts.
//!
//! It is apart from `config.json` because the Python ClawTeam drops keys that it does not know.

use std::net::SocketAddr;
use std::path::PathBuf;

use clawteam_transport::p2p::HostKey;
use serde::{Deserialize, Serialize};

use super::{Team, TeamConfig};
use crate::json::{self, Extra};
use crate::{Error, Name, Result};

/// The format of `hosts.json` and of the outboxes.
pub(super) const FORMAT: u32 = 1;

/// This host's part in a team that spans hosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fabric {
    pub(super) format: u32,
    /// This host.
    pub this_host: HostKey,
    /// Whether this host has left the team, or was shut out.
    #[serde(default)]
    pub excluded: bool,
    /// What all hosts share.
    pub hosts: Hosts,
    /// Away from home, the copy of home's `config.json` that goes with `hosts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) config: Option<TeamConfig>,
    #[serde(flatten)]
    extra: Extra,
}

/// The hosts of a team, as its home lists them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hosts {
    /// Tells this team from others of the same name.
    pub team_id: String,
    /// Grows with each change.
    pub version: u64,
    /// The host that keeps the roster and the board.
    pub home: HostKey,
    /// All of them, home included.
    pub all: Vec<Host>,
}

/// One machine's data dir.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// Its identity.
    pub key: HostKey,
    /// What people call it; unique in the team.
    pub name: Name,
    /// Where it was last seen.
    pub addresses: Vec<SocketAddr>,
    /// The members that live on it. Home's list is empty: it has all the others.
    pub agents: Vec<Name>,
}

impl Host {
    /// How someone on this host who is not a member is known.
    pub(crate) fn mark(&self, name: &str) -> String {
        format!("{name}@{}", self.name)
    }
}

impl Hosts {
    /// The host with this key.
    pub fn get(&self, key: HostKey) -> Option<&Host> {
        self.all.iter().find(|host| host.key == key)
    }

    /// The host that `member` lives on.
    pub fn of(&self, member: &Name) -> Option<&Host> {
        self.all.iter().find(|host| host.agents.contains(member)).or(self.get(self.home))
    }

    /// The host that people know by this name, or by this id or the start of it.
    pub fn find(&self, typed: &str) -> Result<&Host> {
        let typed = typed.trim().to_lowercase();
        let by_id: Vec<_> = self
            .all
            .iter()
            .filter(|host| typed.len() >= 4 && host.key.to_string().starts_with(&typed))
            .collect();
        let by_name = self.all.iter().find(|host| host.name.eq_ignore_ascii_case(&typed));
        by_name.or(by_id.first().copied().filter(|_| by_id.len() == 1)).ok_or_else(|| {
            Error::not_found(format!("the team has no host '{typed}'"))
                .suggest(&typed, self.all.iter().map(|host| &*host.name))
        })
    }
}

impl Fabric {
    pub(crate) fn new(this_host: HostKey, hosts: Hosts) -> Self {
        Self { format: FORMAT, this_host, excluded: false, hosts, config: None, extra: Extra::new() }
    }

    /// Whether this host is the team's home.
    pub fn is_home(&self) -> bool {
        self.this_host == self.hosts.home
    }

    /// The team's home.
    pub fn home(&self) -> Result<&Host> {
        self.hosts
            .get(self.hosts.home)
            .ok_or_else(|| Error::invalid("the team's list of hosts lacks its home"))
    }

    /// The hosts that this one talks to.
    pub fn peers(&self) -> impl Iterator<Item = &Host> {
        self.hosts.all.iter().filter(|host| host.key != self.this_host && !self.excluded)
    }

    pub(crate) fn require_membership(&self, team: &Name) -> Result<()> {
        if !self.excluded {
            return Ok(());
        }
        Err(Error::refused(format!("this host is no longer in team '{team}'")).hint(format!(
            "join again with a new invite, or remove what is left with `clawteam team cleanup {team}`"
        )))
    }
}

impl Team {
    pub(crate) fn fabric_path(&self) -> PathBuf {
        self.dir.join("hosts.json")
    }

    /// `None` for a team that has never invited a host.
    pub fn fabric(&self) -> Result<Option<Fabric>> {
        let path = self.fabric_path();
        let fabric: Option<Fabric> = json::read(&path)?;
        if fabric.as_ref().is_some_and(|fabric| fabric.format > FORMAT) {
            return Err(
                Error::refused(format!("{} is in a newer format", path.display())).hint("upgrade clawteam")
            );
        }
        Ok(fabric)
    }

    /// Tells the other hosts that what home keeps has changed.
    pub(crate) fn announce(&self) {
        if self.fabric_path().exists() {
            self.clawteam.node().announce(&self.name);
        }
    }
}
