//! The finished work that a task builds on.

use serde::{Deserialize, Serialize};

use crate::base::{Actor, TaskId};
use crate::git::CommitId;
use crate::store::tasks::{AttemptState, Graph, Status, Task};

/// A task whose work another needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prerequisite {
    pub task: TaskId,
    pub worker: Option<Actor>,
    /// `None` if it was completed without a commit.
    pub commit: Option<CommitId>,
    /// Whether work had been done for it all the same.
    pub lacks_result: bool,
}

/// All that the tasks `ids` depend on, directly or not, each after what it depends on itself. A task that was
/// sent back also builds on its own earlier result, and one that a pool passed on builds on the work so far.
pub fn prerequisites_of<'a>(tasks: impl IntoIterator<Item = &'a Task>, ids: &[TaskId]) -> Vec<Prerequisite> {
    let mut prerequisites = Vec::new();
    for task in Graph::new(tasks).upstream_of(ids) {
        let attempt = if task.status == Status::Completed {
            task.result()
        } else {
            let passed_on = task.work_passed_on();
            let earlier = task.attempts().into_iter().rfind(|attempt| {
                attempt.state == AttemptState::Returned || Some(&attempt.commit) == passed_on.as_ref()
            });
            match earlier {
                Some(earlier) if ids.contains(&task.id) => Some(earlier),
                _ => continue,
            }
        };

        if attempt.is_none() || task.has_work() {
            let commit = attempt.map(|attempt| attempt.commit);
            prerequisites.push(Prerequisite {
                task: task.id.clone(),
                worker: task.worker(),
                commit,
                lacks_result: task.lacks_result(),
            });
        }
    }
    prerequisites
}
