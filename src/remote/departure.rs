//! How a host goes: revoked by home, or leaving by itself.
//!
//! Home notes a departure in `departures.json` before it changes the roster. The note lets a
//! departure that a crash cut short be finished, and keeps home's node up until the host has been told.

use std::path::PathBuf;
use std::time::Duration;

use clawteam_transport::p2p::{HostId, HostKey};
use clawteam_transport::{Watch, durable};
use serde::{Deserialize, Serialize};

use crate::team::{Host, Hosts};
use crate::{Error, Name, Operation, Result, Team, json, time};

/// How long home's node stays up only to tell a revoked host so.
const AWAITED_FOR: Duration = Duration::from_secs(30 * 86_400);
/// How long a host that is leaving waits for its last mail to be acked.
const LAST_MAIL: Duration = Duration::from_secs(2);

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

#[derive(Serialize, Deserialize)]
struct Departure {
    host: Host,
    at: String,
}

/// Takes the host that asks out of the team.
#[derive(Serialize, Deserialize)]
pub(super) struct Leave;

impl Operation for Leave {
    const NAME: &'static str = "host.leave";
    type Output = Revoked;

    fn apply(self, team: &Team) -> Result<Revoked> {
        let key = team.origin().ok_or_else(|| {
            Error::refused(format!("this host is the home of team '{}', and cannot leave it", team.name()))
                .hint(format!("`clawteam team cleanup {}` ends the team", team.name()))
        })?;
        let left = team.remove_host(key)?;
        team.as_home().close_departure(key)?;
        Ok(left)
    }
}

impl Team {
    /// Shuts out the host with this id or name, with its members, and frees their tasks. Only home may.
    pub fn revoke(&self, host: &str) -> Result<Revoked> {
        self.require_home("revokes")?;
        let fabric = self
            .fabric()?
            .ok_or_else(|| Error::not_found(format!("team '{}' has no other hosts", self.name())))?;
        let gone = self.departed(&fabric.hosts)?.into_iter().map(|departure| departure.host);
        let known = Hosts { all: fabric.hosts.all.iter().cloned().chain(gone).collect(), ..fabric.hosts };
        // A host chooses its own name, and could choose another's id.
        let by_id = known.all.iter().find(|known| host.trim().parse() == Ok(known.key.id()));
        let host = by_id.map_or_else(|| known.find(host), Ok)?;
        if host.key == fabric.this_host {
            return Err(Error::refused(format!("'{}' is this host", host.name))
                .hint(format!("`clawteam team hosts {}` lists the others", self.name())));
        }
        self.remove_host(host.key)
    }

    /// Takes this host and its members out of the team. What they have received stays readable.
    pub fn leave(&self) -> Result<Revoked> {
        if let Some(fabric) = self.fabric()?.filter(|fabric| !fabric.is_home()) {
            let hosts: Vec<_> = fabric.peers().map(|host| host.key.id()).collect();
            self.p2p_transport(&fabric).flush(&hosts, &mut Watch::new(Some(LAST_MAIL)))?;
        }
        let left = self.run(Leave)?;
        self.mark_excluded(None)?;
        Ok(left)
    }

    /// Notes that this host is out, unless its roster has moved on from `version`.
    pub(super) fn mark_excluded(&self, version: Option<u64>) -> Result<()> {
        self.edit_roster(|roster| {
            if let Some(fabric) = &mut roster.fabric {
                fabric.excluded |= version.is_none_or(|version| version == fabric.hosts.version);
            }
            Ok(())
        })
    }

    /// Whether a host that was revoked has yet to hear it.
    pub(super) fn awaits_departed(&self, hosts: &Hosts) -> bool {
        let is_recent = |gone: &Departure| time::since(&gone.at).is_none_or(|ago| ago < AWAITED_FOR);
        self.departed(hosts).is_ok_and(|departed| departed.iter().any(is_recent))
    }

    /// Finishes and forgets the departure of a host that now knows of it.
    pub(super) fn close_departure(&self, key: HostKey) -> Result<()> {
        if !self.departures()?.iter().any(|gone| gone.host.key == key) {
            return Ok(());
        }
        let _lock = self.lock_departures()?;
        let mut departed = self.departed(&self.fabric()?.ok_or_else(|| self.gone())?.hosts)?;
        for gone in departed.extract_if(.., |gone| gone.host.key == key) {
            self.free_tasks_of(&gone.host)?;
        }
        json::write(&self.departures_path(), &departed)?;
        self.clawteam().node().reload();
        Ok(())
    }

    fn remove_host(&self, key: HostKey) -> Result<Revoked> {
        let _lock = self.lock_departures()?;
        let host = self.edit_roster(|roster| {
            let hosts = &mut roster.fabric.as_mut().ok_or_else(|| self.gone())?.hosts;
            let mut departed = self.departed(hosts)?;
            let Some(host) = hosts.all.extract_if(.., |host| host.key == key).next() else {
                let gone = departed.into_iter().find(|gone| gone.host.key == key);
                return Ok(gone.ok_or_else(|| Error::not_found("that host has already gone"))?.host);
            };
            departed.push(Departure { host: host.clone(), at: time::now() });
            json::write(&self.departures_path(), &departed)?;
            self.void_invites_of(key)?;
            roster.config.members.retain(|member| !host.agents.contains(&member.name));
            Ok(host)
        })?;
        let released_tasks = self.as_home().free_tasks_of(&host)?;
        Ok(Revoked { id: key.id(), name: host.name, agents: host.agents, released_tasks })
    }

    /// Spares a holder whose name has since been given to someone else.
    fn free_tasks_of(&self, host: &Host) -> Result<Vec<String>> {
        let roster = self.roster()?;
        let is_taken = |name: &Name| roster.config.members.iter().any(|member| member.name == *name);
        let agents: Vec<_> = host.agents.iter().filter(|agent| !is_taken(agent)).collect();
        let mut hosts = roster.fabric.iter().flat_map(|fabric| &fabric.hosts.all);
        let mark = hosts.all(|other| other.name != host.name).then(|| host.mark(""));
        self.release_tasks(|holder| {
            mark.iter().any(|mark| holder.ends_with(mark))
                || agents.iter().any(|agent| agent.as_str() == holder)
        })
    }

    /// With no origin, so that a request's deadline does not stop a departure halfway.
    fn as_home(&self) -> Self {
        self.clawteam().team_at(self.name().clone())
    }

    fn departures_path(&self) -> PathBuf {
        self.dir().join("departures.json")
    }

    /// Taken before the roster's lock and the board's.
    fn lock_departures(&self) -> Result<durable::Lock> {
        self.lock(&self.departures_path().with_added_extension("lock"))
    }

    fn departures(&self) -> Result<Vec<Departure>> {
        Ok(json::read(&self.departures_path())?.unwrap_or_default())
    }

    /// Leaves out a host that is still, or again, among `hosts`.
    fn departed(&self, hosts: &Hosts) -> Result<Vec<Departure>> {
        Ok(self.departures()?.into_iter().filter(|gone| hosts.get(gone.host.key).is_none()).collect())
    }
}
