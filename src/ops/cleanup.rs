//! Removing a team from this host.

use super::hooks::{self, Event};
use super::scope::TeamScope;
use super::workspace::{self, Removed};
use super::{agents, teams};
use crate::base::Result;

/// Stops the team's agents on this host, saves their unmerged work, and then deletes its worktrees, mail,
/// tasks and records, but not its snapshots. If saving fails, nothing is deleted.
///
/// `before_deleting` is the last chance to use the team's files, as a host does to leave the team.
pub fn remove_team(team: &TeamScope, before_deleting: impl FnOnce()) -> Result<Vec<Removed>> {
    let removed = remove_agents_and_worktrees(team)?;
    hooks::fire(team, Event::TeamShutdown, &[]);
    before_deleting();
    // An error takes the place of the result, which would have said where the saved work is.
    teams::delete_records(team).inspect_err(|_| removed.iter().for_each(Removed::log_way_back))?;
    Ok(removed)
}

/// The same for a team that never got going, of which no hook and no other host has heard.
pub fn discard_team(team: &TeamScope) -> Result<()> {
    for removed in remove_agents_and_worktrees(team)? {
        removed.log_way_back();
    }
    teams::delete_records(team)
}

fn remove_agents_and_worktrees(team: &TeamScope) -> Result<Vec<Removed>> {
    // The agents go first, or they could write more after their work had been saved.
    agents::stop_all(team)?;
    workspace::remove_all(team)
}
