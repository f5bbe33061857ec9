use clawteam_transport::p2p::HostKey;
use clawteam_transport::random_hex;
use serde::{Deserialize, Serialize};

use super::{Member, Roster, Team};
use crate::json::Extra;
use crate::{Error, Identity, Name, Operation, Result, text, time};

const MAX_MEMBERS: usize = 4096;
const MAX_LABEL_BYTES: usize = 256;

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

    pub(crate) fn into_member(self, identity: &Identity) -> Member {
        Member {
            name: self.name,
            user: identity.user.as_ref().map(Name::to_string).unwrap_or_default(),
            agent_id: self.agent_id.filter(|id| !id.is_empty()).unwrap_or_else(random_hex::<6>),
            agent_type: self.agent_type,
            joined_at: time::now(),
            extra: Extra::new(),
        }
    }
}

impl Operation for AddMember {
    const NAME: &'static str = "member.add";
    type Output = Member;

    fn apply(self, team: &Team) -> Result<Member> {
        team.add_member_on(self, team.origin())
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

    fn apply(self, team: &Team) -> Result<()> {
        team.edit_roster(|roster| {
            let member = roster.find(&self.name, team.clawteam().identity().user.as_ref())?.clone();
            team.require_own_agent(roster, &member.name)?;
            if *roster.leader()? == member {
                return Err(Error::refused(format!(
                    "'{}' leads the team, and cannot be removed",
                    member.name
                )));
            }
            roster.config.members.retain(|other| *other != member);
            roster.place(&member.name, None);
            Ok(())
        })
    }
}

impl Team {
    /// On home, adds a member who lives on `host`, or here.
    pub(crate) fn add_member_on(&self, new: AddMember, host: Option<HostKey>) -> Result<Member> {
        let member = new.into_member(self.clawteam().identity());
        self.edit_roster(|roster| {
            roster.add(member.clone(), host)?;
            if host.is_none() {
                self.files().create_inbox(&member.inbox())?;
            }
            Ok(())
        })?;
        self.forward_early_mail(&member)?;
        Ok(member)
    }

    /// Refuses another host's request that concerns an agent who does not live there.
    pub(crate) fn require_own_agent(&self, roster: &Roster, agent: &Name) -> Result<()> {
        match self.origin() {
            Some(origin) if roster.remote_host(agent).is_none_or(|host| host.key != origin) => {
                Err(Error::refused(format!("'{agent}' lives on another host")).hint("run this on that host"))
            }
            _ => Ok(()),
        }
    }
}

impl Roster {
    /// Adds a member who lives on `host`, or at home.
    pub(crate) fn add(&mut self, member: Member, host: Option<HostKey>) -> Result<()> {
        let (team, members) = (&self.config.name, &self.config.members);
        // Users who share one data dir may each have an agent of one name. Hosts may not.
        let shares_names = host.is_none() && self.remote_host(&member.name).is_none();
        let clashes = |other: &&Member| {
            text::same_word(&other.inbox(), &member.inbox())
                || (!shares_names && text::same_word(&other.name, &member.name))
        };
        if let Some(other) = members.iter().find(clashes) {
            return Err(Error::refused(format!("team '{team}' already has a member '{}'", other.name))
                .hint("choose another name"));
        }
        if members.iter().any(|other| other.agent_id == member.agent_id) {
            return Err(
                Error::refused(format!("a member of '{team}' already has that id")).hint("leave the id out")
            );
        }
        if members.len() >= MAX_MEMBERS
            || member.agent_id.len().max(member.agent_type.len()) > MAX_LABEL_BYTES
        {
            let limits = format!(
                "a team holds {MAX_MEMBERS} members, each with an id and a type of up to {MAX_LABEL_BYTES} bytes"
            );
            return Err(Error::invalid(limits));
        }
        self.place(&member.name, host);
        self.config.members.push(member);
        Ok(())
    }

    fn place(&mut self, member: &Name, on: Option<HostKey>) {
        for host in self.fabric.iter_mut().flat_map(|fabric| &mut fabric.hosts.all) {
            host.agents.retain(|agent| agent != member);
            host.agents.extend((Some(host.key) == on).then(|| member.clone()));
        }
    }
}
