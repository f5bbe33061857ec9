//! Who holds a task, and who may take it from them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::board::Board;
use super::query::{Counts, TaskList};
use super::{COMPLETED_BY, Status, Task};
use crate::agent::Liveness;
use crate::team::Roster;
use crate::{Error, Name, Operation, Result, Team, text, time};

/// Gives the caller the task that it holds, or else starts the most urgent ready one that is its
/// own or nobody's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ClaimTask;

impl Operation for ClaimTask {
    const NAME: &'static str = "task.claim";
    type Output = Option<Task>;

    fn with_hooks(self, team: &Team, run: impl FnOnce(Self) -> Result<Option<Task>>) -> Result<Option<Task>> {
        let task = run(self)?;
        task.iter()
            .filter(|task| task.is_newly_claimed)
            .for_each(|task| team.after_task_update(task, Status::Pending));
        Ok(task)
    }

    fn apply(self, team: &Team) -> Result<Option<Task>> {
        team.change_board(|board, roster| {
            let caller = team.caller(roster);
            board.release_dead_holders(&caller)?;
            let name = roster.find(&caller, None).map_or(&*caller, |member| &member.name);
            let is_held = |task: &Task| task.status == Status::InProgress && task.is_held_by(&caller);
            let candidates = board
                .tasks()
                .filter(|task| is_held(task) || task.is_ready_for(name) || task.is_ready_for(&caller));
            let best = candidates.min_by_key(|task| {
                (!is_held(task), task.priority, task.owner.is_empty(), &task.created_at, &task.id)
            });
            let Some((id, is_newly_claimed)) = best.map(|task| (task.id.clone(), !is_held(task))) else {
                return Ok(None);
            };
            if is_newly_claimed {
                board.set_status(&id, Status::InProgress, roster, true)?;
                let task = board.edit(&id)?;
                if task.owner.is_empty() {
                    (task.owner, task.owner_by_claim) = (caller.clone(), true);
                }
            }
            let builds_on_others = board
                .tasks()
                .any(|task| task.blocks.contains(&id) && !text::same_word(task.worker(), &caller));
            Ok(Some(Task { is_newly_claimed, builds_on_others, ..board.get(&id)?.clone() }))
        })
    }
}

/// Returns to the board whatever an agent that has ended was holding, and gives the ids. Another
/// host may say this only of its own agents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReleaseTasks {
    /// The agent.
    pub agent: Name,
}

impl Operation for ReleaseTasks {
    const NAME: &'static str = "task.release";
    type Output = Vec<String>;

    fn apply(self, team: &Team) -> Result<Vec<String>> {
        team.require_own_agent(&team.roster()?, &self.agent)?;
        let shared_name =
            team.clawteam().identity().user.as_ref().map(|user| format!("{user}_{}", self.agent));
        team.release_tasks(|holder| {
            text::same_word(holder, &self.agent) || Some(holder) == shared_name.as_deref()
        })
    }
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

/// The tasks that a dead agent held.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Abandoned {
    /// The agent.
    pub agent: String,
    /// Its tasks, as they are now.
    pub abandoned_tasks: Vec<Task>,
}

impl Operation for ReviewTasks {
    const NAME: &'static str = "task.review";
    type Output = Review;

    fn apply(self, team: &Team) -> Result<Review> {
        team.change_board(|board, _| {
            let abandoned = board.release_dead_holders("")?;
            let damaged = board.damaged();
            Ok(Review { counts: Counts::of(board.tasks(), damaged.len()), abandoned, damaged })
        })
    }
}

impl TaskList {
    /// The task that `agent` is working on.
    pub(crate) fn held_by(&self, agent: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.is_held_by(agent))
    }
}

impl Team {
    /// On home, frees every task whose holder `is_gone`.
    pub(crate) fn release_tasks(&self, is_gone: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        self.change_board(|board, _| {
            board.load_all()?;
            let mut ids = board.ids_where(|task| !task.locked_by.is_empty() && is_gone(&task.locked_by));
            ids.sort();
            ids.iter().try_for_each(|id| board.abandon(id))?;
            Ok(ids)
        })
    }
}

