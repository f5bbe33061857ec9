//! The board's verbs, and who may use each.
//!
//! Every change of a task's status or holder is made here, whichever front end or host asks for it.
//!
//! ```text
//! blocked ◄─► pending ─claim─► in progress ─complete─► completed
//!                ▲                  │                      │
//!                └───── release ────┴─────── reopen ───────┘
//! ```

use std::collections::BTreeMap;
use std::mem;

use serde::{Deserialize, Serialize};

use super::task::{COMPLETED_BY, DURATION_SECONDS};
use super::{Board, Status, Task, dependencies};
use crate::base::{Actor, Error, Remedy, Result, TaskId, text, time};

/// Says whether a holder is known to have ended. One that was started by hand never is.
pub type IsDead<'a> = &'a dyn Fn(&Actor) -> Result<bool>;

/// Who asks for a change.
pub struct Caller {
    /// What it holds tasks as.
    pub actor: Actor,
    /// Its member's name, which is what tasks are given to. That differs from `actor` only where two
    /// users' members share a name.
    pub member_name: Actor,
    pub is_leader: bool,
    /// False for a caller that did not say who it is.
    pub is_named: bool,
}

/// The tasks that a dead agent held.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Abandoned {
    /// The agent.
    pub agent: Actor,
    /// Its tasks, as they are now.
    pub abandoned_tasks: Vec<Task>,
}

/// Gives the caller the task that it holds, or else starts the most urgent ready one that is its own or
/// nobody's. Among equals, that is its own, and then the oldest.
pub fn claim(board: &mut Board, caller: &Caller, is_dead: IsDead) -> Result<Option<Task>> {
    // The caller is plainly alive, whatever its last run did.
    release_dead_holders(board, &|holder| Ok(*holder != caller.actor && is_dead(holder)?))?;

    let is_held = |task: &Task| task.status == Status::InProgress && task.is_held_by(&caller.actor);
    let is_ready = |task: &Task| task.is_ready_for(&caller.member_name) || task.is_ready_for(&caller.actor);
    let candidates = board.tasks().filter(|task| is_held(task) || is_ready(task));
    let best = candidates
        .min_by_key(|task| (!is_held(task), task.priority, task.owner.is_none(), &task.created_at, &task.id));
    let Some(best) = best else { return Ok(None) };
    let id = best.id.clone();
    let is_newly_claimed = !is_held(best);

    if is_newly_claimed {
        let now = board.now().to_owned();
        let task = board.edit(&id)?;
        start(task, caller, now);
        if task.owner.is_none() {
            task.owner = Some(caller.actor.clone());
            task.owner_by_claim = true;
        }
    }

    let mut blockers = board.tasks().filter(|task| task.blocks.contains(&id));
    let builds_on_others = blockers.any(|blocker| blocker.worker().as_ref() != Some(&caller.actor));
    drop(blockers);
    Ok(Some(Task { is_newly_claimed, builds_on_others, ..board.get(&id)?.clone() }))
}

/// Refuses a change of status that the task's dependencies, or another's hold, stand in the way of.
/// Forcing a change means leaving this out.
pub fn permit_status(
    board: &mut Board,
    id: &TaskId,
    status: Status,
    caller: &Caller,
    is_dead: IsDead,
) -> Result<()> {
    let task = board.get(id)?;
    if task.status == Status::Completed && status == Status::InProgress {
        return Err(Error::refused(format!("task {id} is already completed")).remedy(Remedy::ReopenOrForce));
    }

    let advances = matches!(status, Status::InProgress | Status::Completed) && status != task.status;
    if advances && !task.blocked_by.is_empty() {
        return Err(waits_for_others(task).remedy(Remedy::CompleteOrForce));
    }
    if advances && task.status == Status::Blocked {
        return Err(Error::refused(format!("task {id} is marked as blocked")).remedy(Remedy::UnblockOrForce));
    }

    // The leader may end another's hold, but not take the task for itself.
    if caller.is_leader && status != Status::InProgress {
        return Ok(());
    }
    require_hold(task, caller, is_dead)
}

/// Starts, completes, releases, reopens or blocks a task.
pub fn set_status(board: &mut Board, id: &TaskId, status: Status, caller: &Caller) -> Result<()> {
    let task = board.get(id)?;
    let was = task.status;
    // Not even force makes it pending: the next look at it would block it again.
    if was == Status::Blocked && status == Status::Pending && !task.blocked_by.is_empty() {
        return Err(waits_for_others(task).remedy(Remedy::CompleteOrUnlink));
    }

    let now = board.now().to_owned();
    let task = board.edit(id)?;
    match status {
        Status::InProgress => start(task, caller, now),
        Status::Completed if was != Status::Completed => complete(task, caller),
        _ => {
            end_hold(task);
            task.status = status;
        }
    }

    match (was, status) {
        (Status::Completed, Status::Completed) => Ok(()),
        (_, Status::Completed) => dependencies::free_dependents(board),
        (Status::Completed, _) => dependencies::block_dependents(board, id),
        _ => Ok(()),
    }
}

