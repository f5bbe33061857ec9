//! Starting the watcher.
//!
//! One that began in an agent's sandbox would stay in it, where its hooks may have no network. So an agent's
//! command starts it only if that has just done what no sandbox allows, as a spawn has.

use super::is_wanted;
use crate::base::{Error, RUN_VARIABLE, Result};
use crate::clis;
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::{teams, work};
use crate::process::tree;
use crate::store::watcher::WatcherStore;

const SERVICE: &str = "watcher";

/// Starts it if it is wanted and missing, and waits until it runs. Says whether it did. The caller must be outside
/// every sandbox.
pub fn start(team: &TeamScope) -> Result<bool> {
    let store = WatcherStore::new(team.paths());
    // One that has just been killed still has its lock, and would be taken for running.
    work::wait_until(|| Ok(!store.lock().holder()?.is_some_and(tree::is_being_killed)))?;

    if !launch_if_missing(team)? {
        return Ok(false);
    }
    if !work::wait_until(|| store.lock().is_held())? {
        let error = Error::system(format!("the watcher of team '{}' did not start", team.name()));
        return Err(error.hint(format!("see {}", store.log_path().display())));
    }
    Ok(true)
}

/// The same for every team. A team whose watcher does not start keeps no other from having one.
pub fn start_for_every_team(local: &LocalHost) -> Result<()> {
    for name in teams::names(local)? {
        if let Err(error) = start(&TeamScope::new(local, name.clone())) {
            tracing::warn!("nobody is told what team '{name}' needs: {error}");
        }
    }
    Ok(())
}

/// For a command that has other business, and is outside every sandbox. It neither waits nor fails.
pub fn start_or_warn(team: &TeamScope) {
    if let Err(error) = launch_if_missing(team) {
        tracing::warn!("nobody is told what team '{}' needs: {error}", team.name());
    }
}

/// For a command that anyone may give. It says nothing of a failure, which a damaged team would have it repeat each
/// time; `team resume` does.
pub fn start_unless_by_agent(team: &TeamScope) {
    if !is_called_by_agent(team.local())
        && let Err(error) = launch_if_missing(team)
    {
        tracing::info!("the watcher is not started: {error}");
    }
}

fn is_called_by_agent(local: &LocalHost) -> bool {
    let is_set = |variable: &str| local.environment().get(variable).is_some();
    // An agent that was started by hand may have no name, but its CLI leaves a mark.
    let mut marks_of_clis = clis::KNOWN.iter().flat_map(|cli| cli.private_variables());
    is_set(RUN_VARIABLE) || local.identity().name.is_some() || marks_of_clis.any(|mark| is_set(mark))
}

fn launch_if_missing(team: &TeamScope) -> Result<bool> {
    if !is_wanted(team)? || WatcherStore::new(team.paths()).lock().is_held()? {
        return Ok(false);
    }
    work::launch_service(team, SERVICE, "")?;
    Ok(true)
}
