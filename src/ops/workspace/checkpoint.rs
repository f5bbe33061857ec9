//! Putting an agent's uncommitted files in a commit.

use super::lookup;
use crate::base::{Error, Name, Result};
use crate::git::CommitId;
use crate::git::capture::{self, Work};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::Workspace;

/// Commits everything in an agent's worktree. Gives the commit, or `None` if there was nothing to commit.
pub fn checkpoint(team: &TeamScope, agent: &Name, message: Option<&str>) -> Result<Option<CommitId>> {
    let workspace = lookup::get(team, agent)?;
    let worktree = lookup::worktree_to_commit_in(team, &workspace)?;
    let message = match message {
        Some(message) if !message.trim().is_empty() => message.to_owned(),
        _ => default_message(&workspace),
    };

    let work = capture::commit_work(&worktree, &message)?;
    if !work.has_uncommitted_files() {
        return Ok(None);
    }
    if !capture::adopt(&worktree, &work)? {
        return Err(Error::refused(format!("'{agent}' used git at the same moment")).hint("try again"));
    }
    Ok(Some(work.commit))
}

/// All of an agent's work as one commit, without moving its branch. If its folder is gone, that is
/// the tip of its branch.
pub fn work_of(team: &TeamScope, workspace: &Workspace) -> Result<Work> {
    match lookup::worktree_if_present(team, workspace) {
        Some(worktree) => capture::commit_work(&worktree, &default_message(workspace)),
        None => Ok(Work::committed(lookup::head(team, workspace)?)),
    }
}

/// Moves the agent's branch to `work`, once that has been merged, unless it has moved on meanwhile.
pub fn adopt_merged(team: &TeamScope, workspace: &Workspace, work: &Work) -> Result<()> {
    let worktree = lookup::worktree_to_commit_in(team, workspace)?;
    capture::adopt(&worktree, work)?;
    Ok(())
}

fn default_message(workspace: &Workspace) -> String {
    format!("Checkpoint the work of {}", workspace.agent_name)
}