/// Refuses to let the caller delete a task that another holds. Forcing means leaving this out.
pub fn permit_delete(board: &mut Board, id: &TaskId, caller: &Caller, is_dead: IsDead) -> Result<()> {
    let task = board.get(id)?;
    if caller.is_leader { Ok(()) } else { require_hold(task, caller, is_dead) }
}

/// Deletes a task, damaged or not, and frees those that waited for it.
pub fn delete(board: &mut Board, id: &TaskId) -> Result<()> {
    board.remove(id);
    board.load_all()?;
    for blocker in board.ids_where(|task| task.blocks.contains(id)) {
        board.edit(&blocker)?.blocks.retain(|dependent| dependent != id);
    }
    Ok(())
}

/// Returns to the board every task whose holder `is_dead`. It asks once about each holder.
pub fn release_dead_holders(board: &mut Board, is_dead: IsDead) -> Result<Vec<Abandoned>> {
    board.load_all()?;
    let mut by_holder = BTreeMap::<Actor, Vec<TaskId>>::new();
    for id in board.ids_where(|task| task.holder.is_some()) {
        if let Some(holder) = board.get(&id)?.holder.clone() {
            by_holder.entry(holder).or_default().push(id);
        }
    }

    let mut abandoned = Vec::new();
    for (holder, ids) in by_holder {
        if !is_dead(&holder)? {
            continue;
        }
        let mut abandoned_tasks = Vec::new();
        for id in ids {
            abandon(board.edit(&id)?);
            abandoned_tasks.push(board.get(&id)?.clone());
        }
        abandoned.push(Abandoned { agent: holder, abandoned_tasks });
    }
    Ok(abandoned)
}

/// Makes the tasks of a snapshot the only ones, and frees those whose holder `is_dead` by now. This is
/// written at once, and needs no commit.
pub fn restore(board: &mut Board, mut tasks: Vec<Task>, is_dead: IsDead) -> Result<()> {
    // They are freed before they are written, so that no crash leaves one with a holder that has gone.
    for task in &mut tasks {
        if let Some(holder) = &task.holder
            && is_dead(holder)?
        {
            abandon(task);
        }
    }
    board.replace_all(&tasks)
}

/// Refuses a caller who is not the holder, unless that is dead.
fn require_hold(task: &Task, caller: &Caller, is_dead: IsDead) -> Result<()> {
    let Some(holder) = &task.holder else { return Ok(()) };
    if *holder == caller.actor || is_dead(holder)? {
        return Ok(());
    }
    let remedy =
        if caller.is_named { Remedy::AskHolder(holder.clone()) } else { Remedy::ActAsHolder(holder.clone()) };
    Err(Error::refused(format!("task {} is held by '{holder}'", task.id)).remedy(remedy))
}

fn waits_for_others(task: &Task) -> Error {
    Error::refused(format!("task {} waits for {}", task.id, text::brief_list(&task.blocked_by, ", ")))
}

fn start(task: &mut Task, caller: &Caller, now: String) {
    task.status = Status::InProgress;
    if task.is_held_by(&caller.actor) {
        return;
    }
    end_hold(task);
    if task.started_at.is_empty() {
        task.started_at.clone_from(&now);
    }
    task.holder = Some(caller.actor.clone());
    task.held_since = now;
}

fn complete(task: &mut Task, caller: &Caller) {
    let worker = task.holder.as_ref().or(task.owner.as_ref()).unwrap_or(&caller.actor);
    task.metadata.insert(COMPLETED_BY.into(), worker.as_str().into());
    if let Some(took) = time::since(&task.started_at) {
        let seconds = (took.as_secs_f64() * 100.0).round() / 100.0;
        task.metadata.insert(DURATION_SECONDS.into(), seconds.into());
    }

    // A completed task keeps its owner, even one that only claimed it.
    if task.owner.is_none() {
        task.owner.clone_from(&task.holder);
    }
    task.owner_by_claim = false;
    end_hold(task);
    task.status = Status::Completed;
}

/// Frees the task of a holder that has gone.
fn abandon(task: &mut Task) {
    // A dead owner would keep the task from everyone else, so it stops being the owner too.
    if task.owner == task.holder {
        task.owner = None;
    }
    end_hold(task);
    if task.status == Status::InProgress {
        task.status = if task.blocked_by.is_empty() { Status::Pending } else { Status::Blocked };
    }
}

fn end_hold(task: &mut Task) {
    if mem::take(&mut task.owner_by_claim) {
        task.owner = None;
    }
    task.holder = None;
    task.held_since.clear();
}
