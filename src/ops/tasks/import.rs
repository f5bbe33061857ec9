//! A whole plan at once.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::access::change_board;
use super::edit::CreateTask;
use super::events;
use crate::base::{Error, Name, Result, TaskId, document, text};
use crate::ops::network::Operation;
use crate::ops::scope::TeamScope;
use crate::store::roster::Roster;
use crate::store::tasks::dependencies::{self, Dependency};
use crate::store::tasks::{Board, Priority, Task};

const MAX_PLANNED_TASKS: usize = document::MAX_LIST_LENGTH;
/// What a plan may call its list of tasks.
const LIST_KEYS: [&str; 2] = ["tasks", "task"];
/// What a plan may say of itself beside that list. These have no effect.
const LABEL_KEYS: [&str; 6] = ["title", "name", "description", "goal", "version", "$schema"];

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
    #[serde(alias = "blockedby", alias = "depends_on", alias = "dependson")]
    #[serde(deserialize_with = "document::texts")]
    pub blocked_by: Vec<String>,
    /// The tasks that must wait for it.
    #[serde(deserialize_with = "document::texts")]
    pub blocks: Vec<String>,
    /// The labels that an agent must have to be given it.
    #[serde(deserialize_with = "document::texts")]
    pub needs: Vec<String>,
}

impl PlannedTask {
    pub(crate) fn subject(&self) -> &str {
        if self.subject.trim().is_empty() { self.name.trim() } else { self.subject.trim() }
    }

    pub(crate) fn labels(&self) -> Result<Vec<Name>> {
        self.needs.iter().map(|label| label.parse()).collect()
    }

    /// What an error calls it.
    pub(crate) fn label(&self) -> &str {
        if self.name.trim().is_empty() { self.subject.trim() } else { self.name.trim() }
    }
}

impl ImportTasks {
    /// Reads a plan in JSON or TOML: a list of tasks, or a table with that list under `tasks`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let listed = match document::parse(path, bytes)? {
            Value::Object(table) => list_in(table).map_err(|error| error.prefixed(path.display()))?,
            list => Some(list),
        };
        let Some(Value::Array(listed)) = listed else {
            let error = Error::invalid("it has no list of tasks").prefixed(path.display());
            return Err(error.hint("`clawteam task import --help` shows the form"));
        };

        let mut tasks = Vec::new();
        for (number, task) in (1..).zip(listed) {
            // A list would be read as the fields in their order.
            if !task.is_object() {
                let error = Error::invalid(format!("task {number} is not a table")).prefixed(path.display());
                return Err(error.hint("`clawteam task import --help` shows the form"));
            }
            tasks.push(PlannedTask::deserialize(task).map_err(|cause| {
                Error::invalid(format!("{}: task {number}: {cause}", path.display())).caused_by(cause)
            })?);
        }
        Ok(Self { tasks })
    }
}

/// The list of tasks in a plan that is a table. Anything else but a label is refused, since leaving it
/// out would import only a part of what was meant.
fn list_in(table: Map<String, Value>) -> Result<Option<Value>> {
    let mut list = None;
    for (key, value) in table {
        if LIST_KEYS.contains(&key.as_str()) {
            if list.replace(value).is_some() {
                return Err(
                    Error::invalid("it has both 'tasks' and 'task'").hint("put every task under 'tasks'")
                );
            }
        } else if !LABEL_KEYS.contains(&key.as_str()) || value.is_object() || value.is_array() {
            let error = Error::invalid(format!("'{}' is no part of a plan", text::one_line(&key, 70)));
            return Err(error.hint("put every task under 'tasks', and take out the rest"));
        }
    }
    Ok(list)
}

impl Operation for ImportTasks {
    const NAME: &'static str = "task.import";
    type Output = Vec<Task>;

    fn with_hooks(self, team: &TeamScope, run: impl FnOnce(Self) -> Result<Vec<Task>>) -> Result<Vec<Task>> {
        for planned in &self.tasks {
            events::before_create(team, planned.subject(), &planned.owner);
        }
        run(self)
    }

    fn apply(self, team: &TeamScope) -> Result<Vec<Task>> {
        change_board(team, |board, roster| {
            let ids = self.add_to(board, roster, |_| None)?;
            ids.iter().map(|id| board.get(id).cloned()).collect()
        })
    }
}

