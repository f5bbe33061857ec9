//! Teams: who is in one, and on which host each member lives.

mod fabric;
mod members;
mod roster;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clawteam_transport::durable::{self, Lock};
use clawteam_transport::p2p::HostKey;
use clawteam_transport::{Deadline, FileTransport, Transport};
pub use fabric::{Fabric, Host, Hosts};
pub use members::{AddMember, RemoveMember};
pub use roster::{Member, Roster, TeamConfig};

use crate::{Clawteam, Error, ErrorKind, Name, Result, json, text, time};

/// A team in this data dir. It holds no state: each method reads what it needs.
#[derive(Clone)]
pub struct Team {
    clawteam: Clawteam,
    name: Name,
    paths: crate::store::TeamPaths,
    dir: PathBuf,
    origin: Option<Origin>,
    pub(crate) custom_transport: Option<Arc<dyn Transport>>,
}

/// The other host whose request is being served.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub host: HostKey,
    pub deadline: Deadline,
}

/// What [`Clawteam::create_team`] takes.
#[derive(Clone, Debug)]
pub struct NewTeam {
    /// Its name.
    pub name: Name,
    /// What it is for.
    pub description: String,
    /// Its first member.
    pub leader: AddMember,
}

impl NewTeam {
    /// A team led by `leader`.
    pub fn named(name: Name) -> Self {
        let leader = AddMember { agent_type: "leader".into(), ..AddMember::named(Name::literal("leader")) };
        Self { name, description: String::new(), leader }
    }
}

impl Clawteam {
    /// Creates a team whose home is this host.
    pub fn create_team(&self, new: NewTeam) -> Result<Team> {
        let leader = new.leader.into_member(self.identity());
        let config = TeamConfig {
            name: new.name.clone(),
            description: new.description,
            lead_agent_id: leader.agent_id.clone(),
            created_at: time::now(),
            members: vec![leader],
            budget_cents: 0.0,
            extra: json::Extra::new(),
        };
        let team = self.team_at(new.name);
        let _lock = self.lock_teams()?;
        self.require_unused(team.name())?;
        // A join that was killed may have left it.
        durable::remove(&team.fabric_path())?;
        team.files().create_inbox(&config.members[0].inbox())?;
        json::write(&team.config_path(), &config)?;
        Ok(team)
    }

    /// Opens a team. In p2p mode, this starts the node of one that spans hosts.
    pub fn team(&self, name: &Name) -> Result<Team> {
        let mut team = self.team_at(name.clone());
        if !team.config_path().exists() {
            let known = self.team_names()?;
            let alike: Vec<_> = known.iter().filter(|known| text::same_word(known, name)).collect();
            let [only] = alike[..] else {
                let error = Error::not_found(format!("there is no team '{name}'"));
                let error = error.hint(format!("create it with `clawteam team spawn-team {name}`"));
                return Err(error.suggest(name, known.iter().map(Name::as_str)));
            };
            team = self.team_at(only.clone());
        }
        if self.require_p2p().is_ok()
            && let Some(fabric) = team.fabric()?
            && team.needs_node(&fabric)?
        {
            self.node().wake();
        }
        Ok(team)
    }

    /// The teams in this data dir, by name.
    pub fn team_names(&self) -> Result<Vec<Name>> {
        let names =
            durable::list(&self.data_dir().join("teams"))?.into_iter().filter_map(|name| name.parse().ok());
        let mut names: Vec<Name> =
            names.filter(|name: &Name| self.team_at(name.clone()).config_path().exists()).collect();
        names.sort();
        Ok(names)
    }

    /// Every team with its roster, or with the reason why that cannot be read.
    pub fn teams(&self) -> Result<Vec<(Team, Result<Roster>)>> {
        let teams = self.team_names()?.into_iter().map(|name| self.team_at(name));
        Ok(teams.map(|team| (team.clone(), team.roster())).collect())
    }

    pub(crate) fn team_at(&self, name: Name) -> Team {
        Team {
            clawteam: self.clone(),
            paths: crate::store::TeamPaths::new(self.data_dir(), name.clone()),
            dir: self.data_dir().join("teams").join(&name),
            name,
            origin: None,
            custom_transport: None,
        }
    }

    /// Held while a team comes or goes.
    pub(crate) fn lock_teams(&self) -> Result<Lock> {
        self.prepare_data_dir()?;
        Ok(Lock::exclusive(&self.data_dir().join("teams/.lock"))?)
    }

    /// Names that differ only in case would share a folder on macOS.
    pub(crate) fn require_unused(&self, name: &Name) -> Result<()> {
        match self.team_names()?.iter().find(|known| text::same_word(known, name)) {
            None => Ok(()),
            Some(known) => Err(Error::refused(format!("there is already a team '{known}' here")).hint(
                format!("use another name or data dir, or remove it with `clawteam team cleanup {known}`"),
            )),
        }
    }
}

impl Team {
    /// Its name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// The caller and data dir that it was opened with.
    pub fn clawteam(&self) -> &Clawteam {
        &self.clawteam
    }

    pub(crate) fn local(&self) -> &Clawteam {
        &self.clawteam
    }

    pub(crate) fn paths(&self) -> &crate::store::TeamPaths {
        &self.paths
    }

    /// The same team, with `agent` as the caller.
    #[must_use]
    pub fn acting_as(&self, agent: Name) -> Self {
        Self { clawteam: self.clawteam.acting_as(agent), ..self.clone() }
    }

    /// `teams/<name>` in the data dir.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// `<area>/<name>` in the data dir, such as the team's part of `tasks`.
    pub(crate) fn area(&self, area: &str) -> PathBuf {
        self.clawteam.data_dir().join(area).join(&self.name)
    }

    pub(crate) fn config_path(&self) -> PathBuf {
        self.dir.join("config.json")
    }

    pub(crate) fn files(&self) -> FileTransport {
        FileTransport::new(&self.dir)
    }

    pub(crate) fn serving(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// The other host that is asking, if one is.
    pub(crate) fn origin(&self) -> Option<HostKey> {
        self.origin.map(|origin| origin.host)
    }

    /// Takes a lock in order to change something. A request from another host that has waited
    /// past its deadline stops here, since its caller may have been told that it failed.
    pub(crate) fn lock(&self, path: &Path) -> Result<Lock> {
        let lock = Lock::exclusive(path)?;
        self.require_in_time()?;
        Ok(lock)
    }

    pub(crate) fn require_in_time(&self) -> Result<()> {
        if self.origin.is_some_and(|origin| origin.deadline.has_passed()) {
            let message =
                format!("team '{}' was too busy to start this in time, so nothing was changed", self.name);
            return Err(Error::new(ErrorKind::Unavailable, message).hint("try again"));
        }
        Ok(())
    }

    /// The name that the caller acts under. On another host, whoever is not a member living there
    /// is `<name>@<host>`, and has no member's rights.
    pub(crate) fn caller(&self, roster: &Roster) -> String {
        let name = self.clawteam.identity().name_or_default();
        let member = roster.find(&name, self.clawteam.identity().user.as_ref()).ok();
        match self.origin().and_then(|key| roster.fabric.as_ref()?.hosts.get(key)) {
            Some(host) if member.is_none_or(|member| !host.agents.contains(&member.name)) => host.mark(&name),
            // Two users' agents of one name must not pass for each other.
            _ => member.map_or(name.to_string(), |member| {
                let is_shared =
                    roster.config.members.iter().any(|other| other.name == member.name && other != member);
                if is_shared { member.inbox() } else { member.name.to_string() }
            }),
        }
    }
}
