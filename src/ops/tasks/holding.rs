//! Claiming a task, and getting tasks back from holders that have gone.

use std::slice;

use serde::{Deserialize, Serialize};

use super::access::{caller, change_board};
use super::prerequisites::{Prerequisite, prerequisites_of};
use crate::base::{Actor, Error, Name, Result, TaskId};
use crate::ops::network::Operation;
use crate::ops::scope::TeamScope;
use crate::ops::{costs, liveness, members};
use crate::store::roster::Member;
use crate::store::tasks::verbs::{self, Abandoned};
use crate::store::tasks::{Counts, Hold, Task};

/// The board's part of a claim. Only a member may make one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TakeTask {
    /// Whether the caller has a worktree, and so needs to know what the task builds on.
    pub wants_code: bool,
}

/// A task that the caller holds.
#[derive(Serialize, Deserialize)]
pub struct Taken {
    pub task: Task,
    pub prerequisites: Vec<Prerequisite>,
}

/// What [`TakeTask`] gives.
#[derive(Serialize, Deserialize)]
pub enum Taking {
    Taken(Box<Taken>),
    /// A task is ready, but the budget is spent.
    OverBudget(Error),
    Nothing,
}

impl Operation for TakeTask {
    const NAME: &'static str = "task.take";
    type Output = Taking;

    fn apply(self, team: &TeamScope) -> Result<Taking> {
        let mut is_over_budget = false;
        let outcome = change_board(team, |board, roster| {
            members::require_calling_member(team, roster)?;
            let has_ended = |hold: &Hold| liveness::has_hold_ended(team, hold);
            let Some(task) = verbs::claim(board, &caller(team, roster)?, &has_ended)? else {
                return Ok(Taking::Nothing);
            };

            // A task that the caller holds already may be finished. For any other, failing undoes the claim.
            if task.is_newly_claimed
                && let Some(spent) = costs::spent_budget(team, roster)?
            {
                is_over_budget = true;
                return Err(spent.refusal());
            }

            let mut prerequisites = Vec::new();
            if self.wants_code {
                prerequisites = prerequisites_of(board.tasks(), slice::from_ref(&task.id));
            }
            Ok(Taking::Taken(Box::new(Taken { task, prerequisites })))
        });

        match outcome {
            Err(refusal) if is_over_budget => Ok(Taking::OverBudget(refusal)),
            outcome => outcome,
        }
    }
}

/// Gives back the caller's task, whose code it could not get. With no error, it has got the code after all.
#[derive(Serialize, Deserialize)]
pub struct WithholdTask {
    pub id: TaskId,
    pub error: Option<Error>,
}

impl Operation for WithholdTask {
    const NAME: &'static str = "task.withhold";
    type Output = ();

    fn apply(self, team: &TeamScope) -> Result<()> {
        change_board(team, |board, roster| {
            let caller = caller(team, roster)?;
            match self.error {
                Some(error) => verbs::withhold(board, &self.id, &caller, error),
                None => verbs::end_withholding(board, &self.id, &caller),
            }
        })
    }
}

/// Returns to the board whatever an agent that has ended was holding, and gives the ids. Another host may
/// say this only of its own agents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReleaseTasks {
    /// The agent.
    pub agent: Name,
    /// Set where it is a run of our own spawning that has ended. What the agent holds while run by hand then stays.
    #[serde(default)]
    pub only_spawned: bool,
}

impl Operation for ReleaseTasks {
    const NAME: &'static str = "task.release";
    type Output = Vec<TaskId>;

    fn apply(self, team: &TeamScope) -> Result<Vec<TaskId>> {
        members::require_own_agent(team, &team.roster()?, &self.agent)?;
        // It held them under its user's name too, if another user had a member of the same name then.
        let mut names = vec![Actor::from(&self.agent)];
        if let Some(user) = &team.identity().user {
            names.push(Actor::new(Member::inbox_of(user, &self.agent)));
        }
        release_where(team, |hold| {
            names.contains(&hold.holder) && !(self.only_spawned && hold.run.is_unsupervised())
        })
    }
}

/// On home, frees every task whose hold `has_ended`, and gives the ids in order.
pub fn release_where(team: &TeamScope, has_ended: impl Fn(&Hold) -> bool) -> Result<Vec<TaskId>> {
    let abandoned = change_board(team, |board, _| verbs::release_ended(board, &|hold| Ok(has_ended(hold))))?;
    let tasks = abandoned.into_iter().flat_map(|abandoned| abandoned.abandoned_tasks);
    let mut ids: Vec<_> = tasks.map(|task| task.id).collect();
    ids.sort();
    Ok(ids)
}

/// Releases the tasks of dead holders, and says how the board then stands.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ReviewTasks;

/// What [`ReviewTasks`] gives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// The number of tasks in each state.
    pub counts: Counts,
    /// What was taken from dead agents just now.
    pub abandoned: Vec<Abandoned>,
    /// One error for each task that cannot be read.
    pub damaged: Vec<Error>,
}

impl Operation for ReviewTasks {
    const NAME: &'static str = "task.review";
    type Output = Review;

    fn apply(self, team: &TeamScope) -> Result<Review> {
        change_board(team, |board, _| {
            let abandoned = verbs::release_ended(board, &|hold| liveness::has_hold_ended(team, hold))?;
            let damaged = board.damaged();
            Ok(Review { counts: Counts::of(board.tasks(), damaged.len()), abandoned, damaged })
        })
    }
}
