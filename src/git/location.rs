//! Finding the repository that a folder lies in.

use std::path::{Path, PathBuf};

use super::ids::CommitId;
use super::repository::Repository;
use super::trust;
use super::worktree::Worktree;
use crate::base::{Environment, Error, Result};

/// A repository that worktrees can be made in, as the caller has it checked out.
#[derive(Clone, Debug)]
pub struct Location {
    /// The main checkout, which outlives any worktree.
    pub(crate) root: PathBuf,
    /// The top of the caller's own checkout, which may be a linked worktree.
    pub(crate) checkout: PathBuf,
    /// The way from that top to the caller's folder.
    pub(crate) subfolder: PathBuf,
    pub(crate) common_dir: PathBuf,
    /// `None` if `HEAD` is detached.
    pub(crate) branch: Option<String>,
    pub(crate) commit: CommitId,
}

impl Location {
    /// Asks git about `dir`, which [is in a repository](is_in_repository) and is the user's own.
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
            subfolder: way_down(Path::new(checkout), dir),
            common_dir: common_dir.into(),
            branch: head_ref.strip_prefix("refs/heads/").map(str::to_owned),
            commit: CommitId(commit.to_owned()),
        })
    }

    /// The same for `dir` in a linked worktree that someone else can write. No git runs in `dir` itself, which
    /// may lie in a repository of their making.
    pub(crate) fn in_worktree(worktree: &Worktree, dir: &Path) -> Result<Self> {
        let Some(commit) = worktree.head()? else {
            return Err(Error::refused(format!(
                "{} is on a branch with no commit",
                worktree.dir().display()
            ))
            .hint("commit there first"));
        };
        let branch_ref = worktree.branch_ref()?;
        Ok(Self {
            root: worktree.repository().root().to_owned(),
            checkout: worktree.dir().to_owned(),
            subfolder: way_down(worktree.dir(), dir),
            common_dir: worktree.repository().common_dir()?,
            branch: branch_ref.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)),
            commit,
        })
    }

    /// The top of its main checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }
}

/// Empty unless `dir` is below `top`.
fn way_down(top: &Path, dir: &Path) -> PathBuf {
    let (Ok(top), Ok(dir)) = (top.canonicalize(), dir.canonicalize()) else { return PathBuf::new() };
    dir.strip_prefix(top).map(Path::to_owned).unwrap_or_default()
}

/// The record that `dir` claims among those of `repository`. `None` if it claims none of them.
pub fn record_claimed_by(repository: &Repository, dir: &Path) -> Option<PathBuf> {
    trust::record_named_by(dir, &repository.common_dir().ok()?)
}

/// Looks only at files, so it works where git is not installed.
pub fn is_in_repository(dir: &Path) -> bool {
    dir.ancestors().any(|dir| dir.join(".git").is_file() || dir.join(".git/HEAD").exists())
}

/// The main checkout that the linked worktree `dir` belongs to. `None` if `dir` is no such
/// worktree, or git cannot read it. Its `.git` file is believed, so no agent may have worked there.
pub fn root_of_linked_worktree(environment: &Environment, dir: &Path) -> Option<PathBuf> {
    if !dir.join(".git").is_file() {
        return None;
    }
    let location = Location::of(environment, dir).ok()?;
    Some(location.root)
}
