//! Finding work that a result would bring along, though the board has not accepted it.
//!
//! An agent keeps one branch, so its result holds all that it did before: work on a task that it gave back, say, or
//! a version that was sent back. Such work is known by its commits, or, after a rebase or an amend, by its files. It
//! stands in nobody's way once it has been reverted, or once its task's result has grown out of it.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::slice;

use crate::base::{Name, Result, TaskId, text};
use crate::git::fork::Fork;
use crate::git::{CommitId, Repository, Signing, diff, history, merge};
use crate::ops::network;
use crate::ops::scope::TeamScope;
use crate::ops::tasks::ListDiscarded;
use crate::store::discarded::Discarded;
use crate::store::tasks::{Attempt, AttemptState, Task};

/// Work that is not its task's accepted result.
pub struct Unaccepted {
    pub task: TaskId,
    pub attempt: Attempt,
    /// The result that the task has instead, if it has one.
    accepted: Option<Attempt>,
    /// Whether the board no longer has it.
    pub is_discarded: bool,
}

/// A commit that is about to be merged.
pub struct Arriving<'a> {
    pub repository: &'a Repository,
    pub commit: &'a CommitId,
    /// Of the target.
    pub tip: &'a CommitId,
    /// Whose result it is, and for which task. `None` for the landed branch.
    pub author: Option<(&'a Name, &'a TaskId)>,
}

/// All such work of `tasks`, where `accepted` gives a task's result if that may be merged, and of tasks that are gone.
pub fn list_unaccepted(
    team: &TeamScope,
    tasks: &[Task],
    accepted: impl Fn(&Task) -> Option<Attempt>,
) -> Result<Vec<Unaccepted>> {
    let mut unaccepted = Vec::new();
    let mut on_board = HashSet::new();
    for task in tasks {
        let result = accepted(task);
        for attempt in task.attempts() {
            on_board.insert(attempt.id.clone());
            if attempt.first_commit.is_some() && Some(&attempt) != result.as_ref() {
                unaccepted.push(Unaccepted {
                    task: task.id.clone(),
                    attempt,
                    accepted: result.clone(),
                    is_discarded: false,
                });
            }
        }
    }

    for Discarded { task, attempt } in network::run(team, ListDiscarded)? {
        if !on_board.contains(&attempt.id) {
            unaccepted.push(Unaccepted { task, attempt, accepted: None, is_discarded: true });
        }
    }
    Ok(unaccepted)
}

/// The first of `unaccepted` that the merge would bring.
pub fn find_unaccepted<'u>(
    arriving: &Arriving,
    unaccepted: &'u [Unaccepted],
) -> Result<Option<&'u Unaccepted>> {
    if unaccepted.is_empty() {
        return Ok(None);
    }
    let brought = history::beyond(
        arriving.repository,
        slice::from_ref(arriving.commit),
        slice::from_ref(arriving.tip),
    )?;
    let look = Look { arriving, brought: brought.into_iter().collect(), merged: OnceCell::new() };

    for one in unaccepted {
        if look.brings(one)? {
            return Ok(Some(one));
        }
    }
    Ok(None)
}

impl Unaccepted {
    /// Why a result that holds it has to wait, as the rest of a sentence that starts with "it".
    pub fn describe(&self) -> String {
        let Self { task, attempt: Attempt { agent, state, .. }, .. } = self;
        let way_out = "reopen it and have that reverted";
        match (&self.accepted, state) {
            _ if self.is_discarded => {
                format!("would bring along work on task {task} that was deleted or undone; {way_out}")
            }
            (Some(_), AttemptState::Left) => {
                format!("would bring along work on task {task} that '{agent}' abandoned; {way_out}")
            }
            (Some(_), _) => format!(
                "would bring along an earlier version of task {task}; merge that task, or else reopen this one to \
                 bring it up to date"
            ),
            (None, AttemptState::Left) => {
                format!("would bring along the work of '{agent}' on task {task}, which is unfinished")
            }
            (None, AttemptState::HandedIn) => format!("would bring along task {task}, which has yet to land"),
            (None, AttemptState::Returned) => format!("would bring along task {task}, which was reopened"),
        }
    }
}

