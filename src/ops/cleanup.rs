//! Removing a team from this host.

use super::hooks::{self, Event};
use super::scope::TeamScope;
use super::workspace::{self, Removed};
use super::{agents, teams};
use crate::base::Result;
use crate::store::lifetime::TeamLifetime;

/// Stops the team's agents on this host, saves their unmerged work, and then deletes its worktrees, mail,
/// tasks and records, but not its snapshots. If saving fails, nothing is deleted.
///
/// `farewell` does what this host owes the others, once nothing more can be written. It may refuse.
pub fn remove_team(team: &TeamScope, farewell: impl FnOnce() -> Result<()>) -> Result<Vec<Removed>> {
    let _no_spawns = TeamLifetime::new(team.paths()).end_spawns()?;
    let removed = remove_agents_and_worktrees(team)?;
    hooks::fire(team, Event::TeamShutdown, &[]);

    let deleted = teams::delete_records(team, farewell);
    // An error takes the place of the result, which would have said where the saved work is.
    deleted.inspect_err(|_| removed.iter().for_each(Removed::log_way_back))?;
    Ok(removed)
}

/// The same for a team that never got going, of which no hook and no other host has heard.
pub fn discard_team(team: &TeamScope) -> Result<()> {
    let _no_spawns = TeamLifetime::new(team.paths()).end_spawns()?;
    for removed in remove_agents_and_worktrees(team)? {
        removed.log_way_back();
    }
    teams::delete_records(team, || Ok(()))
}

fn remove_agents_and_worktrees(team: &TeamScope) -> Result<Vec<Removed>> {
    // The agents go first, or they could write more after their work had been saved.
    agents::stop_all(team)?;
    workspace::remove_all(team)
}
