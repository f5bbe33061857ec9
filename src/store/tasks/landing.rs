//! The verbs for a task that has been handed in, in a team whose results must land before they count.
//!
//! ```text
//! held ─hand in─► waiting ─land─► completed
//!  ▲                │   └─► in review ─approve─► approved ─land─► completed
//!  └─ pending ◄─ fail, or reopen ─► blocked, after the third failure
//! ```
//!
//! To the rest of the board, and to other programs, such a task is in progress and has no holder.

use serde::{Deserialize, Serialize};

use super::notes::RETURNED;
use super::verbs::{self, Caller};
use super::{Attempt, AttemptState, Board, Returned, Status, Task, dependencies, hold};
use crate::base::{Actor, Error, Result, TaskId};

const STAGE: &str = "landing";
const LANDED: &str = "landed";
const FAILURES: &str = "failures";
const SET_ASIDE: &str = "set_aside";
const MOST_FAILURES: u32 = 3;

/// How far a task that has been handed in has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LandingStage {
    /// It is yet to be merged and checked.
    Waiting,
    /// It has passed, and waits for a person.
    InReview,
    /// A person has approved it.
    Approved,
}

impl Task {
    /// `None` unless it has been handed in, and has yet to land.
    pub fn landing_stage(&self) -> Option<LandingStage> {
        if self.status != Status::InProgress || self.holder.is_some() {
            return None;
        }
        self.note(STAGE)
    }

    /// The work that waits to land.
    pub fn handed_in(&self) -> Option<Attempt> {
        self.landing_stage()?;
        self.attempts().into_iter().rfind(|attempt| attempt.state == AttemptState::HandedIn)
    }

    /// Whether it was the lander that completed it, so that it fits with all else that has landed.
    pub fn has_landed(&self) -> bool {
        self.status == Status::Completed && self.note(LANDED) == Some(true)
    }

    /// How often it has failed to land, since a person last saw to it.
    pub fn failures(&self) -> u32 {
        self.note(FAILURES).unwrap_or(0)
    }

    /// Why it has been left for a person, if it has.
    pub fn set_aside(&self) -> Option<String> {
        self.note(SET_ASIDE).filter(|_| self.status == Status::Blocked)
    }

    /// Call this before its status is set by hand.
    pub(super) fn leave_landing(&mut self) {
        if self.has_landed() {
            self.metadata.shift_remove(LANDED);
        }
        if self.landing_stage().is_some() {
            self.withdraw_result();
            self.metadata.shift_remove(STAGE);
        }
        if self.set_aside().is_some() {
            self.metadata.shift_remove(SET_ASIDE);
            self.metadata.shift_remove(FAILURES);
        }
    }
}

/// Ends the hold, and leaves the task for the lander. The caller then records its result.
pub fn hand_in(task: &mut Task, caller: &Caller) {
    let author = verbs::author(task, caller);
    task.leave_landing();
    hold::end(task);
    task.forget_why_it_came_back();
    task.owner = Some(author);
    task.status = Status::InProgress;
    task.set_note(STAGE, &LandingStage::Waiting);
}

pub fn await_review(task: &mut Task) {
    task.set_note(STAGE, &LandingStage::InReview);
}

pub fn approve(task: &mut Task, caller: &Caller) -> Result<()> {
    let id = &task.id;
    match task.landing_stage() {
        _ if task.handed_in().is_some_and(|result| Actor::from(&result.agent) == caller.actor) => {
            Err(Error::refused(format!("task {id} is your own work")).hint("leave it to the user to approve"))
        }
        Some(LandingStage::InReview | LandingStage::Approved) => {
            task.set_note(STAGE, &LandingStage::Approved);
            Ok(())
        }
        Some(LandingStage::Waiting) => {
            Err(Error::refused(format!("task {id} has yet to pass the check")).hint("try again when it has"))
        }
        None => Err(Error::refused(format!("task {id} is {}, and waits for no review", task.status))),
    }
}

/// Completes a task whose result has landed, and frees those that waited for it.
pub fn land(board: &mut Board, id: &TaskId, result: &Attempt) -> Result<()> {
    let task = board.edit(id)?;
    task.metadata.shift_remove(STAGE);
    task.set_note(LANDED, &true);
    verbs::complete(task, Actor::from(&result.agent));
    task.owner.get_or_insert_with(|| Actor::from(&result.agent));
    dependencies::free_dependents(board)
}

/// Returns a task whose result cannot land to its owner, or sets it aside if that has happened too often.
pub fn fail(task: &mut Task, returned: &Returned) {
    task.leave_landing();
    task.set_note(RETURNED, returned);
    let failures = task.failures() + 1;
    task.set_note(FAILURES, &failures);

    verbs::release(task);
    if failures >= MOST_FAILURES {
        set_aside(
            task,
            &format!("It failed to land {failures} times ({}). {}", returned.reason, returned.text),
        );
    }
}

/// Keeps a task from every agent, until a person makes it pending again.
pub fn set_aside(task: &mut Task, why: &str) {
    hold::end(task);
    task.status = Status::Blocked;
    task.set_note(SET_ASIDE, &why);
}