impl ImportTasks {
    /// Adds the tasks, and gives their ids. One that `existing` finds on the board is only linked to the rest.
    pub(crate) fn add_to(
        &self,
        board: &mut Board,
        roster: &Roster,
        mut existing: impl FnMut(&PlannedTask) -> Option<TaskId>,
    ) -> Result<Vec<TaskId>> {
        if self.tasks.len() > MAX_PLANNED_TASKS {
            return Err(Error::invalid(format!("a plan holds at most {MAX_PLANNED_TASKS} tasks")));
        }
        // All are added before any is linked, since a task may name a later one.
        let mut import = Import::new(&self.tasks);
        for (position, planned) in self.tasks.iter().enumerate() {
            import.add(board, roster, planned, existing(planned)).map_err(in_task(position))?;
        }
        import.link(board)?;
        Ok(import.ids)
    }
}

fn in_task(position: usize) -> impl Fn(Error) -> Error {
    move |error| error.prefixed(format!("task {} of the plan", position + 1))
}

/// A plan that is being added to the board.
struct Import<'a> {
    plan: &'a [PlannedTask],
    /// In the plan's order.
    ids: Vec<TaskId>,
    by_name: HashMap<String, TaskId>,
    by_subject: HashMap<String, Vec<TaskId>>,
}

impl<'a> Import<'a> {
    fn new(plan: &'a [PlannedTask]) -> Self {
        Self { plan, ids: Vec::new(), by_name: HashMap::new(), by_subject: HashMap::new() }
    }

    fn add(
        &mut self,
        board: &mut Board,
        roster: &Roster,
        planned: &PlannedTask,
        existing: Option<TaskId>,
    ) -> Result<()> {
        let task = CreateTask {
            description: planned.description.clone(),
            owner: planned.owner.clone(),
            priority: planned.priority,
            needs: planned.labels()?,
            ..CreateTask::titled(planned.subject())
        };
        let id = match existing {
            Some(id) => id,
            None => task.insert(board, roster)?,
        };

        let has_name = !planned.name.trim().is_empty();
        if has_name && self.by_name.insert(text::folded(&planned.name), id.clone()).is_some() {
            return Err(Error::invalid(format!("the name '{}' is already taken", planned.name)));
        }
        self.by_subject.entry(text::folded(planned.subject())).or_default().push(id.clone());
        self.ids.push(id);
        Ok(())
    }

    fn link(&self, board: &mut Board) -> Result<()> {
        let mut links = Vec::new();
        for (position, (planned, id)) in self.plan.iter().zip(&self.ids).enumerate() {
            for typed in &planned.blocked_by {
                let blocker = self.find(board, typed).map_err(in_task(position))?;
                links.push(Dependency { blocker, dependent: id.clone() });
            }
            for typed in &planned.blocks {
                let dependent = self.find(board, typed).map_err(in_task(position))?;
                links.push(Dependency { blocker: id.clone(), dependent });
            }
        }
        if links.is_empty() {
            return Ok(());
        }

        dependencies::link(board, &links)?;
        let labels: HashMap<_, _> = self.ids.iter().zip(self.plan.iter().map(PlannedTask::label)).collect();
        let label = |task: &Task| text::one_line(labels.get(&task.id).copied().unwrap_or(&task.id), 30);
        dependencies::refuse_cycles(board, &self.ids, label)
    }

    /// The task with this name, or else this subject, or else this id.
    fn find(&self, board: &mut Board, typed: &str) -> Result<TaskId> {
        let key = text::folded(typed);
        if let Some(id) = self.by_name.get(&key) {
            return Ok(id.clone());
        }
        match self.by_subject.get(&key).map(Vec::as_slice) {
            Some([only]) => return Ok(only.clone()),
            Some(_) => {
                let error = Error::invalid(format!("several tasks have the subject '{typed}'"));
                return Err(error.hint("give them names"));
            }
            None => {}
        }

        // Only a whole id counts: a mistyped name such as "db" could be the start of one.
        let id = TaskId::from(typed.trim());
        if board.exists(&id) {
            return Ok(id);
        }
        let error = Error::not_found(format!("there is no task '{typed}'"));
        Err(error.suggest(typed, self.plan.iter().map(PlannedTask::label)))
    }
}
