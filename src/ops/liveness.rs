//! Whether an agent runs, as far as this host can tell. Nothing here waits for a lock, so it may be
//! asked while any is held.

use serde::{Deserialize, Serialize};

use crate::base::{Name, Result};
use crate::ops::scope::TeamScope;
use crate::process::tree;
use crate::store::runs::{Run, RunStore};

/// What this host knows of an agent's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Liveness {
    /// It runs.
    Alive,
    /// It was spawned here, and has ended.
    Dead,
    /// It was not spawned here.
    Unknown,
}

/// Whether the latest run of `agent` is alive.
pub fn of(team: &TeamScope, agent: &str) -> Result<Liveness> {
    let run = RunStore::new(team.paths()).get(agent)?;
    match (agent.parse(), run) {
        (Ok(agent), Some(run)) => of_run(team, &agent, &run),
        _ => Ok(Liveness::Unknown),
    }
}

/// The same, for a caller that has already read that run.
pub fn of_run(team: &TeamScope, agent: &Name, run: &Run) -> Result<Liveness> {
    let is_alive = if run.exit.is_some() {
        false
    } else if run.is_supervised() {
        RunStore::new(team.paths()).has_supervisor(agent)?
    } else if let Some(process) = run.process() {
        tree::exists(process)
    } else {
        return Ok(Liveness::Unknown);
    };

    if is_alive {
        Ok(Liveness::Alive)
    } else if lives_elsewhere(team, agent)? {
        // The name has since gone to another host's agent, of which this run says nothing.
        Ok(Liveness::Unknown)
    } else {
        Ok(Liveness::Dead)
    }
}

fn lives_elsewhere(team: &TeamScope, agent: &Name) -> Result<bool> {
    let Some(fabric) = team.fabric()? else { return Ok(false) };
    Ok(fabric.hosts.of(agent).is_some_and(|host| host.key != fabric.this_host))
}
