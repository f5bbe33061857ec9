//! Tasks and their dependencies as a graph: its order, its cycles, and two ways to write it out.

use std::collections::{BTreeSet, HashMap};

use super::{Status, Task};
use crate::base::{TaskId, text};

/// Which tasks wait for which, finished ones included.
pub struct Graph<'a> {
    /// Oldest first. Everything else refers to a task by its position here.
    tasks: Vec<&'a Task>,
    /// For each task, those that it depends on.
    blockers: Vec<BTreeSet<usize>>,
}

/// What a walk through the graph found.
#[derive(Default)]
struct Walk {
    /// Each task comes after those that it depends on.
    order: Vec<usize>,
    /// The first cycle that was met, with its first task again at the end.
    cycle: Option<Vec<usize>>,
}

#[derive(Clone, Copy)]
enum Visit {
    NotYet,
    OnPath,
    Done,
}

impl<'a> Graph<'a> {
    /// The graph of these tasks. Dependencies on others are left out.
    pub fn new(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut tasks: Vec<_> = tasks.into_iter().collect();
        tasks.sort_by_key(|task| (&task.created_at, &task.id));
        let positions: HashMap<_, _> = tasks.iter().enumerate().map(|(at, task)| (&task.id, at)).collect();

        // Either end may be the only one that lists a dependency.
        let mut blockers = vec![BTreeSet::new(); tasks.len()];
        for (at, task) in tasks.iter().enumerate() {
            blockers[at].extend(task.blocked_by.iter().filter_map(|id| positions.get(id)));
            for &dependent in task.blocks.iter().filter_map(|id| positions.get(id)) {
                blockers[dependent].insert(at);
            }
        }
        Self { tasks, blockers }
    }

    /// Each task with the tasks that it depends on, and after all of them. Otherwise oldest first.
    pub fn in_order(&self) -> Vec<(&'a Task, Vec<&'a Task>)> {
        self.in_order_by(|_| ())
    }

    /// The same, but otherwise the least by `key` first.
    pub(crate) fn in_order_by<K: Ord>(&self, key: impl Fn(&Task) -> K) -> Vec<(&'a Task, Vec<&'a Task>)> {
        let mut starts: Vec<usize> = (0..self.tasks.len()).collect();
        starts.sort_by_cached_key(|&at| key(self.tasks[at]));

        let with_blockers = |at: usize| {
            let blockers = self.blockers[at].iter().map(|&blocker| self.tasks[blocker]);
            (self.tasks[at], blockers.collect())
        };
        self.walk(starts.into_iter()).order.into_iter().map(with_blockers).collect()
    }

    /// The tasks `ids` and all that they depend on, directly or not, each after those that it depends on.
    pub(crate) fn upstream_of(&self, ids: &[TaskId]) -> Vec<&'a Task> {
        self.walk_from(ids).order.into_iter().map(|at| self.tasks[at]).collect()
    }

    fn walk_from(&self, starts: &[TaskId]) -> Walk {
        let starts: BTreeSet<_> = starts.iter().collect();
        self.walk((0..self.tasks.len()).filter(|&at| starts.contains(&self.tasks[at].id)))
    }

    /// A cycle that any of `starts` waits for, with its first task again at the end.
    pub(super) fn cycle_from(&self, starts: &[TaskId]) -> Option<Vec<&'a Task>> {
        let cycle = self.walk_from(starts).cycle?;
        Some(cycle.into_iter().map(|at| self.tasks[at]).collect())
    }

    /// Goes depth first, without recursion, since a chain can be of any length.
    fn walk(&self, starts: impl Iterator<Item = usize>) -> Walk {
        let mut visits = vec![Visit::NotYet; self.tasks.len()];
        let mut walk = Walk::default();

        for start in starts {
            if !matches!(visits[start], Visit::NotYet) {
                continue;
            }
            visits[start] = Visit::OnPath;
            // Each step is a task, and those of its blockers that have yet to be looked at.
            let mut path = vec![(start, self.blockers[start].iter())];

            while let Some((at, remaining)) = path.last_mut() {
                let Some(&blocker) = remaining.next() else {
                    visits[*at] = Visit::Done;
                    walk.order.push(*at);
                    path.pop();
                    continue;
                };
                match visits[blocker] {
                    Visit::NotYet => {
                        visits[blocker] = Visit::OnPath;
                        path.push((blocker, self.blockers[blocker].iter()));
                    }
                    Visit::OnPath if walk.cycle.is_none() => {
                        let steps = path.iter().map(|(step, _)| *step).skip_while(|step| *step != blocker);
                        walk.cycle = Some(steps.chain([blocker]).collect());
                    }
                    Visit::OnPath | Visit::Done => {}
                }
            }
        }
        walk
    }

    /// One line a task, each after those that it depends on.
    pub fn to_text(&self) -> String {
        let mut lines = String::new();
        for (task, blockers) in self.in_order() {
            lines += &format!("{}  {:<11}  {}", task.id, task.status, text::one_line(&task.subject, 70));
            if !blockers.is_empty() {
                let ids: Vec<_> = blockers.iter().map(|blocker| blocker.id.as_str()).collect();
                lines += &format!("  <- {}", ids.join(", "));
            }
            lines.push('\n');
        }
        lines
    }

    /// A Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart LR\n");
        for (at, task) in self.tasks.iter().enumerate() {
            let label = mermaid_label(&format!("{}: {}", task.id, text::one_line(&task.subject, 70)));
            chart += &format!("    t{at}[\"{label}\"]:::{}\n", task.status);
        }
        for (at, blockers) in self.blockers.iter().enumerate() {
            for blocker in blockers {
                chart += &format!("    t{blocker} --> t{at}\n");
            }
        }
        for &status in Status::ALL {
            let colour = match status {
                Status::Pending => "#888",
                Status::InProgress => "#38f",
                Status::Completed => "#2a4",
                Status::Blocked => "#d44",
            };
            chart += &format!("    classDef {status} stroke:{colour},stroke-width:2px\n");
        }
        chart
    }
}

/// Mermaid reads quotes, markup and backticks inside a label, but not what its entity codes stand for.
fn mermaid_label(text: &str) -> String {
    let mut label = String::new();
    for character in text.chars() {
        if character.is_alphanumeric() || " .,:-_/".contains(character) {
            label.push(character);
        } else {
            label += &format!("#{};", u32::from(character));
        }
    }
    label
}
