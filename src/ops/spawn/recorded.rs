//! How an agent was last started, which bounds what it may ask for.

use std::time::{Duration, Instant};

use super::request::{LEADERS_COMMANDS, Spawn};
use super::{permissions, resume};
use crate::base::{Environment, Name, Result};
use crate::clis;
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::{profiles, teams};
use crate::store::commands::CommandStore;
use crate::store::runs::RunStore;

/// How long an agent's first command may have to wait for the end of its own spawn.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl Spawn {
    /// The request that last started `agent`, from a record that no agent can write. `None` if there is none.
    ///
    /// Its `repo` is the folder that it was started in. Its `allow` is all that the user has added, and
    /// `skip_permissions` is true also for a program that takes no permissions from us.
    pub fn recorded(environment: &Environment, team: &Name, agent: &Name) -> Result<Option<Self>> {
        let local = LocalHost::open(environment.clone())?;
        let team = teams::open(&local, team)?;
        await_end_of_spawn(&team, agent)?;
        if CommandStore::new(team.paths()).get(agent)?.is_none() {
            return Ok(None);
        }

        let mut request = Self::new(team.name().clone(), agent.clone());
        resume::fill_in(&team, &mut request)?;

        let settings = local.settings();
        let command =
            profiles::agent_command(settings, request.profile.as_deref(), &request.command)?.command;
        let permissions = permissions::choose(settings, &request, &command, environment, &mut Vec::new())?;
        request.skip_permissions = Some(permissions.bypass || !clis::of(&command).is_known());
        request.allow = permissions.added_commands;
        request.allow.retain(|start| !LEADERS_COMMANDS.contains(&start.as_str()));
        Ok(Some(request))
    }
}

/// The record is written only once the agent is under way, and so may come after its first command.
fn await_end_of_spawn(team: &TeamScope, agent: &Name) -> Result<()> {
    let runs = RunStore::new(team.paths());
    let deadline = Instant::now() + LONGEST_WAIT;
    while runs.is_being_spawned(agent)? && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
