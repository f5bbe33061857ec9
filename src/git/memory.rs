//! Keeping git's memory from growing with the files that it handles.

use super::repository::Repository;
use super::worktree::Worktree;

/// Git streams a file that is larger than the first of these, where it would otherwise hold all of it.
const LIMITS: [&str; 5] = [
    "core.bigFileThreshold=8m",
    "core.packedGitWindowSize=16m",
    "core.packedGitLimit=64m",
    "pack.windowMemory=64m",
    "pack.threads=2",
];

/// The same repository, for work that may meet large files. Its diffs would take any of those for binary.
pub fn bounded(repository: &Repository) -> Repository {
    repository.through(repository.git.with_config(&LIMITS))
}

/// The same for a worktree.
pub fn bounded_worktree(worktree: &Worktree) -> Worktree {
    worktree.with_config(&LIMITS)
}
