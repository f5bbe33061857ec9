//! A whole plan at once.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CreateTask, Priority, Task};
use crate::{Error, ErrorKind, Operation, Result, Team, document, text};

const MAX_PLANNED_TASKS: usize = 100_000;

/// Creates all of these tasks or none, and gives them in the same order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportTasks {
    /// The plan.
    pub tasks: Vec<PlannedTask>,
}

/// A task whose dependencies are other planned tasks' names or subjects, or ids on the board.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlannedTask {
    /// What the rest of the plan calls it.
    #[serde(alias = "id", deserialize_with = "document::text")]
    pub name: String,
    /// What to do, in a line; the name by default.
    #[serde(alias = "title", deserialize_with = "document::text")]
    pub subject: String,
    /// The details.
    pub description: String,
    /// The agent that it is for.
    pub owner: String,
    /// How urgent it is.
    pub priority: Priority,
    /// The tasks that it must wait for.
    #[serde(
        alias = "blockedby",
        alias = "depends_on",
        alias = "dependson",
        deserialize_with = "document::texts"
    )]
    pub blocked_by: Vec<String>,
    /// The tasks that must wait for it.
    #[serde(deserialize_with = "document::texts")]
    pub blocks: Vec<String>,
}

impl PlannedTask {
    fn subject(&self) -> &str {
        if self.subject.trim().is_empty() { self.name.trim() } else { self.subject.trim() }
    }

    fn label(&self) -> &str {
        if self.name.trim().is_empty() { self.subject.trim() } else { self.name.trim() }
    }
}

impl ImportTasks {
    /// Reads a plan in JSON or TOML: a list of tasks, or a table with that list under `tasks`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let invalid = |cause: String| Error::invalid(format!("{}: {cause}", path.display()));
        let listed = match document::parse(path, bytes)? {
            Value::Object(mut table) => table.remove("tasks").or(table.remove("task")),
            list => Some(list),
        };
        let Some(Value::Array(listed)) = listed else {
            return Err(invalid("it has no list of tasks".into())
                .hint("`clawteam task import --help` shows the form"));
        };
        let read = |(index, task)| {
            PlannedTask::deserialize(task).map_err(|cause| invalid(format!("task {}: {cause}", index + 1)))
        };
        Ok(Self { tasks: listed.into_iter().enumerate().map(read).collect::<Result<_>>()? })
    }
}

impl Operation for ImportTasks {
    const NAME: &'static str = "task.import";
    type Output = Vec<Task>;

    fn with_hooks(self, team: &Team, run: impl FnOnce(Self) -> Result<Vec<Task>>) -> Result<Vec<Task>> {
        self.tasks.iter().for_each(|planned| team.before_task_create(planned.subject(), &planned.owner));
        run(self)
    }

    fn apply(self, team: &Team) -> Result<Vec<Task>> {
        if self.tasks.len() > MAX_PLANNED_TASKS {
            return Err(Error::invalid(format!("a plan holds at most {MAX_PLANNED_TASKS} tasks")));
        }
        team.change_board(|board, roster| {
            let within = |at: usize, error: Error| Error {
                message: format!("task {} of the plan: {error}", at + 1),
                ..error
            };
            let (mut ids, mut by_name, mut by_subject) =
                (Vec::new(), HashMap::new(), HashMap::<_, Vec<_>>::new());
            for (at, planned) in self.tasks.iter().enumerate() {
                let subject = planned.subject();
                let (description, owner) = (planned.description.clone(), planned.owner.clone());
                let task = CreateTask {
                    description,
                    owner,
                    priority: planned.priority,
                    ..CreateTask::titled(subject)
                };
                ids.push(task.insert(board, roster).map_err(|error| within(at, error))?);
                by_subject.entry(text::folded(subject)).or_default().push(at);
                if !planned.name.trim().is_empty()
                    && by_name.insert(text::folded(&planned.name), at).is_some()
                {
                    return Err(within(
                        at,
                        Error::invalid(format!("the name '{}' is already taken", planned.name)),
                    ));
                }
            }
            let mut find = |typed: &str| {
                let key = text::folded(typed);
                match (by_name.get(&key), by_subject.get(&key).map(Vec::as_slice)) {
                    (Some(&at), _) | (None, Some(&[at])) => Ok(ids[at].clone()),
                    (None, Some(_)) => {
                        Err(Error::invalid(format!("several tasks have the subject '{typed}'"))
                            .hint("give them names"))
                    }
                    // Whole ids only: a mistyped name such as "db" could be the start of one.
                    (None, None) if board.exists(typed.trim()) => Ok(typed.trim().to_owned()),
                    (None, None) => {
                        Err(Error::new(ErrorKind::NotFound, format!("there is no task '{typed}'"))
                            .suggest(typed, self.tasks.iter().map(PlannedTask::label)))
                    }
                }
            };
            let mut edges = Vec::new();
            for (at, planned) in self.tasks.iter().enumerate() {
                for blocker in &planned.blocked_by {
                    edges.push((find(blocker).map_err(|error| within(at, error))?, ids[at].clone()));
                }
                for dependent in &planned.blocks {
                    edges.push((ids[at].clone(), find(dependent).map_err(|error| within(at, error))?));
                }
            }
            if !edges.is_empty() {
                board.link_all(&edges)?;
                let labels: HashMap<_, _> =
                    ids.iter().zip(self.tasks.iter().map(PlannedTask::label)).collect();
                board.refuse_cycles(&ids, |task| {
                    text::one_line(labels.get(&task.id).copied().unwrap_or(&task.id), 30)
                })?;
            }
            ids.iter().map(|id| board.get(id).cloned()).collect()
        })
    }
}
