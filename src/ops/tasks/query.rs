//! Reading the board.

use serde::{Deserialize, Serialize};

use crate::base::{Actor, Error, Result, TaskId};
use crate::ops::network::Operation;
use crate::ops::scope::TeamScope;
use crate::store::tasks::{Counts, Priority, Status, Task, TaskArchive, TaskStore};

/// Reads one task, on the board or in the archive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GetTask {
    /// The task.
    pub id: TaskId,
}

impl Operation for GetTask {
    const NAME: &'static str = "task.get";
    type Output = Task;

    fn apply(self, team: &TeamScope) -> Result<Task> {
        let mut board = TaskStore::new(team.paths()).read()?;
        TaskArchive::of(&mut board).find(&self.id)
    }
}

/// Lists the tasks that match every filter given, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListTasks {
    /// Only those in this state.
    pub status: Option<Status>,
    /// Only those with this owner, as typed; if it is empty, those with none.
    pub owner: Option<String>,
    /// Only those of this priority.
    pub priority: Option<Priority>,
    /// Puts the most urgent first.
    pub sort_by_priority: bool,
}

/// What [`ListTasks`] gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskList {
    /// The tasks.
    pub tasks: Vec<Task>,
    /// One error for each task that cannot be read.
    pub damaged: Vec<Error>,
}

impl TaskList {
    /// The task that `actor` is working on.
    pub(crate) fn held_by(&self, actor: &Actor) -> Option<&Task> {
        self.tasks.iter().find(|task| task.is_held_by(actor))
    }
}

impl Operation for ListTasks {
    const NAME: &'static str = "task.list";
    type Output = TaskList;

    fn apply(self, team: &TeamScope) -> Result<TaskList> {
        let mut board = TaskStore::new(team.paths()).read()?;
        board.load_all()?;
        let damaged = board.damaged();
        Ok(TaskList { tasks: self.select(board.into_tasks()), damaged })
    }
}

impl ListTasks {
    fn select(&self, tasks: impl Iterator<Item = Box<Task>>) -> Vec<Task> {
        let owner = self.owner.as_ref().map(|typed| Actor::parse(typed.trim()));
        let matches = |task: &Task| {
            self.status.is_none_or(|status| task.status == status)
                && self.priority.is_none_or(|priority| task.priority == priority)
                && owner.as_ref().is_none_or(|owner| task.owner == *owner)
        };

        // They are sorted while still boxed, which moves far fewer bytes.
        let mut tasks: Vec<_> = tasks.filter(|task| matches(task)).collect();
        let urgency = |task: &Task| self.sort_by_priority.then_some(task.priority);
        tasks.sort_unstable_by(|one, other| {
            (urgency(one), &one.created_at, &one.id).cmp(&(urgency(other), &other.created_at, &other.id))
        });
        tasks.into_iter().map(|task| *task).collect()
    }
}

/// The same list, of the archive.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListArchivedTasks(pub ListTasks);

impl Operation for ListArchivedTasks {
    const NAME: &'static str = "task.list_archived";
    type Output = TaskList;

    fn apply(self, team: &TeamScope) -> Result<TaskList> {
        let mut board = TaskStore::new(team.paths()).read()?;
        let mut tasks = Vec::new();
        let mut damaged = Vec::new();
        for stored in TaskArchive::of(&mut board).all()? {
            match stored {
                Ok(task) => tasks.push(Box::new(task)),
                Err(damage) => damaged.push(damage),
            }
        }
        Ok(TaskList { tasks: self.0.select(tasks.into_iter()), damaged })
    }
}

/// Counts the tasks, and averages how long the completed ones took.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TaskStats;

/// What [`TaskStats`] gives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stats {
    /// The number in each state.
    #[serde(flatten)]
    pub counts: Counts,
    /// How many completed tasks have a duration.
    pub timed_completed: usize,
    /// The mean of those durations.
    pub avg_duration_seconds: f64,
    /// One error for each task that cannot be read.
    pub damaged: Vec<Error>,
}

impl Operation for TaskStats {
    const NAME: &'static str = "task.stats";
    type Output = Stats;

    fn apply(self, team: &TeamScope) -> Result<Stats> {
        let mut board = TaskStore::new(team.paths()).read()?;
        board.load_all()?;
        let damaged = board.damaged();

        let completed = board.tasks().filter(|task| task.status == Status::Completed);
        let durations: Vec<f64> = completed.filter_map(Task::duration_seconds).collect();
        let mean =
            if durations.is_empty() { 0.0 } else { durations.iter().sum::<f64>() / durations.len() as f64 };
        Ok(Stats {
            counts: Counts::of(board.tasks(), damaged.len()),
            timed_completed: durations.len(),
            avg_duration_seconds: (mean * 100.0).round() / 100.0,
            damaged,
        })
    }
}
