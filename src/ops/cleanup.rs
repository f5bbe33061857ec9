//! Removing a team from this host.

use super::code::repositories::{self, Open};
use super::hooks::{self, Event};
use super::scope::TeamScope;
use super::workspace::{self, Removed};
use super::{agents, teams, work};
use crate::base::{Result, text};
use crate::git::kept;
use crate::store::lifetime::TeamLifetime;
use crate::store::workspaces::BRANCH_FOLDER;

/// Stops the team's agents on this host, saves their unmerged work, and then deletes its worktrees, mail,
/// tasks and records, but not its snapshots. If saving fails, nothing is deleted.
///
/// `farewell` does what this host owes the others, once nothing more can be written. It may refuse.
pub fn remove_team(team: &TeamScope, farewell: impl FnOnce() -> Result<()>) -> Result<Vec<Removed>> {
    let _no_spawns = TeamLifetime::new(team.paths()).end_spawns()?;
    // The records that name them are about to go. A damaged one must not stand in the way of that.
    let repositories = repositories::list(team).unwrap_or_else(|error| {
        tracing::warn!("the refs of the team's results stay where they are: {error}");
        Vec::new()
    });
    let removed = remove_agents_and_worktrees(team)?;
    hooks::fire(team, Event::TeamShutdown, &[]);

    let deleted = teams::delete_records(team, farewell);
    // An error takes the place of the result, which would have said where the saved work is.
    deleted.inspect_err(|_| removed.iter().for_each(Removed::log_way_back))?;

    // This comes last, since a team that is refused its removal still needs its results.
    for open in &repositories {
        if let Err(error) = clear_results(team, open) {
            tracing::warn!(
                "the refs of the team's results stay in {}: {error}",
                open.repository.dir().display()
            );
        }
    }
    Ok(removed)
}

/// Deletes the refs of the results that a branch of the user's holds, and says where the others are.
fn clear_results(team: &TeamScope, open: &Open) -> Result<()> {
    let folder = repositories::results_folder(team.name());
    let staying = kept::delete_merged(&open.repository, &folder, BRANCH_FOLDER)?;
    if staying == 0 {
        return Ok(());
    }

    let results = text::count(staying, "task result");
    let dir = open.repository.dir().display();
    if open.is_clone {
        tracing::warn!("{dir} keeps {results} that no branch of yours has, under {folder}/");
    } else {
        tracing::warn!(
            "the repository {dir} keeps {results} that this host had no clone for, under {folder}/"
        );
    }
    Ok(())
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
    work::end_services(team)?;
    // The agents go first, or they could write more after their work had been saved.
    agents::stop_all(team)?;
    workspace::remove_all(team)
}
