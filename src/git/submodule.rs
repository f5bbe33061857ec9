//! Submodules of a worktree. Their clones lie in that worktree's own part of `.git`, under `modules`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command::{split_records, to_path};
use super::history;
use super::worktree::Worktree;
use crate::base::Result;

/// Whether `.gitmodules` names `path`, so that another checkout can fetch it.
pub fn is_declared(worktree: &Worktree, path: &Path) -> Result<bool> {
    let arguments = ["config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
    let printed = worktree.git().ask(&arguments, b"")?.unwrap_or_default();

    // A line break parts each key from its value.
    let mut values =
        split_records(&printed).filter_map(|entry| entry.splitn(2, |byte| *byte == b'\n').nth(1));
    Ok(values.any(|value| to_path(value) == path))
}

/// Whether the submodule at `path` is checked out, and has files or commits that no remote is known to
/// have. One that git cannot read may have them. This only ever decides what the user is told, or whether
/// a worktree is continued: nothing is deleted on its word.
pub fn may_hold_work(worktree: &Worktree, path: &Path) -> bool {
    let dir = worktree.dir().join(path);
    if !dir.join(".git").exists() {
        return false;
    }
    let submodule = Worktree::at(worktree.repository(), &dir);
    let is_clean = submodule.uncommitted_files().is_ok_and(|files| files.is_empty());
    !is_clean || history::has_unpushed_commits(submodule.repository()).unwrap_or(true)
}

/// The clone under `modules` that a `.git` file means by `link`, though the way to it may have changed.
pub fn find_clone(modules: &Path, link: &Path) -> Option<PathBuf> {
    let mut steps = link.components();
    while let Some(step) = steps.next() {
        let clone = modules.join(steps.as_path());
        if step.as_os_str().as_bytes() == b"modules" && clone.join("HEAD").is_file() {
            return Some(clone);
        }
    }
    None
}
