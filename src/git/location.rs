//! Finding the repository that a folder lies in.

use std::path::{Path, PathBuf};

use super::ids::CommitId;
use super::repository::Repository;
use crate::base::{Environment, Error, Result};

/// A repository that worktrees can be made in, as the caller has it checked out.
#[derive(Clone, Debug)]
pub struct Location {
    /// The main checkout, which outlives any worktree.
    pub(crate) root: PathBuf,
    /// The top of the caller's own checkout, which may be a linked worktree.
    pub(crate) checkout: PathBuf,
    pub(crate) common_dir: PathBuf,
    /// `None` if `HEAD` is detached.
    pub(crate) branch: Option<String>,
    pub(crate) commit: CommitId,
}

impl Location {
    /// Asks git about `dir`, which [is in a repository](is_in_repository).
    pub(crate) fn of(environment: &Environment, dir: &Path) -> Result<Self> {
        let repository = Repository::at(environment, dir);
        let answer = repository.git.text(&[
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "HEAD",
            "--symbolic-full-name",
            "HEAD",
            "--",
        ]);
        if answer.is_err() && repository.resolve("HEAD")?.is_none() {
            return Err(Error::refused(format!("the repository at {} has no commit yet", dir.display()))
                .hint("make one with `git commit --allow-empty -m Start`"));
        }

        let answer = answer?;
        let lines: Vec<&str> = answer.lines().collect();
        let [checkout, git_dir, common_dir, commit, head_ref, "--"] = lines[..] else {
            return Err(Error::invalid(format!("the path {dir:?} holds a line break")).hint("rename it"));
        };

        let is_main_checkout = git_dir == common_dir;
        let root = if is_main_checkout { checkout } else { common_dir.trim_end_matches("/.git") };
        Ok(Self {
            root: root.into(),
            checkout: checkout.into(),
            common_dir: common_dir.into(),
            branch: head_ref.strip_prefix("refs/heads/").map(str::to_owned),
            commit: CommitId(commit.to_owned()),
        })
    }

    /// The top of its main checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }
}

/// Looks only at files, so it works where git is not installed.
pub fn is_in_repository(dir: &Path) -> bool {
    dir.ancestors().any(|dir| dir.join(".git").is_file() || dir.join(".git/HEAD").exists())
}

/// The main checkout that the linked worktree `dir` belongs to. `None` if `dir` is no such
/// worktree, or git cannot read it.
pub fn root_of_linked_worktree(environment: &Environment, dir: &Path) -> Option<PathBuf> {
    if !dir.join(".git").is_file() {
        return None;
    }
    let location = Location::of(environment, dir).ok()?;
    Some(location.root)
}
