//! A repository's list of its worktrees: reading it, adding to it and removing from it.
//!
//! Whoever adds or removes one holds [the repository's lock](Repository::lock).

use std::path::{Path, PathBuf};

use super::command::{to_path, to_text};
use super::ids::CommitId;
use super::repository::Repository;
use super::worktree::Worktree;
use crate::base::Result;

/// A worktree as git lists it. Its folder may be gone.
#[derive(Default)]
pub struct ListedWorktree {
    pub path: PathBuf,
    /// `None` on a branch with no commit.
    pub head: Option<CommitId>,
    /// `None` if `HEAD` is detached.
    pub branch_ref: Option<String>,
    /// Whether `git worktree add` was killed while making it.
    pub is_half_made: bool,
}

impl ListedWorktree {
    /// Whether it is the one at `path`, however that is spelt, and even if its folder is gone.
    pub fn is_at(&self, path: &Path) -> bool {
        if self.path == path {
            return true;
        }
        if self.path.file_name() != path.file_name() {
            return false;
        }
        match (real_parent(&self.path), real_parent(path)) {
            (Some(listed_parent), Some(parent)) => listed_parent == parent,
            _ => false,
        }
    }

    /// Whether it has `branch` checked out, or is to move it or return to it after a rebase or a bisect.
    pub fn uses_branch(&self, repository: &Repository, branch: &str) -> bool {
        let is_that_branch = |name: &String| name.strip_prefix("refs/heads/").unwrap_or(name) == branch;
        if let Some(checked_out) = &self.branch_ref {
            return is_that_branch(checked_out);
        }
        // A worktree that git cannot read is in the middle of nothing.
        let awaited = Worktree::at(repository, &self.path).awaited_branches().unwrap_or_default();
        awaited.iter().any(is_that_branch)
    }
}

fn real_parent(path: &Path) -> Option<PathBuf> {
    path.parent()?.canonicalize().ok()
}

/// Every worktree, the main checkout included.
pub fn read(repository: &Repository) -> Result<Vec<ListedWorktree>> {
    let mut worktrees = Vec::new();
    for record in repository.git.records(&["worktree", "list", "--porcelain", "-z"])? {
        if let Some(path) = record.strip_prefix(b"worktree ") {
            worktrees.push(ListedWorktree { path: to_path(path), ..ListedWorktree::default() });
            continue;
        }

        // Any other record describes the worktree that was named last.
        let Some(worktree) = worktrees.last_mut() else { continue };
        match to_text(&record).split_once(' ') {
            // A branch with no commit has an id of zeros.
            Some(("HEAD", id)) if id.contains(|digit| digit != '0') => {
                worktree.head = Some(CommitId(id.to_owned()));
            }
            Some(("branch", name)) => worktree.branch_ref = Some(name.to_owned()),
            Some(("locked", "initializing")) => worktree.is_half_made = true,
            _ => {}
        }
    }
    Ok(worktrees)
}

/// Makes a worktree on a new branch, which begins at the revision `start`.
pub fn add_on_new_branch(
    repository: &Repository,
    path: &Path,
    branch: &str,
    start: &str,
) -> Result<Worktree> {
    add_with_hooks(repository, &["--no-track", "--force", "-b", branch], path, start)
}

/// Makes a worktree that is on no branch.
pub fn add_detached(repository: &Repository, path: &Path, commit: &CommitId) -> Result<Worktree> {
    add_with_hooks(repository, &["--force", "--detach"], path, commit.as_str())
}

/// The one place where hooks run, since `post-checkout` is how a project sets up a new worktree.
fn add_with_hooks(repository: &Repository, options: &[&str], path: &Path, start: &str) -> Result<Worktree> {
    let path_text = path.to_string_lossy();
    let arguments = [&["worktree", "add", "--quiet"], options, &[&path_text, start]].concat();
    repository.git.with_hooks().run(&arguments)?;
    Ok(Worktree::at(repository, path))
}

/// Makes a removed worktree again at `commit`, without hooks and without its files. `branch_ref` is the
/// branch to put it on, which does not move.
pub fn add_again(
    repository: &Repository,
    path: &Path,
    commit: &CommitId,
    branch_ref: Option<&str>,
) -> Result<Worktree> {
    let path_text = path.to_string_lossy();
    repository.git.run(&[
        "worktree",
        "add",
        "--quiet",
        "--no-checkout",
        "--detach",
        &path_text,
        commit.as_str(),
    ])?;

    let worktree = Worktree::at(repository, path);
    if let Some(branch_ref) = branch_ref {
        worktree.git().run(&["symbolic-ref", "HEAD", branch_ref])?;
    }
    Ok(worktree)
}

/// Deletes a worktree with all that it holds, even if it is locked. Its folder may already be gone.
pub fn remove(repository: &Repository, path: &Path) -> Result<()> {
    // `git worktree prune` would also drop the user's own worktrees whose folders are absent.
    repository.git.run(&["worktree", "remove", "--force", "--force", &path.to_string_lossy()])
}
