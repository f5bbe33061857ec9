//! The guest's side of a join.

use std::net::{SocketAddr, ToSocketAddrs};

use super::InviteCode;
use super::hosts::{SharedRoster, machine_name};
use super::invite::Knock;
use crate::team::AddMember;
use crate::{Clawteam, Error, ErrorKind, Result, Team, operation};

/// What [`Clawteam::join`] takes.
#[derive(Clone)]
pub struct Join {
    /// From the team's home.
    pub code: InviteCode,
    /// This host's first member.
    pub member: AddMember,
    /// `HOST:PORT` of home, where neither the code's addresses nor mDNS lead to it.
    pub peers: Vec<String>,
}

impl Clawteam {
    /// Joins a team on another host. After a failure, it is safe to try again with the same code.
    pub fn join(&self, Join { code, member, peers }: Join) -> Result<Team> {
        self.require_p2p()?;
        let mut hints = peers.iter().map(|peer| resolve(peer)).collect::<Result<Vec<_>>>()?.concat();
        hints.extend(&code.addresses);
        let (team, node) = (self.team_at(code.team.clone()), self.node());
        let _lock = self.lock_teams()?;
        let key = node.key()?;
        if key == code.home() {
            return Err(Error::refused("this host made that invite")
                .hint("run `team join` on the other host, or with another data dir"));
        }
        if team.fabric()?.is_none_or(|fabric| fabric.hosts.home != code.home()) {
            self.require_unused(team.name())?;
        }
        let (agent, user) = (member.name.clone(), self.identity().user.clone());
        let knock =
            Knock { team: code.team.clone(), secret: code.secret, host_name: machine_name(), user, member };
        let reply = node.knock(code.home(), hints, operation::encode(&knock))?.map_err(|obstacle| {
            Error::new(ErrorKind::Unavailable, format!("cannot reach the home of team '{}': {obstacle}", code.team)).hint(
                "if the code has expired, get a new one; else look at `clawteam node status` there, and pass --peer HOST:PORT",
            )
        })?;
        let shared: SharedRoster = operation::decode::<Result<_>>(&reply)??;
        let roster = shared.adopt(&team, key, code.home())?;
        team.files().create_inbox(&roster.find(&agent, None)?.inbox())?;
        if team.config_path().exists() {
            // Under the lock, since the node may be noting that this host was out.
            team.edit_roster(|old| Ok(std::mem::replace(old, roster)))?;
        } else {
            team.write_roster(&roster, false)?;
        }
        node.wake();
        Ok(team)
    }
}

fn resolve(peer: &str) -> Result<Vec<SocketAddr>> {
    peer.trim().to_socket_addrs().map(Iterator::collect).map_err(|cause| {
        Error::invalid(format!("cannot use the peer '{peer}': {cause}"))
            .hint("write it as HOST:PORT; `clawteam node status` there shows the port")
    })
}
