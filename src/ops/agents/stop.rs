//! Stopping agents, and finding those that may need it.

use std::time::Duration;

use clawteam_transport::parallel_map;
use serde::Serialize;

use super::processes::halt;
use super::{find, report};
use crate::base::{Name, RUN_VARIABLE, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::store::runs::{Run, RunStore, WantedStore};

/// An agent that has been running for a long time.
#[derive(Clone, Debug, Serialize)]
pub struct Zombie {
    /// Its name.
    pub agent_name: Name,
    /// Its supervisor.
    pub pid: i32,
    /// Where it runs.
    pub backend: String,
    /// When it was spawned, in seconds since 1970.
    pub spawned_at: f64,
    /// How long it has run.
    pub running_hours: f64,
}

/// Ends `agent` with every process that it started. False if it was not running.
pub fn stop(team: &TeamScope, agent: &Name) -> Result<bool> {
    let (agent, run) = find::latest_run(team, agent)?;
    let was_running = halt_for_good(team, &agent, &run)?;
    report::report_end_with_hooks(team, &agent)?;
    Ok(was_running)
}

/// Stops this host's agents, all at once, and names those that were running.
pub fn stop_all(team: &TeamScope) -> Result<Vec<Name>> {
    let mut runs = RunStore::new(team.paths()).all()?;
    // An agent that asks this is spared, or it could not go on.
    runs.retain(|(_, run)| !is_caller(team, run));
    let outcomes = parallel_map(&runs, |(agent, run)| halt_for_good(team, agent, run));

    let mut stopped = Vec::new();
    for ((agent, _), was_running) in runs.into_iter().zip(outcomes) {
        if was_running? {
            stopped.push(agent);
        }
    }
    if let Err(error) = report::finish_all_reports(team) {
        tracing::warn!("{error}");
    }
    Ok(stopped)
}

/// Ends `run` so that no resume brings it back. Its supervisor cannot tell this from a shutdown of the machine.
fn halt_for_good(team: &TeamScope, agent: &Name, run: &Run) -> Result<bool> {
    WantedStore::new(team.paths()).give_up(agent, &run.id);
    halt(team, agent, run)
}

/// Whether this call comes from within `run`.
pub fn is_caller(team: &TeamScope, run: &Run) -> bool {
    team.local().environment().get(RUN_VARIABLE).is_some_and(|id| id == run.id)
}

/// Reports any end that has gone unnoticed, and lists the agents that have run past `limit`.
pub fn check_zombies(team: &TeamScope, limit: Duration) -> Result<Vec<Zombie>> {
    report::finish_all_reports(team)?;

    let mut zombies = Vec::new();
    for (agent, run) in RunStore::new(team.paths()).all()? {
        let Some(age) = run.age().filter(|age| *age > limit) else { continue };
        if liveness::of_run(team, &agent, &run)? == Liveness::Alive {
            let tenths_of_hours = (age.as_secs_f64() / 360.0).round();
            zombies.push(Zombie {
                agent_name: agent,
                pid: run.pid,
                backend: run.place.backend,
                spawned_at: run.spawned_at,
                running_hours: tenths_of_hours / 10.0,
            });
        }
    }
    Ok(zombies)
}
