//! Making a removed worktree again, when the spawn that it made room for has failed.

use super::contents::Contents;
use super::furnish::furnish;
use super::remove::Removed;
use crate::base::Result;
use crate::git::capture::{self, Capture};
use crate::git::{Worktree, links, refs, worktree_list};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::WorkspaceStore;

/// Brings back its branch, what it had checked out and staged, and its files but for caches.
/// False if there was nothing to bring back.
pub fn put_back(team: &TeamScope, contents: &Contents, removed: &Removed) -> Result<bool> {
    let Contents { repository, workspace, branch_tip, .. } = contents;
    let store = WorkspaceStore::new(team.paths());
    if let Some(tip) = branch_tip
        && contents.branch_also_in.is_none()
    {
        refs::create(repository, &workspace.branch_ref(), tip)?;
    }

    let worktree = match (&contents.capture, &contents.files) {
        (Some(capture), Some(_)) => add_again(contents, capture)?,
        _ => None,
    };
    if let Some(saved_dir) = &removed.saved_files {
        let git_dir = worktree.as_ref().map(Worktree::git_dir).transpose()?;
        store.move_back(&workspace.agent_name, saved_dir, git_dir.as_deref())?;
        if let Some(git_dir) = git_dir {
            links::repair(repository, &workspace.worktree_path, &git_dir.join("modules"))?;
        }
    }
    if let Some(worktree) = &worktree {
        furnish(team.local(), &workspace.repo_root, &workspace.repo_root, worktree)?;
    }
    Ok(branch_tip.is_some() || worktree.is_some() || removed.saved_files.is_some())
}

/// `None` if it knew no commit at all.
fn add_again(contents: &Contents, capture: &Capture) -> Result<Option<Worktree>> {
    let repository = &contents.repository;
    let Some(commit) = capture.head.as_ref().or(contents.visited.first()) else { return Ok(None) };

    // If its branch has moved meanwhile, it is left detached at its own commit.
    let mut branch_ref = contents.listed.as_ref().and_then(|listed| listed.branch_ref.as_deref());
    if let Some(name) = branch_ref
        && repository.resolve(name)? != capture.head
    {
        branch_ref = None;
    }

    let worktree =
        worktree_list::add_again(repository, &contents.workspace.worktree_path, commit, branch_ref)?;
    capture::restore(&worktree, capture)?;
    Ok(Some(worktree))
}