/// A merge that only this scratch repository has.
struct Trial {
    repository: Repository,
    commit: CommitId,
}

struct Look<'a> {
    arriving: &'a Arriving<'a>,
    /// The commits that the target lacks.
    brought: HashSet<CommitId>,
    /// The merge's files, which are worked out only if they are needed.
    merged: OnceCell<Trial>,
}

impl Look<'_> {
    fn brings(&self, one: &Unaccepted) -> Result<bool> {
        let Unaccepted { task, attempt, accepted, .. } = one;
        // An agent may have amended its last commit, and so have only the first.
        let ends = [Some(&attempt.commit), attempt.first_commit.as_ref()];
        let newest_brought = ends.into_iter().flatten().find(|commit| self.brought.contains(commit));
        let may_be_copied = self
            .arriving
            .author
            .is_some_and(|(agent, own_task)| text::same_word(agent, &attempt.agent) && own_task != task);
        if newest_brought.is_none() && !may_be_copied {
            return Ok(false);
        }

        let accepted = match accepted {
            Some(result) if self.has(&result.commit)? => Some(&result.commit),
            _ => None,
        };
        if let (Some(commit), Some(result)) = (newest_brought, accepted)
            && self.is_outgrown(commit, attempt.state, result)?
        {
            return Ok(false);
        }
        if !self.has(&attempt.commit)? {
            return Ok(newest_brought.is_some());
        }

        // Of the files that it changed, those that the merge would change, and not to what was accepted.
        let mut files = &self.own_files(attempt)? & &self.differing_from(self.arriving.tip)?;
        if let Some(result) = accepted.filter(|_| newest_brought.is_none()) {
            files = &files & &self.differing_from(result)?;
        }
        if newest_brought.is_none() && !files.is_empty() {
            files = &files - &self.differing_from(&attempt.commit)?;
        }
        Ok(!files.is_empty())
    }

    /// Whether `result` takes the place of `commit`, which is an earlier attempt's.
    fn is_outgrown(&self, commit: &CommitId, state: AttemptState, result: &CommitId) -> Result<bool> {
        let Arriving { repository, commit: arriving, tip, .. } = self.arriving;
        let has_merged_both = history::is_ancestor(repository, result, arriving.as_str())?;
        if has_merged_both && state == AttemptState::Returned {
            return Ok(true);
        }
        let arrives = has_merged_both || history::is_ancestor(repository, result, tip.as_str())?;
        Ok(arrives && history::is_ancestor(repository, commit, result.as_str())?)
    }

    fn has(&self, commit: &CommitId) -> Result<bool> {
        Ok(!history::known(self.arriving.repository, slice::from_ref(commit))?.is_empty())
    }

    fn own_files(&self, attempt: &Attempt) -> Result<BTreeSet<PathBuf>> {
        let fork = Fork::of_commits(self.arriving.repository, &attempt.commit, &attempt.builds_on)?;
        paths_between(&fork.repository, &fork.commit, &attempt.commit)
    }

    /// The files that are not, after the merge, as `commit` has them.
    fn differing_from(&self, commit: &CommitId) -> Result<BTreeSet<PathBuf>> {
        let merged = match self.merged.get() {
            Some(merged) => merged,
            None => {
                let Arriving { repository, commit, tip, .. } = self.arriving;
                let scratch = repository.scratch()?;
                let tree = merge::trial(&scratch, tip, commit)?.tree;
                let commit = scratch.commit(&tree, &[], "Trial", Signing::Unsigned)?;
                self.merged.get_or_init(|| Trial { repository: scratch, commit })
            }
        };
        paths_between(&merged.repository, commit, &merged.commit)
    }
}

fn paths_between(repository: &Repository, from: &CommitId, to: &CommitId) -> Result<BTreeSet<PathBuf>> {
    Ok(diff::between_commits(repository, from, to)?.into_iter().map(|change| change.path).collect())
}
