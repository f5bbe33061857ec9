//! Naming some of a repository's commits to another host, so that it can find one that it has too.

use crate::base::Result;
use crate::git::{CommitId, Repository, history};

const RECENT: usize = 256;
const SPREAD: usize = 2000;

/// Asks with the newest commits of `repository`. If `ask` finds none that is shared, asks once more, with
/// commits from all of its history.
pub fn of_repository<T>(
    repository: &Repository,
    ask: impl FnMut(Vec<CommitId>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    ask_twice(|limit| history::recent_commits(repository, "refs/clawteam", limit), ask)
}

/// The same, with only `tip` and its ancestors.
pub fn of_commit<T>(
    repository: &Repository,
    tip: &CommitId,
    ask: impl FnMut(Vec<CommitId>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    ask_twice(|limit| history::recent_ancestors(repository, tip, limit), ask)
}

fn ask_twice<T>(
    newest: impl Fn(usize) -> Result<Vec<CommitId>>,
    mut ask: impl FnMut(Vec<CommitId>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let recent = newest(RECENT)?;
    let has_more = recent.len() == RECENT;
    let answer = ask(recent)?;
    if answer.is_some() || !has_more {
        return Ok(answer);
    }

    // From the oldest on, since every full clone has that one.
    let all = newest(usize::MAX)?;
    let step = all.len().div_ceil(SPREAD).max(1);
    ask(all.into_iter().rev().step_by(step).collect())
}
