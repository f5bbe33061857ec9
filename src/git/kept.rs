//! Clearing a folder of refs that are there only to keep their commits.

use std::collections::HashSet;

use super::command::to_text;
use super::ids::{self, CommitId};
use super::refs::{self, Deletion};
use super::repository::Repository;
use crate::base::Result;

/// Deletes the refs under `folder` whose commit a branch holds, and gives how many stay. The branches under
/// `passing_branches` do not count.
pub fn delete_merged(repository: &Repository, folder: &str, passing_branches: &str) -> Result<usize> {
    let format = "--format=%(objectname) %(refname)";
    let listed = repository.git.text(&["for-each-ref", format, &format!("{folder}/")])?;
    let mut kept = Vec::new();
    for (commit, name) in listed.lines().filter_map(|line| line.split_once(' ')) {
        kept.push(Deletion { name: name.to_owned(), expected: Some(CommitId(commit.to_owned())) });
    }
    if kept.is_empty() {
        return Ok(0);
    }

    let commits = ids::as_lines("", kept.iter().flat_map(|one| &one.expected));
    let exclusion = format!("--exclude={passing_branches}/*");
    let arguments = ["rev-list", "--stdin", "--not", &exclusion, "--branches"];
    let printed = to_text(&repository.git.feed(&arguments, commits.as_bytes())?);
    let unmerged: HashSet<&str> = printed.lines().collect();

    let (staying, merged): (Vec<_>, Vec<_>) = kept
        .into_iter()
        .partition(|one| one.expected.iter().any(|commit| unmerged.contains(commit.as_str())));
    refs::delete_together(repository, &merged)?;
    Ok(staying.len())
}
