//! Adding and removing members, and the name that a caller acts under.

use clawteam_transport::p2p::HostKey;
use clawteam_transport::random_hex;
use serde::{Deserialize, Serialize};

use super::mail;
use super::network::Operation;
use super::scope::TeamScope;
use crate::base::{Actor, Error, Identity, Name, Result};
use crate::store::mail::MailStore;
use crate::store::roster::{Member, Roster};

/// Adds a member, who lives on the host that asks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddMember {
    /// Its name.
    pub name: Name,
    /// Its role.
    pub agent_type: String,
    /// Its id; a new one by default.
    pub agent_id: Option<String>,
}

impl AddMember {
    /// A general-purpose member.
    pub fn named(name: Name) -> Self {
        Self { name, agent_type: Identity::DEFAULT_TYPE.into(), agent_id: None }
    }

    /// The member, working for `user`.
    pub(crate) fn into_member(self, user: Option<&Name>) -> Member {
        let agent_id = self.agent_id.filter(|id| !id.is_empty()).unwrap_or_else(random_hex::<6>);
        Member::new(self.name, user, agent_id, self.agent_type)
    }
}

impl Operation for AddMember {
    const NAME: &'static str = "member.add";
    type Output = Member;

    fn apply(self, team: &TeamScope) -> Result<Member> {
        add_on_host(team, self, team.origin())
    }
}

/// On home, adds a member who lives on `host`, or here.
pub fn add_on_host(team: &TeamScope, new: AddMember, host: Option<HostKey>) -> Result<Member> {
    let member = new.into_member(team.identity().user.as_ref());
    team.edit_roster(|roster| {
        roster.add(member.clone(), host)?;
        if host.is_none() {
            MailStore::new(team.paths()).create_inbox(&member.inbox())?;
        }
        Ok(())
    })?;
    mail::forward_early_mail(team, &member)?;
    Ok(member)
}

/// Removes a member other than the leader. Another host may remove only its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveMember {
    /// Its name.
    pub name: Name,
}

impl Operation for RemoveMember {
    const NAME: &'static str = "member.remove";
    type Output = ();

    fn apply(self, team: &TeamScope) -> Result<()> {
        team.edit_roster(|roster| {
            let member = team.find_member(roster, &self.name)?.clone();
            require_own_agent(team, roster, &member.name)?;
            roster.remove(&member)
        })
    }
}

/// Refuses another host's request that concerns an agent who does not live there.
pub fn require_own_agent(team: &TeamScope, roster: &Roster, agent: &Name) -> Result<()> {
    let Some(origin) = team.origin() else { return Ok(()) };
    if roster.remote_host(agent).is_some_and(|host| host.key == origin) {
        return Ok(());
    }
    Err(Error::refused(format!("'{agent}' lives on another host")).hint("run this on that host"))
}

/// The name that the caller acts under. On another host, whoever is not a member living there is
/// `<name>@<host>`, and has no member's rights.
pub fn calling_actor(team: &TeamScope, roster: &Roster) -> Actor {
    let name = team.identity().name_or_default();
    let member = team.find_member(roster, &name).ok();
    let calling_host = team.origin().and_then(|key| roster.fabric.as_ref()?.hosts.get(key));

    match (member, calling_host) {
        (Some(member), None) => roster.actor(member),
        (Some(member), Some(host)) if host.agents.contains(&member.name) => roster.actor(member),
        (_, Some(host)) => Actor::new(host.address_of(&name)),
        (None, None) => Actor::from(&name),
    }
}
