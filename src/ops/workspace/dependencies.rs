//! Whose work builds on whose, as the board's dependencies between tasks imply.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::{Actor, Name, Result, TaskId};
use crate::ops::network;
use crate::ops::scope::TeamScope;
use crate::ops::tasks::ListTasks;
use crate::store::tasks::{Graph, Status, Task};

/// Every task of the team. It fails if any cannot be read, since that might be the one that matters.
pub fn whole_board(team: &TeamScope) -> Result<Vec<Task>> {
    let list = network::run(team, ListTasks::default())?;
    match list.damaged.into_iter().next() {
        Some(damage) => Err(damage),
        None => Ok(list.tasks),
    }
}

/// For each agent, the others who have completed a task that one of its own depends on, directly or not.
pub struct Dependencies {
    upstream_of_agent: BTreeMap<Actor, BTreeSet<Actor>>,
}

impl Dependencies {
    pub fn of(tasks: &[Task]) -> Self {
        let mut upstream_of_task = BTreeMap::<&TaskId, BTreeSet<Actor>>::new();
        let mut upstream_of_agent = BTreeMap::<Actor, BTreeSet<Actor>>::new();

        // In this order, a task's prerequisites are worked out before it is.
        for (task, prerequisites) in Graph::new(tasks).in_order() {
            let mut upstream = BTreeSet::new();
            for prerequisite in prerequisites {
                if let Some(indirect) = upstream_of_task.get(&prerequisite.id) {
                    upstream.extend(indirect.iter().cloned());
                }
                if prerequisite.status == Status::Completed {
                    upstream.extend(prerequisite.worker());
                }
            }

            if let Some(worker) = task.worker() {
                let others = upstream.iter().filter(|agent| **agent != worker).cloned();
                upstream_of_agent.entry(worker.clone()).or_default().extend(others);
            }
            upstream_of_task.insert(&task.id, upstream);
        }
        Self { upstream_of_agent }
    }

    /// Whether the work of `agent` builds on that of `other`.
    pub fn builds_on(&self, agent: &Name, other: &Name) -> bool {
        let upstream = self.upstream_of_agent.get(&Actor::from(agent));
        upstream.is_some_and(|upstream| upstream.contains(&Actor::from(other)))
    }

    /// How many of `others` the work of `agent` builds on.
    pub fn count_upstream(&self, agent: &Name, others: &BTreeSet<Actor>) -> usize {
        let upstream = self.upstream_of_agent.get(&Actor::from(agent));
        upstream.map_or(0, |upstream| upstream.intersection(others).count())
    }
}
