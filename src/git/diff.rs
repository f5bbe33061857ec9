//! Which files differ, and by how many lines. A renamed file counts as one deleted and one added.

use std::path::PathBuf;

use super::command::{Git, to_text};
use super::ids::CommitId;
use super::repository::Repository;
use super::worktree::Worktree;
use crate::base::Result;

/// How one file has changed. A binary file counts no lines.
#[derive(Debug, PartialEq, Eq)]
pub struct FileChange {
    pub file: String,
    pub insertions: usize,
    pub deletions: usize,
}

/// The files that differ between two commits.
pub fn changed_files(repository: &Repository, from: &CommitId, to: &CommitId) -> Result<Vec<PathBuf>> {
    repository.git.paths(&["diff-tree", "-r", "-z", "--name-only", from.as_str(), to.as_str(), "--"])
}

/// What the revision `tip` has changed since it forked from the revision `base`.
pub fn committed_since_fork(repository: &Repository, base: &str, tip: &str) -> Result<Vec<FileChange>> {
    read_numstat(&repository.git, &["diff-tree", "-r", "--numstat", "-z", "--merge-base", base, tip, "--"])
}

/// How the tracked files on disk have changed since `HEAD` forked from the revision `base`.
pub fn on_disk_since_fork(worktree: &Worktree, base: &str) -> Result<Vec<FileChange>> {
    read_numstat(worktree.git(), &["diff-index", "--numstat", "-z", "--merge-base", base, "--"])
}

fn read_numstat(git: &Git, arguments: &[&str]) -> Result<Vec<FileChange>> {
    let mut changes = Vec::new();
    for record in git.records(arguments)? {
        let record = to_text(&record);
        let fields: Vec<&str> = record.splitn(3, '\t').collect();
        if let [insertions, deletions, file] = fields[..] {
            // A binary file has `-` for both numbers.
            changes.push(FileChange {
                file: file.to_owned(),
                insertions: insertions.parse().unwrap_or(0),
                deletions: deletions.parse().unwrap_or(0),
            });
        }
    }
    Ok(changes)
}
