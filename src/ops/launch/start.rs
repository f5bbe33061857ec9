//! Creating the team and starting its agents, and undoing that if a step fails.

use clawteam_transport::parallel_map;
use serde::Serialize;

use super::prepare::{self, LaunchOptions, PreparedTeam};
use super::template::Template;
use crate::base::{Error, Name, Result};
use crate::ops::hooks::{self, Event};
use crate::ops::members::AddMember;
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::spawn::{self, Spawn, Spawned};
use crate::ops::tasks::ImportTasks;
use crate::ops::teams::{self, NewTeam};
use crate::ops::{cleanup, network};

const AGENTS_STARTED_AT_ONCE: usize = 8;

/// A team that is under way.
#[derive(Serialize)]
pub struct Launched {
    /// Its name.
    pub team: Name,
    /// Its agents, in the template's order.
    pub agents: Vec<Spawned>,
}

/// Creates the team, its members and its tasks, and starts every agent. After a failure none of
/// that is left, but for any work that an agent had already done, which is saved.
pub fn launch(local: &LocalHost, template: &Template, options: &LaunchOptions) -> Result<Launched> {
    // Whatever can be known to fail is checked first, while there is nothing to undo.
    let name = prepare::team_name(template, options)?;
    teams::require_unused(local, &name)?;
    let prepared = prepare::prepare(template, options, &name)?;
    for request in std::iter::once(&prepared.leader).chain(&prepared.workers) {
        spawn::check(local, request).map_err(|error| naming_agent(error, request))?;
    }

    let new_team = NewTeam {
        name: name.clone(),
        description: template.about.description.clone(),
        leader: as_member(&prepared.leader),
    };
    let team = teams::create(local, new_team)?;
    let mut agents = Vec::new();
    if let Err(error) = populate(&team, prepared, &mut agents) {
        return match undo(&team, agents) {
            Ok(()) => Err(error),
            Err(failure) => Err(error.noting(format!(
                "\nUndoing the launch failed too, so team '{name}' is still there: {failure}"
            ))),
        };
    }

    let agent_count = agents.len().to_string();
    hooks::fire(
        &team,
        Event::TeamLaunch,
        &[("template", &template.about.name), ("agent_count", &agent_count)],
    );
    Ok(Launched { team: name, agents })
}

/// Fills the new team. Each agent that starts is added to `started`, even if another fails.
fn populate(team: &TeamScope, prepared: PreparedTeam, started: &mut Vec<Spawned>) -> Result<()> {
    // Members and tasks come first, so that each agent finds the whole team from its first moment.
    for worker in &prepared.workers {
        network::run(team, as_member(worker))?;
    }
    network::run(team, ImportTasks { tasks: prepared.tasks })?;

    start_together(team.local(), &[prepared.leader], started)?;
    for batch in prepared.workers.chunks(AGENTS_STARTED_AT_ONCE) {
        start_together(team.local(), batch, started)?;
    }
    Ok(())
}

/// Starts agents side by side, and gives the first failure once all have been tried.
fn start_together(local: &LocalHost, requests: &[Spawn], started: &mut Vec<Spawned>) -> Result<()> {
    let results = parallel_map(requests, |request| {
        spawn::spawn(local, request.clone()).map_err(|error| naming_agent(error, request))
    });

    let mut failures = Vec::new();
    for result in results {
        match result {
            Ok(agent) => started.push(agent),
            Err(error) => failures.push(error),
        }
    }
    failures.into_iter().next().map_or(Ok(()), Err)
}

/// Undoes each start, the last first. The team is removed only if all of that worked.
fn undo(team: &TeamScope, started: Vec<Spawned>) -> Result<()> {
    // One agent that cannot be stopped must not keep the others running.
    let outcomes: Vec<Result<()>> = started.into_iter().rev().map(Spawned::undo).collect();
    for outcome in outcomes {
        outcome?;
    }
    cleanup::discard_team(team)
}

fn as_member(request: &Spawn) -> AddMember {
    AddMember { agent_type: request.agent_type.clone(), ..AddMember::named(request.agent.clone()) }
}

fn naming_agent(error: Error, request: &Spawn) -> Error {
    error.prefixed(format!("agent '{}'", request.agent))
}
