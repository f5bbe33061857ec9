//! Adding and removing members, and the name that a caller acts under.

use clawteam_transport::p2p::HostKey;
use clawteam_transport::random_hex;
use serde::{Deserialize, Serialize};

use super::mail;
use super::network::Operation;
use super::scope::TeamScope;
use crate::base::{Error, Identity, Name, Remedy, Result};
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

/// Says what a member can do. Another host may say so only of its own.
#[derive(Serialize, Deserialize)]
pub struct SetLabels {
    pub name: Name,
    pub labels: Vec<Name>,
}

impl Operation for SetLabels {
    const NAME: &'static str = "member.label";
    type Output = ();

    fn apply(self, team: &TeamScope) -> Result<()> {
        team.edit_roster(|roster| {
            let wanted = team.find_member(roster, &self.name)?.clone();
            require_own_agent(team, roster, &wanted.name)?;
            if let Some(member) = roster.config.members.iter_mut().find(|member| **member == wanted) {
                member.labels = self.labels;
            }
            Ok(())
        })
    }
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
    if team.origin().is_none() || lives_on_calling_host(team, roster, agent) {
        return Ok(());
    }
    Err(Error::refused(format!("'{agent}' lives on another host")).hint("run this on that host"))
}

/// Refuses a caller who is not a member that lives on the host where the command was given. A mistyped
/// name must hold no task, since no run's end would ever free it.
pub fn require_calling_member(team: &TeamScope, roster: &Roster) -> Result<()> {
    let Some(name) = &team.identity().name else {
        let members = roster.config.members.iter().map(|member| member.name.clone());
        let here = members.filter(|name| lives_on_calling_host(team, roster, name)).collect();
        return Err(
            Error::invalid("it is not clear who is to take the task").remedy(Remedy::NameReader(here))
        );
    };
    let member = team.find_member(roster, name)?;
    if !lives_on_calling_host(team, roster, &member.name) {
        let error = Error::refused(format!("'{}' lives on another host", member.name));
        return Err(error.hint("run this there, or name an agent on this host"));
    }
    Ok(())
}

fn lives_on_calling_host(team: &TeamScope, roster: &Roster, member: &Name) -> bool {
    roster.remote_host(member).map(|host| host.key) == team.origin()
}
