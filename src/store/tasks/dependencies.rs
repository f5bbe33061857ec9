//! Making one task wait for another.
//!
//! A dependency is written at both ends. The blocker's `blocks` keeps it for good, and the dependent's
//! `blocked_by` has it only while the blocker is unfinished.

use std::collections::BTreeSet;

use super::{Board, Graph, Status, Task};
use crate::base::{Error, Result, TaskId, text};

/// `dependent` waits for `blocker`.
pub struct Dependency {
    pub blocker: TaskId,
    pub dependent: TaskId,
}

/// Adds these dependencies. The caller then calls [`refuse_cycles`].
pub fn link(board: &mut Board, dependencies: &[Dependency]) -> Result<()> {
    let mut touched = BTreeSet::new();
    for Dependency { blocker, dependent } in dependencies {
        if blocker == dependent {
            let subject = text::one_line(&board.get(blocker)?.subject, 70);
            return Err(Error::invalid(format!("task '{subject}' cannot depend on itself")));
        }
        let task = board.edit(blocker)?;
        task.blocks.push(dependent.clone());
        if task.status != Status::Completed {
            board.edit(dependent)?.blocked_by.push(blocker.clone());
        }
        touched.extend([blocker, dependent]);
    }

    // Repeats go once for each task, so that a plan with a task of many dependents takes linear time.
    for id in touched {
        board.settle(id)?;
        let task = board.edit(id)?;
        drop_repeats(&mut task.blocks);
        drop_repeats(&mut task.blocked_by);
    }
    Ok(())
}

fn drop_repeats(ids: &mut Vec<TaskId>) {
    let mut seen = BTreeSet::new();
    ids.retain(|id| seen.insert(id.clone()));
}

/// Removes a dependency, if it is there. It works even if the blocker is damaged.
pub fn unlink(board: &mut Board, blocker: &TaskId, dependent: &TaskId) -> Result<()> {
    if board.get(blocker).is_ok_and(|task| task.blocks.contains(dependent)) {
        board.edit(blocker)?.blocks.retain(|id| id != dependent);
    }
    if board.get(dependent)?.blocked_by.contains(blocker) {
        let task = board.edit(dependent)?;
        task.blocked_by.retain(|id| id != blocker);
        if task.status == Status::Blocked && task.blocked_by.is_empty() {
            task.status = Status::Pending;
        }
    }
    Ok(())
}

/// Refuses a cycle that any of `touched` waits for. `label` names a task in the message.
pub fn refuse_cycles(board: &mut Board, touched: &[TaskId], label: impl Fn(&Task) -> String) -> Result<()> {
    board.load_all()?;
    let Some(cycle) = Graph::new(board.tasks()).cycle_from(touched) else { return Ok(()) };
    let steps: Vec<_> = cycle.into_iter().map(label).collect();
    let message = format!("the tasks would wait for each other: {}", text::brief_list(&steps, " -> "));
    Err(Error::refused(message).hint("leave out one of these dependencies"))
}

/// Frees the tasks that waited for one that has just been completed.
pub(super) fn free_dependents(board: &mut Board) -> Result<()> {
    // The Python ClawTeam, or a person, may have written only the dependent's end of a dependency. So
    // `blocks` may lack some, and every task is looked at. Loading a task settles it, which drops its
    // finished blockers and makes it pending once it has none.
    board.load_all()
}

/// Makes the dependents of a task that has just been reopened wait for it again.
pub(super) fn block_dependents(board: &mut Board, id: &TaskId) -> Result<()> {
    let mut dependencies = Vec::new();
    for dependent in board.get(id)?.blocks.clone() {
        if dependent != *id && board.get(&dependent).is_ok() {
            dependencies.push(Dependency { blocker: id.clone(), dependent });
        }
    }
    link(board, &dependencies)?;
    refuse_cycles(board, std::slice::from_ref(id), |task| task.id.to_string())
}
