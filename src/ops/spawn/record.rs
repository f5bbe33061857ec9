//! The record of how an agent was last started. A resume repeats it, and it bounds what the agent may ask for.

use super::check::Checked;
use super::request::Spawn;
use super::{permissions, resume};
use crate::base::{Environment, Name, Result};
use crate::clis;
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::{profiles, teams};
use crate::store::commands::{CommandStore, LastSpawn};

/// Keeps the choices of a spawn.
pub fn save(team: &TeamScope, checked: &Checked) -> Result<()> {
    let request = &checked.request;
    // What the defaults stand for today is kept, since they may change.
    let mut profile = request.profile.clone();
    if request.command.is_empty() && profile.is_none() {
        profile = team.local().settings().read("default_profile", |name| Ok(name.to_owned()))?;
    }
    let mut command = if profile.is_some() { request.command.clone() } else { checked.command.clone() };
    // A relative path would lead elsewhere from another folder.
    if let Some(program) = command.first_mut()
        && program.contains('/')
        && checked.command[0] == *program
    {
        *program = checked.program.to_string_lossy().into_owned();
    }

    let last = LastSpawn {
        command,
        profile,
        backend: Some(checked.backend),
        workspace: request.workspace,
        dir: Some(checked.cwd.clone()),
        allow: request.allow.clone(),
        skip_permissions: request.skip_permissions,
        restart: request.restart,
    };
    CommandStore::new(team.paths()).set(&request.agent, &last)
}

impl Spawn {
    /// The request that last started `agent`, from a record that no agent can write. `None` if there is none.
    ///
    /// Its `repo` is the folder that it was started in. Its `allow` is all that the user has added, and
    /// `skip_permissions` is true also for a program that takes no permissions from us.
    pub fn recorded(environment: &Environment, team: &Name, agent: &Name) -> Result<Option<Self>> {
        let local = LocalHost::open(environment.clone())?;
        let team = teams::open(&local, team)?;
        let Some(last) = CommandStore::new(team.paths()).get(agent)? else { return Ok(None) };

        let mut request = Self::new(team.name().clone(), agent.clone());
        resume::repeat(last, &mut request);

        let settings = local.settings();
        let command =
            profiles::agent_command(settings, request.profile.as_deref(), &request.command)?.command;
        let permissions = permissions::choose(settings, &request, &command, environment, &mut Vec::new())?;
        request.skip_permissions = Some(permissions.bypass || !clis::of(&command).is_known());
        request.allow = permissions.added_commands;
        Ok(Some(request))
    }
}