impl Board<'_> {
    /// Reads the whole board. The caller is plainly alive, whatever the registry says of it.
    fn release_dead_holders(&mut self, caller: &str) -> Result<Vec<Abandoned>> {
        self.load_all()?;
        let mut by_holder = BTreeMap::<_, BTreeSet<_>>::new();
        for task in self.tasks().filter(|task| !task.locked_by.is_empty() && !task.is_held_by(caller)) {
            by_holder.entry(task.locked_by.clone()).or_default().insert(task.id.clone());
        }
        let mut abandoned = Vec::new();
        for (agent, ids) in by_holder {
            if self.team.liveness(&agent)? == Liveness::Dead {
                let tasks = ids.iter().map(|id| self.abandon(id).and_then(|()| self.get(id).cloned()));
                abandoned.push(Abandoned { agent, abandoned_tasks: tasks.collect::<Result<_>>()? });
            }
        }
        Ok(abandoned)
    }

    /// A dead owner would keep the task from everyone else, so it stops being the owner too.
    fn abandon(&mut self, id: &str) -> Result<()> {
        let task = self.edit(id)?;
        task.owner_by_claim |= task.owner == task.locked_by;
        let_go(task, if task.status == Status::InProgress { Status::Pending } else { task.status });
        self.settle(id)
    }

    /// Refuses a caller who is not the holder, unless that is dead.
    pub fn require_hold(&mut self, id: &str, roster: &Roster, leader_may: bool) -> Result<()> {
        let (team, task) = (self.team, self.get(id)?);
        let (holder, caller) = (&task.locked_by, team.caller(roster));
        let is_leader =
            roster.leader().is_ok_and(|leader| *leader.name == caller || leader.inbox() == caller);
        if holder.is_empty()
            || task.is_held_by(&caller)
            || (leader_may && is_leader)
            || team.liveness(holder)? == Liveness::Dead
        {
            return Ok(());
        }
        let hint = match team.clawteam().identity().name {
            Some(_) => format!("ask '{holder}' to release it, or pass --force"),
            None => format!("if that is you, set CLAWTEAM_AGENT_NAME={holder}; else pass --force"),
        };
        Err(Error::refused(format!("task {id} is held by '{holder}'")).hint(hint))
    }

    pub fn set_status(&mut self, id: &str, status: Status, roster: &Roster, force: bool) -> Result<()> {
        let task = self.get(id)?;
        let (was, waits_for) = (task.status, text::brief_list(&task.blocked_by, ", "));
        let advances = matches!(status, Status::InProgress | Status::Completed);
        if was == Status::Blocked && status == Status::Pending && !waits_for.is_empty() {
            return Err(Error::refused(format!("task {id} waits for {waits_for}"))
                .hint("complete those, or pass --remove-blocked-by"));
        }
        if was == Status::Completed && status == Status::InProgress && !force {
            return Err(Error::refused(format!("task {id} is already completed"))
                .hint("set it to pending to reopen it, or pass --force"));
        }
        if (was == Status::Blocked || (was != status && !waits_for.is_empty())) && advances && !force {
            return Err(match waits_for.is_empty() {
                true => Error::refused(format!("task {id} is marked as blocked"))
                    .hint("set it to pending first, or pass --force"),
                false => Error::refused(format!("task {id} waits for {waits_for}"))
                    .hint("complete those first, release it with --status pending, or pass --force"),
            });
        }
        if !force {
            self.require_hold(id, roster, status != Status::InProgress)?;
        }
        let (caller, now) = (self.team.caller(roster), self.now.clone());
        let task = self.edit(id)?;
        match status {
            Status::InProgress if task.is_held_by(&caller) => task.status = status,
            Status::InProgress => {
                let_go(task, status);
                task.started_at =
                    if task.started_at.is_empty() { now.clone() } else { task.started_at.clone() };
                (task.locked_by, task.locked_at) = (caller, now);
            }
            Status::Completed if was != status => {
                let worker = [&task.locked_by, &task.owner, &caller]
                    .into_iter()
                    .find(|name| !name.is_empty())
                    .cloned();
                task.metadata.insert(COMPLETED_BY.into(), worker.into());
                if task.owner.is_empty() {
                    task.owner.clone_from(&task.locked_by);
                }
                task.owner_by_claim = false;
                let seconds =
                    time::since(&task.started_at).map(|took| (took.as_secs_f64() * 100.0).round() / 100.0);
                task.metadata.extend(seconds.map(|seconds| ("duration_seconds".into(), seconds.into())));
                let_go(task, status);
            }
            _ => let_go(task, status),
        }
        match (was == Status::Completed, status == Status::Completed) {
            (false, true) => self.settle_dependents(id),
            (true, false) => self.hold_back_dependents(id),
            _ => Ok(()),
        }
    }

    /// A task that is reopened holds up its dependents again.
    fn hold_back_dependents(&mut self, id: &str) -> Result<()> {
        let mut dependents = self.get(id)?.blocks.clone();
        dependents.retain(|dependent| dependent != id && self.get(dependent).is_ok());
        self.link_all(
            &dependents.into_iter().map(|dependent| (id.to_owned(), dependent)).collect::<Vec<_>>(),
        )?;
        self.refuse_cycles(&[id.to_owned()], |task| task.id.clone())
    }
}

fn let_go(task: &mut Task, status: Status) {
    if std::mem::take(&mut task.owner_by_claim) {
        task.owner.clear();
    }
    (task.status, task.locked_by, task.locked_at) = (status, String::new(), String::new());
}
