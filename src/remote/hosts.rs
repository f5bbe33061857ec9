//! The hosts of a team: their state, and how one goes.

use std::net::SocketAddr;

use clawteam_transport::p2p::{HostId, HostKey, Obstacle};
use serde::{Deserialize, Serialize};

use crate::team::{Fabric, Hosts, Roster, TeamConfig};
use crate::{Error, Name, Operation, Result, Team};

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

/// A host that is no longer in the team.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revoked {
    /// Its id.
    pub id: HostId,
    /// Its name.
    pub name: Name,
    /// The members that went with it.
    pub agents: Vec<Name>,
    /// The tasks that they held, now back on the board.
    pub released_tasks: Vec<String>,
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

/// Takes the host that asks out of the team.
#[derive(Serialize, Deserialize)]
pub(super) struct Leave;

impl Operation for Leave {
    const NAME: &'static str = "host.leave";
    type Output = Revoked;

    fn apply(self, team: &Team) -> Result<Revoked> {
        team.remove_host(team.origin().ok_or_else(|| {
            Error::refused(format!("this host is the home of team '{}', and cannot leave it", team.name()))
                .hint(format!("`clawteam team cleanup {}` ends the team", team.name()))
        })?)
    }
}

impl Team {
    /// The team's hosts; none for a team that has never invited one.
    pub fn hosts(&self) -> Result<Vec<HostStatus>> {
        let roster = self.roster()?;
        let Some(fabric) = &roster.fabric else { return Ok(Vec::new()) };
        let links = self.clawteam().node().status()?.map(|node| node.peers).unwrap_or_default();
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

    /// Shuts out the host with this id or name, with its members, and frees their tasks. Only home may.
    pub fn revoke(&self, host: &str) -> Result<Revoked> {
        self.require_home("revokes")?;
        let fabric = self
            .fabric()?
            .ok_or_else(|| Error::not_found(format!("team '{}' has no other hosts", self.name())))?;
        let host = fabric.hosts.find(host)?;
        if host.key == fabric.this_host {
            return Err(Error::refused(format!("'{}' is this host", host.name))
                .hint(format!("`clawteam team hosts {}` lists the others", self.name())));
        }
        self.remove_host(host.key)
    }

    /// Takes this host and its members out of the team. What they have received stays readable.
    pub fn leave(&self) -> Result<Revoked> {
        let left = self.run(Leave)?;
        self.mark_excluded()?;
        Ok(left)
    }

    pub(super) fn mark_excluded(&self) -> Result<()> {
        self.edit_roster(|roster| {
            roster.fabric.iter_mut().for_each(|fabric| fabric.excluded = true);
            Ok(())
        })
    }

    pub(crate) fn require_home(&self, verb: &str) -> Result<()> {
        match self.fabric()?.filter(|fabric| !fabric.is_home()) {
            None => Ok(()),
            Some(fabric) => Err(Error::refused(format!("only the home of team '{}' {verb}", self.name()))
                .hint(format!("run this on host '{}'", fabric.home()?.name))),
        }
    }

    fn remove_host(&self, key: HostKey) -> Result<Revoked> {
        let host = self.edit_roster(|roster| {
            let hosts = roster.fabric.as_mut().map(|fabric| &mut fabric.hosts.all);
            let host = hosts.and_then(|hosts| hosts.extract_if(.., |host| host.key == key).next());
            let host = host.ok_or_else(|| Error::not_found("that host has already gone"))?;
            self.void_invites_of(key)?;
            roster.config.members.retain(|member| !host.agents.contains(&member.name));
            Ok(host)
        })?;
        let mark = host.mark("");
        // As home itself: a request's deadline must not stop this halfway.
        let released_tasks = self.clawteam().team_at(self.name().clone()).release_tasks(|holder| {
            holder.ends_with(&mark) || host.agents.iter().any(|agent| **agent == *holder)
        })?;
        Ok(Revoked { id: key.id(), name: host.name, agents: host.agents, released_tasks })
    }
}
