//! Claiming a task together with its code.

use std::time::Duration;

use clawteam_transport::p2p::NodeHandle;
use serde::{Deserialize, Serialize};

use super::begin::{begin, begin_without_worktree};
use super::queue::send_queued_within;
use crate::base::{Error, Result};
use crate::ops::hooks;
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;
use crate::ops::tasks::{self, TakeTask, Taken, Taking, WithholdTask};
use crate::store::runs::RunStore;
use crate::store::tasks::{Arrival, Status, Task};
use crate::store::workspaces::{Workspace, WorkspaceStore};

/// If this many tasks in a row lack their code, the fault is likely the worktree's.
const TASKS_TRIED: usize = 3;

/// Gives the caller the task that it holds, or else starts the most urgent ready one that is its own or
/// nobody's. Only a member may claim, and no task is started while the team's budget is spent.
///
/// If the caller has a worktree, that gets the team's base and the results of the task's prerequisites. If they
/// cannot be had, this fails, and the task is back on the board.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ClaimTask;

impl Operation for ClaimTask {
    const NAME: &'static str = "task.claim";
    const RUNS_AT_HOME: bool = false;
    type Output = Option<Task>;

    fn apply(self, team: &TeamScope) -> Result<Option<Task>> {
        match claim(team, NodeHandle::PATIENCE)? {
            Claim::Task(task) => Ok(Some(*task)),
            Claim::Withheld { error, .. } | Claim::OverBudget(error) => Err(error),
            Claim::Nothing => Ok(None),
        }
    }
}

/// How a claim ended.
pub enum Claim {
    Task(Box<Task>),
    /// A task is ready, but its code cannot be had. It is news unless the board said so already.
    Withheld {
        error: Error,
        is_news: bool,
    },
    /// A task is ready, but the budget is spent.
    OverBudget(Error),
    Nothing,
}

/// Waits only `patience` for a home that is not online.
pub fn claim(team: &TeamScope, patience: Duration) -> Result<Claim> {
    // Until home has heard of a completion, it would give that task back.
    send_queued_within(team, patience)?;
    let workspace = callers_workspace(team)?;

    let mut outcome = Claim::Nothing;
    for _ in 0..TASKS_TRIED {
        let request = TakeTask { wants_code: workspace.is_some() };
        let taken = match network::run_within(team, request, patience)? {
            Taking::Taken(taken) => *taken,
            Taking::OverBudget(refusal) => return Ok(Claim::OverBudget(refusal)),
            Taking::Nothing => break,
        };
        let is_new = taken.task.is_newly_claimed;
        let holder = taken.task.holder.as_ref();
        let is_news = holder.and_then(|holder| taken.task.withheld_from(holder)).is_none();

        match hand_over(team, workspace.as_ref(), taken) {
            Ok(task) => {
                if is_new && hooks::are_set(team) {
                    tasks::events::after_update(team, &task, Status::Pending);
                }
                return Ok(Claim::Task(Box::new(task)));
            }
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) if matches!(outcome, Claim::Nothing) => outcome = Claim::Withheld { error, is_news },
            Err(_) => {}
        }
        // Tasks that were withheld before come last, so there is no other to try.
        if !is_news {
            break;
        }
    }
    Ok(outcome)
}

/// `None` unless the caller has a worktree to put code in.
pub fn callers_workspace(team: &TeamScope) -> Result<Option<Workspace>> {
    let Some(agent) = &team.identity().name else { return Ok(None) };
    Ok(WorkspaceStore::new(team.paths()).find(agent)?.filter(Workspace::is_present))
}

/// Readies the caller for a task that it holds, or else gives that back.
pub fn hand_over(team: &TeamScope, workspace: Option<&Workspace>, taken: Taken) -> Result<Task> {
    let Taken { mut task, prerequisites } = taken;
    let id = task.id.clone();
    let begun = match workspace {
        Some(workspace) => begin(team, workspace, &task, prerequisites),
        None => begin_without_worktree(team, &team.identity().name_or_default(), &task)
            .map(|()| Arrival::default()),
    };

    let arrival = match begun {
        Ok(arrival) => arrival,
        // The hold stays, and the next claim goes on with the transfer.
        Err(error) if error.is_unavailable() => return Err(error),
        Err(error) => {
            network::run(team, WithholdTask { id: id.clone(), error: Some(error.clone()) })?;
            return Err(error.prefixed(format!("task {id} is not handed out, since its code cannot be had")));
        }
    };

    if task.withheld().is_some() {
        network::run(team, WithholdTask { id, error: None })?;
        task.forget_withholding();
    }
    RunStore::new(team.paths()).task_log(&team.identity().name_or_default()).note_start(&task.id);
    if arrival != Arrival::default() {
        task.code = Some(Box::new(arrival));
    }
    Ok(task)
}
