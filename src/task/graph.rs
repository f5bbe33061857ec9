//! Dependencies between tasks.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use super::board::Board;
use super::{Status, Task};
use crate::{Error, Result, text};

/// Which tasks wait for which, finished ones included.
pub struct Graph<'a> {
    tasks: Vec<&'a Task>,
    /// For each task, the indices of those that it depends on.
    needs: Vec<BTreeSet<usize>>,
}

impl<'a> Graph<'a> {
    /// The graph of these tasks. Dependencies on others are left out.
    pub fn new(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut tasks: Vec<_> = tasks.into_iter().collect();
        tasks.sort_by_key(|task| (&task.created_at, &task.id));
        let index: HashMap<_, _> = tasks.iter().enumerate().map(|(index, task)| (&task.id, index)).collect();
        let mut needs = vec![BTreeSet::new(); tasks.len()];
        for (at, task) in tasks.iter().enumerate() {
            needs[at].extend(task.blocked_by.iter().filter_map(|id| index.get(id)));
            for &dependent in task.blocks.iter().filter_map(|id| index.get(id)) {
                needs[dependent].insert(at);
            }
        }
        Self { tasks, needs }
    }

    /// Each task with the tasks that it depends on, and after all of them. Otherwise oldest first.
    pub fn in_order(&self) -> Vec<(&'a Task, Vec<&'a Task>)> {
        let with_needs =
            |at: usize| (self.tasks[at], self.needs[at].iter().map(|&need| self.tasks[need]).collect());
        self.walk(0..self.tasks.len()).0.into_iter().map(with_needs).collect()
    }

    /// Depth first without recursion, since a chain can be any length. Gives the tasks in
    /// dependency order, and the first cycle met.
    fn walk(&self, starts: impl Iterator<Item = usize>) -> (Vec<usize>, Option<Vec<usize>>) {
        let (mut entered, mut left) = (vec![false; self.tasks.len()], vec![false; self.tasks.len()]);
        let (mut order, mut cycle) = (Vec::new(), None);
        for start in starts {
            let mut path = Vec::new();
            let mut next = Some(start);
            loop {
                match next {
                    Some(at) if !entered[at] => {
                        entered[at] = true;
                        path.push((at, self.needs[at].iter()));
                    }
                    Some(at) if !left[at] && cycle.is_none() => {
                        cycle = Some(
                            path.iter()
                                .map(|(step, _)| *step)
                                .skip_while(|step| *step != at)
                                .chain([at])
                                .collect(),
                        );
                    }
                    Some(_) => {}
                    None => order.extend(path.pop().map(|(at, _)| at).inspect(|&at| left[at] = true)),
                }
                let Some((_, needs)) = path.last_mut() else { break };
                next = needs.next().copied();
            }
        }
        (order, cycle)
    }

    /// One line a task, each after those that it depends on.
    pub fn to_text(&self) -> String {
        let mut lines = String::new();
        for (task, needs) in self.in_order() {
            let needs: Vec<_> = needs.iter().map(|need| &*need.id).collect();
            let after = if needs.is_empty() { String::new() } else { format!("  <- {}", needs.join(", ")) };
            let _ = writeln!(
                lines,
                "{}  {:<11}  {}{after}",
                task.id,
                task.status,
                text::one_line(&task.subject, 70)
            );
        }
        lines
    }

    /// A Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart LR\n");
        for (at, task) in self.tasks.iter().enumerate() {
            let mut label = String::new();
            // Mermaid reads quotes, markup and backticks inside a label, but not its entity codes.
            for character in format!("{}: {}", task.id, text::one_line(&task.subject, 70)).chars() {
                let is_plain = character.is_alphanumeric() || " .,:-_/".contains(character);
                let _ = if is_plain {
                    label.write_char(character)
                } else {
                    write!(label, "#{};", u32::from(character))
                };
            }
            let _ = writeln!(chart, "    t{at}[\"{label}\"]:::{}", task.status);
        }
        for (at, needs) in self.needs.iter().enumerate() {
            needs.iter().for_each(|need| chart += &format!("    t{need} --> t{at}\n"));
        }
        for (status, colour) in Status::ALL.iter().zip(["#888", "#38f", "#2a4", "#d44"]) {
            let _ = writeln!(chart, "    classDef {status} stroke:{colour},stroke-width:2px");
        }
        chart
    }
}

impl Board<'_> {
    /// Makes the second of each pair wait for the first. The caller checks for cycles.
    pub fn link_all(&mut self, edges: &[(String, String)]) -> Result<()> {
        for (blocker, dependent) in edges {
            if blocker == dependent {
                let task = self.get(blocker)?;
                return Err(Error::invalid(format!(
                    "task '{}' cannot depend on itself",
                    text::one_line(&task.subject, 70)
                )));
            }
            let task = self.edit(blocker)?;
            task.blocks.push(dependent.clone());
            if task.status != Status::Completed {
                self.edit(dependent)?.blocked_by.push(blocker.clone());
            }
        }
        for id in edges.iter().flat_map(|(blocker, dependent)| [blocker, dependent]).collect::<BTreeSet<_>>()
        {
            self.get(id)?;
            let task = self.edit(id)?;
            for list in [&mut task.blocks, &mut task.blocked_by] {
                let mut seen = BTreeSet::new();
                list.retain(|id| seen.insert(id.clone()));
            }
        }
        Ok(())
    }

    pub fn unlink(&mut self, blocker: &str, dependent: &str) -> Result<()> {
        if self.get(blocker).is_ok_and(|task| task.blocks.iter().any(|id| id == dependent)) {
            self.edit(blocker)?.blocks.retain(|id| id != dependent);
        }
        if self.get(dependent)?.blocked_by.iter().any(|id| id == blocker) {
            let task = self.edit(dependent)?;
            task.blocked_by.retain(|id| id != blocker);
            if task.status == Status::Blocked && task.blocked_by.is_empty() {
                task.status = Status::Pending;
            }
        }
        Ok(())
    }

    /// Refuses a cycle that any of `touched` waits for. `label` names a task in the message.
    pub fn refuse_cycles(&mut self, touched: &[String], label: impl Fn(&Task) -> String) -> Result<()> {
        self.load_all()?;
        let (graph, touched) = (Graph::new(self.tasks()), touched.iter().collect::<BTreeSet<_>>());
        let starts = (0..graph.tasks.len()).filter(|&at| touched.contains(&graph.tasks[at].id));
        let Some(cycle) = graph.walk(starts).1 else { return Ok(()) };
        let steps: Vec<_> = cycle.into_iter().map(|at| label(graph.tasks[at])).collect();
        Err(Error::refused(format!(
            "the tasks would wait for each other: {}",
            text::brief_list(&steps, " -> ")
        ))
        .hint("leave out one of these dependencies"))
    }
}
