//! Submodules of a worktree. Their history lies in that worktree's own part of `.git`, and is deleted with it.

use std::fs;
use std::path::Path;

use super::repository::Repository;
use super::worktree::Worktree;
use super::{capture, history};
use crate::base::Result;

/// Whether `dir` is a submodule that is checked out, and not a repository with a `.git` folder of its own.
pub fn is_submodule(dir: &Path) -> bool {
    fs::read_to_string(dir.join(".git")).is_ok_and(|link| link.contains("/modules/"))
}

/// Whether the submodule at `dir`, or one inside it, has files or commits that are on no remote.
pub fn has_unpushed_work(repository: &Repository, dir: &Path) -> Result<bool> {
    let submodule = Worktree::at(repository, dir);
    if !submodule.uncommitted_files()?.is_empty() || history::has_unpushed_commits(submodule.repository())? {
        return Ok(true);
    }

    for path in capture::take(&submodule)?.inner_repositories {
        let inner = dir.join(path);
        if is_submodule(&inner) && has_unpushed_work(repository, &inner)? {
            return Ok(true);
        }
    }
    Ok(false)
}
