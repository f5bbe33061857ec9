//! The hosts of a team: their state, and what home tells them.

use std::net::SocketAddr;

use clawteam_transport::p2p::{HostId, HostKey, Obstacle};
use serde::{Deserialize, Serialize};

use crate::team::{Fabric, Host, Hosts, Roster, TeamConfig};
use crate::{Error, Name, Result, Team};

/// One host, as this one sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    /// For `team revoke`.
    pub id: HostId,
    /// What people call it.
    pub name: Name,
    /// The members that live on it.
    pub agents: Vec<Name>,
    /// Whether its heartbeats are arriving. This host is always online.
    pub online: bool,
    /// Messages that wait here for it.
    pub queued: usize,
    /// Whether it is the team's home.
    pub home: bool,
    /// Whether it is this host.
    pub local: bool,
    /// As last measured.
    pub round_trip_ms: Option<f64>,
    /// Where it was met.
    pub address: Option<SocketAddr>,
    /// Why it is not online.
    pub obstacle: Option<Obstacle>,
}

/// What home tells every host.
#[derive(Serialize, Deserialize)]
pub(super) struct SharedRoster {
    config: TeamConfig,
    hosts: Hosts,
}

impl SharedRoster {
    pub fn of(roster: Roster) -> Option<Self> {
        Some(Self { config: roster.config, hosts: roster.fabric?.hosts })
    }

    /// This host's copy. Home cannot rename the team or hand it to another host.
    pub fn adopt(self, team: &Team, this_host: HostKey, home: HostKey) -> Result<Roster> {
        if self.hosts.home != home || self.config.name != *team.name() {
            return Err(Error::invalid("home sent the roster of another team"));
        }
        Ok(Roster { config: self.config, fabric: Some(Fabric::new(this_host, self.hosts)) })
    }
}

/// This machine's host name, as far as that is a valid name.
pub(super) fn machine_name() -> Name {
    let system = rustix::system::uname();
    let full = system.nodename().to_string_lossy();
    full.split('.').next().and_then(|name| name.parse().ok()).unwrap_or_else(|| Name::literal("host"))
}

impl Team {
    /// The team's hosts; none for a team that has never invited one.
    pub fn hosts(&self) -> Result<Vec<HostStatus>> {
        let roster = self.roster()?;
        let Some(fabric) = &roster.fabric else { return Ok(Vec::new()) };
        if self.needs_node(fabric)? {
            self.clawteam().node().wake();
        }
        let node = self.clawteam().node().status()?;
        node.iter().try_for_each(|_| self.require_own_key(fabric, self.clawteam().node().key()?))?;
        let links = node.map(|node| node.peers).unwrap_or_default();
        let mut hosts = Vec::new();
        for host in &fabric.hosts.all {
            let (id, local) = (host.key.id(), host.key == fabric.this_host);
            let link = links.iter().find(|link| link.group == **self.name() && link.host == id);
            let members = roster.config.members.iter().map(|member| member.name.clone());
            hosts.push(HostStatus {
                id,
                name: host.name.clone(),
                agents: members.filter(|member| fabric.hosts.of(member) == Some(host)).collect(),
                online: local || link.is_some_and(|link| link.online),
                queued: self.p2p_transport(fabric).queued(id)?,
                home: host.key == fabric.hosts.home,
                local,
                round_trip_ms: link.and_then(|link| link.round_trip_ms),
                address: link.and_then(|link| link.address),
                obstacle: link.and_then(|link| link.obstacle),
            });
        }
        Ok(hosts)
    }

    /// The other hosts whose heartbeats are arriving.
    pub(crate) fn online_peers(&self) -> Result<Vec<Host>> {
        let (fabric, links) = (self.fabric()?, self.hosts()?);
        let is_online = |host: &&Host| links.iter().any(|link| link.id == host.key.id() && link.online);
        Ok(fabric.iter().flat_map(Fabric::peers).filter(is_online).cloned().collect())
    }

    /// Whether the node has work here: another host, one that may yet dial in, or mail to return.
    pub(crate) fn needs_node(&self, fabric: &Fabric) -> Result<bool> {
        Ok(fabric.peers().next().is_some()
            || self.expects_guests(fabric)
            || self.p2p_transport(fabric).has_queued()?)
    }

    pub(super) fn expects_guests(&self, fabric: &Fabric) -> bool {
        fabric.is_home() && (self.has_open_invite() || self.awaits_departed(&fabric.hosts))
    }

    /// Fails if the team knows this host by a key that it no longer has.
    pub(super) fn require_own_key(&self, fabric: &Fabric, key: HostKey) -> Result<()> {
        if fabric.this_host == key || !fabric.is_home() {
            return Ok(());
        }
        let path = self.clawteam().node_dir().join("key");
        Err(Error::damaged(&path, format!("it is not the key that team '{}' was made with", self.name()))
            .hint("restore it from a backup and run `clawteam node stop`, or make a new team"))
    }

    pub(crate) fn require_home(&self, verb: &str) -> Result<()> {
        match self.fabric()?.filter(|fabric| !fabric.is_home()) {
            None => Ok(()),
            Some(fabric) => Err(Error::refused(format!("only the home of team '{}' {verb}", self.name()))
                .hint(format!("run this on host '{}'", fabric.home()?.name))),
        }
    }
}
