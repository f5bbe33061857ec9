//! `config.json`: a team's members.

use std::path::PathBuf;

use clawteam_transport::durable::Lock;
use serde::{Deserialize, Serialize};

use super::{Fabric, Host, Team};
use crate::json::{self, Extra};
use crate::{Error, Identity, Name, Result, text};

/// A team's description and members.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TeamConfig {
    /// Its name.
    pub name: Name,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// The leader's [`Member::agent_id`].
    #[serde(default)]
    pub lead_agent_id: String,
    /// When it was made.
    #[serde(default)]
    pub created_at: String,
    /// In the order they joined.
    #[serde(default)]
    pub members: Vec<Member>,
    /// What it may spend; 0 for no limit.
    #[serde(default)]
    pub budget_cents: f64,
    #[serde(flatten)]
    pub(crate) extra: Extra,
}

/// An agent in a team.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    /// Its name.
    pub name: Name,
    /// The person that it works for, or empty.
    #[serde(default)]
    pub user: String,
    /// Its id.
    #[serde(default)]
    pub agent_id: String,
    /// Its role.
    #[serde(default = "default_type")]
    pub agent_type: String,
    /// When it joined.
    #[serde(default)]
    pub joined_at: String,
    #[serde(flatten)]
    pub(crate) extra: Extra,
}

fn default_type() -> String {
    Identity::DEFAULT_TYPE.into()
}

impl Member {
    /// The name of its inbox.
    pub fn inbox(&self) -> String {
        if self.user.is_empty() { self.name.to_string() } else { format!("{}_{}", self.user, self.name) }
    }
}

/// A team's members and hosts at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Roster {
    /// The members.
    pub config: TeamConfig,
    /// The hosts, if the team may span several.
    pub fabric: Option<Fabric>,
}

impl Roster {
    /// The member with this name or inbox. Of several with one name, the one that works for `user`.
    pub fn find(&self, typed: &str, user: Option<&Name>) -> Result<&Member> {
        let (members, typed) = (&self.config.members, typed.trim());
        let tests: [&dyn Fn(&Member) -> bool; 4] = [
            &|member| *member.name == *typed && member.user == user.map_or("", Name::as_str),
            &|member| *member.name == *typed,
            &|member| member.inbox() == typed,
            &|member| text::same_word(&member.name, typed),
        ];
        for test in tests {
            match members.iter().filter(|member| test(member)).collect::<Vec<_>>()[..] {
                [] => {}
                [member] => return Ok(member),
                ref several => {
                    let inboxes: Vec<_> = several.iter().map(|member| member.inbox()).collect();
                    return Err(Error::invalid(format!(
                        "several members of '{}' are called '{typed}'",
                        self.config.name
                    ))
                    .hint(format!("say which: {}", inboxes.join(", "))));
                }
            }
        }
        let error = Error::not_found(format!(
            "team '{}' has no member '{}'",
            self.config.name,
            text::one_line(typed, 70)
        ));
        Err(error.suggest(typed, members.iter().map(|member| &*member.name)))
    }

    /// Takes `<name>@<host>` apart. Anything else is a name alone.
    pub(crate) fn split_address<'a>(&self, address: &'a str) -> Result<(&'a str, Option<&Host>)> {
        match address.split_once('@').zip(self.fabric.as_ref()) {
            Some(((name, host), fabric)) => Ok((name, Some(fabric.hosts.find(host)?))),
            None => Ok((address, None)),
        }
    }

    /// The leader.
    pub fn leader(&self) -> Result<&Member> {
        let members = &self.config.members;
        let leader =
            members.iter().find(|member| member.agent_id == self.config.lead_agent_id).or(members.first());
        leader.ok_or_else(|| Error::not_found(format!("team '{}' has no members", self.config.name)))
    }

    /// The host that `member` lives on, unless that is this one.
    pub fn remote_host(&self, member: &Name) -> Option<&Host> {
        let fabric = self.fabric.as_ref()?;
        fabric.hosts.of(member).filter(|host| host.key != fabric.this_host)
    }
}

impl Team {
    /// Reads the members and hosts. Away from home, they are home's last word.
    pub fn roster(&self) -> Result<Roster> {
        // Home keeps them in two files, which must be seen together.
        let _lock = self.fabric_path().exists().then(|| Lock::shared(&self.roster_lock())).transpose()?;
        self.read_roster()
    }

    fn roster_lock(&self) -> PathBuf {
        self.config_path().with_added_extension("lock")
    }

    fn read_roster(&self) -> Result<Roster> {
        let mut fabric = self.fabric()?;
        let config = match fabric.as_mut().and_then(|fabric| fabric.config.take()) {
            Some(copy) => Some(copy),
            None => json::read(&self.config_path())?,
        };
        Ok(Roster { config: config.ok_or_else(|| self.gone())?, fabric })
    }

    pub(crate) fn gone(&self) -> Error {
        Error::not_found(format!("team '{}' has been removed", self.name))
    }

    /// Changes the roster under its lock, and has the node pass the change on.
    pub(crate) fn edit_roster<R>(&self, change: impl FnOnce(&mut Roster) -> Result<R>) -> Result<R> {
        if !self.dir.exists() {
            return Err(self.gone());
        }
        let _lock = self.lock(&self.roster_lock())?;
        let before = self.read_roster()?;
        let mut roster = before.clone();
        let result = change(&mut roster)?;
        if roster != before {
            if let Some(fabric) = roster.fabric.as_mut().filter(|fabric| fabric.is_home()) {
                // Follows the clock, so that it still grows after home is restored from a backup.
                let now = jiff::Timestamp::now().as_millisecond().unsigned_abs();
                fabric.hosts.version = now.max(fabric.hosts.version + 1);
            }
            self.write_roster(&roster, roster.config.members.len() < before.config.members.len())?;
        }
        Ok(result)
    }

    /// A member that no host lists belongs to home. So `hosts.json` gains a name before
    /// `config.json` does, and loses it after.
    pub(crate) fn write_roster(&self, roster: &Roster, shrinks: bool) -> Result<()> {
        let Some(mut fabric) = roster.fabric.clone() else {
            return json::write(&self.config_path(), &roster.config);
        };
        fabric.config = (!fabric.is_home()).then(|| roster.config.clone());
        let mut files = [
            (self.fabric_path(), json::to_bytes(&fabric)?),
            (self.config_path(), json::to_bytes(&roster.config)?),
        ];
        if shrinks && fabric.is_home() {
            files.reverse();
        }
        files.iter().try_for_each(|(path, bytes)| clawteam_transport::durable::replace(path, bytes))?;
        self.clawteam.node().reload();
        Ok(())
    }
}
