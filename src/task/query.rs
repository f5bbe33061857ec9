//! Reading the board.

use serde::{Deserialize, Serialize};

use super::{Priority, Status, Task};
use crate::{Error, Operation, Result, Team, text};

/// Reads one task, by its id or any unique start of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GetTask {
    /// The task.
    pub id: String,
}

impl Operation for GetTask {
    const NAME: &'static str = "task.get";
    type Output = Task;

    fn apply(self, team: &Team) -> Result<Task> {
        team.read_board(|board| board.resolve(&self.id).and_then(|id| board.get(&id).cloned()))
    }
}

/// Lists the tasks that match every filter given, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListTasks {
    /// Only those in this state.
    pub status: Option<Status>,
    /// Only this agent's.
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

impl Operation for ListTasks {
    const NAME: &'static str = "task.list";
    type Output = TaskList;

    fn apply(self, team: &Team) -> Result<TaskList> {
        let matches = |task: &Task| {
            self.status.is_none_or(|status| task.status == status)
                && self.priority.is_none_or(|priority| task.priority == priority)
                && self.owner.as_ref().is_none_or(|owner| text::same_word(&task.owner, owner))
        };
        let (damaged, mut tasks): (_, Vec<_>) = team.read_board(|board| {
            board.load_all()?;
            Ok((board.damaged(), board.take_tasks().filter(|task| matches(task)).collect()))
        })?;
        let rank = |task: &Task| self.sort_by_priority.then_some(task.priority);
        tasks.sort_unstable_by(|one, other| {
            (rank(one), &one.created_at, &one.id).cmp(&(rank(other), &other.created_at, &other.id))
        });
        Ok(TaskList { tasks: tasks.into_iter().map(|task| *task).collect(), damaged })
    }
}

/// The number of tasks in each state. A damaged task counts only toward the total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Counts {
    pub total: usize,
    pub completed: usize,
    pub in_progress: usize,
    pub pending: usize,
    pub blocked: usize,
}

impl Counts {
    /// Counts `tasks`, beside which `damaged` more could not be read.
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>, damaged: usize) -> Self {
        let mut counts = Self { total: damaged, ..Self::default() };
        for task in tasks {
            counts.total += 1;
            *match task.status {
                Status::Completed => &mut counts.completed,
                Status::InProgress => &mut counts.in_progress,
                Status::Pending => &mut counts.pending,
                Status::Blocked => &mut counts.blocked,
            } += 1;
        }
        counts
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

    fn apply(self, team: &Team) -> Result<Stats> {
        team.read_board(|board| {
            board.load_all()?;
            let completed = board.tasks().filter(|task| task.status == Status::Completed);
            let (durations, damaged): (Vec<_>, _) =
                (completed.filter_map(Task::duration_seconds).collect(), board.damaged());
            let mean =
                durations.iter().fold(0.0, |sum, seconds| sum + seconds) / durations.len().max(1) as f64;
            Ok(Stats {
                counts: Counts::of(board.tasks(), damaged.len()),
                timed_completed: durations.len(),
                avg_duration_seconds: (mean * 100.0).round() / 100.0,
                damaged,
            })
        })
    }
}
