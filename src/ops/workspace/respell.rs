//! Handing a workspace to an agent whose name is the same word, spelt another way.
//!
//! Locks, runs, folders and branches all go by the exact name. So the workspace takes the new spelling,
//! and no two spellings ever share a worktree.

use super::{idle, lookup};
use crate::base::{Name, Result, files};
use crate::git::branch;
use crate::ops::scope::TeamScope;
use crate::store::workspaces::WorkspaceStore;

/// Gives `agent` the workspace that is recorded under another spelling, unless that is someone else's.
pub fn take_over_other_spelling(team: &TeamScope, agent: &Name) -> Result<()> {
    let store = WorkspaceStore::new(team.paths());
    let Some(earlier) = store.find(agent)?.filter(|found| found.agent_name != *agent) else { return Ok(()) };
    let is_members = team.roster()?.config.members.iter().any(|member| member.name == earlier.agent_name);
    if is_members {
        return Ok(());
    }
    let Some(_idle) = idle::lock_if_idle(team, &earlier.agent_name)? else { return Ok(()) };

    let renamed = store.respelt(&earlier, agent);
    let repository = lookup::repository(team, &earlier);
    let _lock = if repository.exists() { Some(repository.lock()?) } else { None };
    if repository.exists() && repository.resolve(&earlier.branch_ref())?.is_some() {
        branch::rename(&repository, &earlier.branch_name, &renamed.branch_name)?;
    }
    if files::exists(&earlier.worktree_path) {
        store.rename_folder(&earlier.agent_name, agent)?;
        lookup::repair_if_moved(team, &renamed)?;
    }
    store.record(&renamed)?;
    store.forget(&earlier.agent_name)
}
