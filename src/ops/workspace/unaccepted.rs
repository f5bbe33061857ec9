//! Finding work that a result would bring along, though the board has not accepted it.

use std::collections::HashSet;
use std::slice;

use crate::base::Result;
use crate::git::{CommitId, Repository, history};
use crate::store::tasks::{Attempt, Task};

/// The first attempt of any of `tasks` that merging `commit` into `tip` would bring, unless its task's `accepted`
/// result has grown out of it and is there too.
pub fn find_unaccepted<'a>(
    repository: &Repository,
    commit: &CommitId,
    tip: &CommitId,
    tasks: impl IntoIterator<Item = &'a Task>,
    accepted: impl Fn(&Task) -> Option<Attempt>,
) -> Result<Option<(&'a Task, Attempt)>> {
    let brought = history::beyond(repository, slice::from_ref(commit), slice::from_ref(tip))?;
    let brought: HashSet<CommitId> = brought.into_iter().collect();

    for task in tasks {
        for attempt in task.attempts() {
            let Some(first) = &attempt.first_commit else { continue };
            // An agent may have amended its last commit, and so have only the first.
            let Some(newest) = [&attempt.commit, first].into_iter().find(|commit| brought.contains(commit))
            else {
                continue;
            };
            let is_accepted = match accepted(task) {
                Some(result) => is_outgrown(repository, newest, &result, &brought, tip)?,
                None => false,
            };
            if !is_accepted {
                return Ok(Some((task, attempt)));
            }
        }
    }
    Ok(None)
}

/// Whether `result` has `commit`, and will be on the target too.
fn is_outgrown(
    repository: &Repository,
    commit: &CommitId,
    result: &Attempt,
    brought: &HashSet<CommitId>,
    tip: &CommitId,
) -> Result<bool> {
    if *commit == result.commit {
        return Ok(true);
    }
    if history::known(repository, slice::from_ref(&result.commit))?.is_empty() {
        return Ok(false);
    }
    let arrives =
        brought.contains(&result.commit) || history::is_ancestor(repository, &result.commit, tip.as_str())?;
    Ok(arrives && history::is_ancestor(repository, commit, result.commit.as_str())?)
}
