//! Whether an agent runs, as far as this host can tell. Nothing here waits for a lock, so it may be
//! asked while any is held.

use serde::{Deserialize, Serialize};

use crate::base::{Name, RUN_VARIABLE, Result, text};
use crate::ops::scope::TeamScope;
use crate::process::tree;
use crate::store::runs::{Run, RunStore};
use crate::store::tasks::{HeldBy, Hold};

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

/// Whether a spawn is between stopping this run and starting the one that goes on with its tasks.
pub fn is_being_replaced(team: &TeamScope, agent: &Name, run: &Run) -> Result<bool> {
    Ok(run.is_being_replaced && RunStore::new(team.paths()).is_being_spawned(agent)?)
}

/// Whether the run behind a hold is known to have ended. Only its own host can know that: another host
/// tells home when one of its agents has.
pub fn has_hold_ended(team: &TeamScope, hold: &Hold) -> Result<bool> {
    let Ok(holder) = hold.holder.as_str().parse::<Name>() else { return Ok(false) };
    if hold.run == HeldBy::Hand || lives_elsewhere(team, &holder)? {
        return Ok(false);
    }

    let is_behind_it = |(agent, run): &(Name, Run)| match &hold.run {
        HeldBy::Run(key) => run.hold_key() == *key,
        HeldBy::Unlisted => text::same_word(agent, &holder) && !run.is_supervised(),
        _ => text::same_word(agent, &holder),
    };
    match RunStore::new(team.paths()).all()?.into_iter().find(is_behind_it) {
        // Liveness is looked at first: a replacement marks the run before it stops it.
        Some((agent, run)) => {
            Ok(of_run(team, &agent, &run)? == Liveness::Dead && !is_handed_on(team, &agent, &run)?)
        }
        // Another run has taken its place, or else the holder was never spawned.
        None => Ok(matches!(hold.run, HeldBy::Run(_))),
    }
}

/// Whether the holds of a run that has ended live on in its replacement. `ended` may be out of date, since
/// the replacement does not wait for whoever is looking.
fn is_handed_on(team: &TeamScope, agent: &Name, ended: &Run) -> Result<bool> {
    let runs = RunStore::new(team.paths());
    if runs.get(agent)?.is_some_and(|run| run.id == ended.id && run.is_being_replaced)
        && runs.is_being_spawned(agent)?
    {
        return Ok(true);
    }
    // This is read anew, since a spawn registers its run before it lets go of its lock.
    Ok(runs.get(agent)?.is_some_and(|latest| latest.id != ended.id && latest.hold_key() == ended.hold_key()))
}

/// Which run is calling.
///
/// That is the live run of the caller's name, since a person or an MCP server may act for it from outside.
pub fn calling_run(team: &TeamScope) -> Result<HeldBy> {
    if let Some(run) = team.origin_run() {
        return Ok(run.clone());
    }
    let Some(name) = &team.identity().name else { return Ok(HeldBy::Unlisted) };
    let runs = RunStore::new(team.paths()).all()?;
    let Some((agent, run)) = runs.into_iter().find(|(agent, _)| text::same_word(agent, name)) else {
        return Ok(HeldBy::Unlisted);
    };
    // A process that has outlived its run is not one that was started by hand.
    let is_part_of_it = team.local().environment().get(RUN_VARIABLE).is_some_and(|id| id == run.id);
    if is_part_of_it || of_run(team, &agent, &run)? == Liveness::Alive {
        return Ok(HeldBy::Run(run.hold_key()));
    }
    Ok(HeldBy::Hand)
}

fn lives_elsewhere(team: &TeamScope, agent: &Name) -> Result<bool> {
    let Some(fabric) = team.fabric()? else { return Ok(false) };
    Ok(fabric.hosts.of(agent).is_some_and(|host| host.key != fabric.this_host))
}
