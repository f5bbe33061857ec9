//! What passes between a host and home when it joins, and whenever the roster changes.

use clawteam_transport::p2p::HostKey;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Name, Result};
use crate::ops::members::AddMember;
use crate::store::roster::{Fabric, Hosts, Roster, TeamConfig};

/// What a host sends in order to join. Anyone can send one, so only its secret counts.
#[derive(Serialize, Deserialize)]
pub struct JoinRequest {
    pub team: Name,
    #[serde(with = "serde_bytes")]
    pub secret: [u8; 16],
    pub host_name: Name,
    pub user: Option<Name>,
    /// `None` if the host joins with no member.
    pub member: Option<AddMember>,
}

/// What home tells every host.
#[derive(Serialize, Deserialize)]
pub struct SharedRoster {
    config: TeamConfig,
    hosts: Hosts,
}

impl SharedRoster {
    /// `None` for a team that has never invited a host.
    pub fn of(roster: Roster) -> Option<Self> {
        Some(Self { config: roster.config, hosts: roster.fabric?.hosts })
    }

    /// This host's copy. Home cannot rename the team or hand it to another host.
    pub fn into_roster(self, team: &Name, this_host: HostKey, home: HostKey) -> Result<Roster> {
        if self.hosts.home != home || self.config.name != *team {
            return Err(Error::invalid("home sent the roster of another team"));
        }
        Ok(Roster { config: self.config, fabric: Some(Fabric::new(this_host, self.hosts)) })
    }
}

/// This machine's host name, as far as that is a valid name.
pub fn machine_name() -> Name {
    let system = rustix::system::uname();
    let full_name = system.nodename().to_string_lossy();
    let first_part = full_name.split('.').next().unwrap_or_default();
    first_part.parse().unwrap_or_else(|_| Name::literal("host"))
}
