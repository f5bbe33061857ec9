//! Choosing the worktrees to remove: those that the user names, or all of a team that is ending.

use serde::Serialize;

use super::check::discard_check_worktree;
use super::lookup;
use super::remove::{Removed, save_and_remove};
use crate::base::{Error, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::WorkspaceStore;

/// What a cleanup of worktrees did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Cleaned {
    /// The worktrees that are gone.
    pub removed: Vec<Removed>,
    /// The agents that keep theirs, since they are running.
    pub running: Vec<Name>,
}

/// Removes the worktree of `agent`, or of every agent that is not running.
pub fn cleanup(team: &TeamScope, agent: Option<&Name>) -> Result<Cleaned> {
    match agent {
        Some(agent) => cleanup_one(team, agent),
        None => cleanup_unused(team),
    }
}

fn cleanup_one(team: &TeamScope, agent: &Name) -> Result<Cleaned> {
    let workspace = lookup::get(team, agent)?;
    let agent = &workspace.agent_name;
    if liveness::of(team, agent)? == Liveness::Alive {
        return Err(Error::refused(format!("'{agent}' is running in that worktree"))
            .hint(format!("stop it first with `clawteam agent stop {} {agent}`", team.name())));
    }
    Ok(Cleaned { removed: save_and_remove(team, &[workspace], None)?, running: Vec::new() })
}

fn cleanup_unused(team: &TeamScope) -> Result<Cleaned> {
    let mut running = Vec::new();
    let mut unused = Vec::new();
    for workspace in lookup::list(team)? {
        if liveness::of(team, &workspace.agent_name)? == Liveness::Alive {
            running.push(workspace.agent_name);
        } else {
            unused.push(workspace);
        }
    }
    Ok(Cleaned { removed: save_and_remove(team, &unused, None)?, running })
}

/// Removes every worktree of the team, and then their folder. Its agents must have been stopped.
pub fn remove_all(team: &TeamScope) -> Result<Vec<Removed>> {
    let store = WorkspaceStore::new(team.paths());
    let mut workspaces = store.list()?;
    discard_check_worktree(team);

    // A folder that the registry has lost may hold work too.
    for agent in store.agents_with_folders()? {
        let is_recorded = workspaces.iter().any(|workspace| workspace.agent_name == agent);
        if !is_recorded {
            workspaces.push(lookup::unrecorded(team, agent));
        }
    }

    let removed = save_and_remove(team, &workspaces, None)?;
    store.delete_dir().inspect_err(|_| removed.iter().for_each(Removed::log_way_back))?;
    Ok(removed)
}
