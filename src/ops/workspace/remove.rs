//! The last step of a removal: deleting worktrees whose work has been saved.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clawteam_transport::durable::Lock;
use serde::Serialize;

use super::contents::Contents;
use super::lookup;
use super::own_refs::OwnRef;
use super::save::{Saved, save};
use crate::base::{Name, Result, text};
use crate::git::refs::{self, Deletion};
use crate::git::{self, CommitId, worktree_list};
use crate::ops::hooks::{self, Event};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::{Workspace, WorkspaceStore};

/// A worktree that was removed, and where its work went.
#[derive(Clone, Debug, Serialize)]
pub struct Removed {
    /// Whose it was.
    pub agent: Name,
    /// Its repository.
    pub repo_root: PathBuf,
    /// The ref that holds its unmerged commits and uncommitted files, if it had any.
    pub saved_ref: Option<String>,
    /// The folder that holds what git does not store: ignored files and nested repositories.
    pub saved_files: Option<PathBuf>,
}

impl Removed {
    /// The way back to what was saved, a line for each place.
    pub fn way_back(&self) -> Vec<String> {
        let agent = &self.agent;
        let mut lines = Vec::new();
        if let Some(saved_ref) = &self.saved_ref {
            let repo = text::shell_word(&self.repo_root.to_string_lossy());
            let command = format!("git -C {repo} branch recovered-{agent} {saved_ref}");
            lines.push(format!("The work of {agent} is saved. To get it back: {command}"));
        }
        if let Some(dir) = &self.saved_files {
            lines.push(format!(
                "The files of {agent} that git does not store were moved to {}",
                dir.display()
            ));
        }
        lines
    }

    /// For when an error is about to take the place of the result that would have told of it.
    pub(crate) fn log_way_back(&self) {
        for line in self.way_back() {
            tracing::warn!("{line}");
        }
    }
}

/// Saves and removes these worktrees. If the work of any cannot be saved, none is removed.
/// `landed` is a commit that is known to be merged, though perhaps not into the base.
pub fn save_and_remove(
    team: &TeamScope,
    workspaces: &[Workspace],
    landed: Option<&CommitId>,
) -> Result<Vec<Removed>> {
    let locks = lock_repositories(team, workspaces)?;

    let mut all_saved = Vec::new();
    for workspace in workspaces {
        let agent = &workspace.agent_name;
        let saved = save_workspace(team, workspace, landed).map_err(|error| {
            error.prefixed(format!("the work of '{agent}' cannot be saved, so nothing was removed"))
        })?;
        all_saved.push(saved);
    }

    let mut all_removed = Vec::new();
    for saved in &all_saved {
        let removed =
            remove(team, saved).inspect_err(|_| all_removed.iter().for_each(Removed::log_way_back))?;
        all_removed.push(removed);
    }

    // A hook may run a command that takes the same locks.
    drop(locks);
    for removed in &all_removed {
        hooks::fire(team, Event::AfterWorkspaceCleanup, &[("agent_name", &removed.agent)]);
    }
    Ok(all_removed)
}

/// Looks at a workspace and saves its work. The caller holds the repository's lock.
pub fn save_workspace(team: &TeamScope, workspace: &Workspace, landed: Option<&CommitId>) -> Result<Saved> {
    let contents = Contents::of(team, workspace, landed)?;
    save(team.name(), contents)
}

/// Takes each repository's lock once, and all in one order, so that nobody waits for ever.
fn lock_repositories(team: &TeamScope, workspaces: &[Workspace]) -> Result<Vec<Lock>> {
    let mut common_dirs = BTreeSet::new();
    for workspace in workspaces {
        let repository = lookup::repository(team, workspace);
        if repository.exists() {
            common_dirs.insert(repository.common_dir()?);
        }
    }
    common_dirs.iter().map(|common_dir| git::lock_repository(common_dir)).collect()
}

/// Removes one worktree, its branch and its entry. The caller has held the repository's lock since it
/// looked at the contents.
pub fn remove(team: &TeamScope, saved: &Saved) -> Result<Removed> {
    let store = WorkspaceStore::new(team.paths());
    let contents = saved.contents();
    let agent = &contents.workspace.agent_name;
    let has_files_to_move = !contents.outside_git.is_empty();
    let removed = Removed {
        agent: agent.clone(),
        repo_root: contents.workspace.repo_root.clone(),
        saved_ref: saved.saved_ref().map(str::to_owned),
        saved_files: has_files_to_move.then(|| store.new_saved_dir(agent)),
    };

    take_apart(team, contents, &removed).inspect_err(|_| removed.log_way_back())?;
    Ok(removed)
}

/// Files are moved out before the folder goes. The entry goes last, so that after a crash another
/// cleanup still finds what is left.
fn take_apart(team: &TeamScope, contents: &Contents, removed: &Removed) -> Result<()> {
    let store = WorkspaceStore::new(team.paths());
    let agent = &removed.agent;

    if let Some(saved_dir) = &removed.saved_files {
        for path in &contents.outside_git {
            store.move_to_saved(agent, path, saved_dir)?;
        }
    }
    if contents.capture.is_none() {
        // Git refuses to remove a folder that is not a worktree.
        store.delete_empty_folder(agent)?;
    }
    if let Some(listed) = &contents.listed {
        worktree_list::remove(&contents.repository, &listed.path)?;
    }
    if contents.repository.exists() {
        delete_refs(team.name(), contents)?;
    }
    store.forget(agent)
}

fn delete_refs(team: &Name, contents: &Contents) -> Result<()> {
    let workspace = &contents.workspace;
    let mut deletions = Vec::new();
    for kind in [OwnRef::Offered, OwnRef::Merged] {
        deletions.push(Deletion { name: kind.of(team, &workspace.agent_name), expected: None });
    }

    // The branch goes only from the tip that was saved, and stays if someone else is on it.
    if let Some(tip) = &contents.branch_tip
        && contents.branch_also_in.is_none()
    {
        deletions.push(Deletion { name: workspace.branch_ref(), expected: Some(tip.clone()) });
    }
    refs::delete_together(&contents.repository, &deletions)
}
