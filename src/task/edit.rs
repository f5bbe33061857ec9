//! Creating, changing and deleting a task.

use serde::{Deserialize, Serialize};

use super::board::Board;
use super::{GetTask, Priority, Status, Task};
use crate::json::Extra;
use crate::team::Roster;
use crate::{Error, Name, Operation, Result, Team};

const MAX_TASK_BYTES: usize = 1 << 20;

/// Adds a task. Ids may be given by any unique start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CreateTask {
    /// What to do, in a line.
    pub subject: String,
    /// The details.
    pub description: String,
    /// The agent that it is for, who may have yet to join; empty for anyone.
    pub owner: String,
    /// How urgent it is.
    pub priority: Priority,
    /// The tasks that must wait for it.
    pub blocks: Vec<String>,
    /// The tasks that it must wait for.
    pub blocked_by: Vec<String>,
    /// Free-form data.
    pub metadata: Extra,
}

impl CreateTask {
    /// A task for anyone, with no dependency.
    pub fn titled(subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..Self::default() }
    }

    /// Adds it without its dependencies, and gives its id.
    pub(super) fn insert(self, board: &mut Board, roster: &Roster) -> Result<String> {
        let Self { subject, description, owner, priority, metadata, .. } = self;
        let task = Task {
            subject,
            description,
            owner: owner_name(roster, &owner)?,
            priority,
            metadata,
            ..Task::default()
        };
        check(&task)?;
        Ok(board.insert(task))
    }
}

impl Operation for CreateTask {
    const NAME: &'static str = "task.create";
    type Output = Task;

    fn with_hooks(self, team: &Team, run: impl FnOnce(Self) -> Result<Task>) -> Result<Task> {
        team.before_task_create(&self.subject, &self.owner);
        run(self)
    }

    fn apply(self, team: &Team) -> Result<Task> {
        team.change_board(|board, roster| {
            let (blocks, blocked_by) =
                (resolve_all(board, &self.blocks)?, resolve_all(board, &self.blocked_by)?);
            let id = self.insert(board, roster)?;
            link_both_ways(board, &id, &blocks, &blocked_by)?;
            // A new task can close a cycle only if it has edges in both directions.
            if !blocks.is_empty() && !blocked_by.is_empty() {
                let label = |task: &Task| if task.id == id { "the new task".into() } else { task.id.clone() };
                board.refuse_cycles(std::slice::from_ref(&id), label)?;
            }
            board.get(&id).cloned()
        })
    }
}

/// Changes a task; what is `None` or empty stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UpdateTask {
    /// The task.
    pub id: String,
    /// `InProgress` makes the caller its holder. Any other lets go of it.
    pub status: Option<Status>,
    /// Its new owner; empty for anyone.
    pub owner: Option<String>,
    /// Its new subject.
    pub subject: Option<String>,
    /// Its new details.
    pub description: Option<String>,
    /// Its new priority.
    pub priority: Option<Priority>,
    /// More tasks that must wait for it.
    pub add_blocks: Vec<String>,
    /// More tasks that it must wait for.
    pub add_blocked_by: Vec<String>,
    /// Tasks that it need no longer wait for.
    pub remove_blocked_by: Vec<String>,
    /// Merged into its metadata.
    pub metadata: Extra,
    /// Overrides another agent's hold, and unfinished dependencies.
    pub force: bool,
}

impl UpdateTask {
    /// Changes only the status.
    pub fn status(id: &str, status: Status) -> Self {
        Self { id: id.to_owned(), status: Some(status), ..Self::default() }
    }
}

impl Operation for UpdateTask {
    const NAME: &'static str = "task.update";
    type Output = Task;

    fn with_hooks(self, team: &Team, run: impl FnOnce(Self) -> Result<Task>) -> Result<Task> {
        let was = team.run(GetTask { id: self.id.clone() })?.status;
        run(self).inspect(|task| team.after_task_update(task, was))
    }

    fn apply(self, team: &Team) -> Result<Task> {
        team.change_board(|board, roster| {
            let id = board.resolve(&self.id)?;
            board.get(&id)?;
            for blocker in resolve_all(board, &self.remove_blocked_by)? {
                board.unlink(&blocker, &id)?;
            }
            let (blocks, blocked_by) =
                (resolve_all(board, &self.add_blocks)?, resolve_all(board, &self.add_blocked_by)?);
            if !(blocks.is_empty() && blocked_by.is_empty()) {
                link_both_ways(board, &id, &blocks, &blocked_by)?;
                board.refuse_cycles(std::slice::from_ref(&id), |task| task.id.clone())?;
            }
            if let Some(status) = self.status {
                board.set_status(&id, status, roster, self.force)?;
            }
            let task = board.edit(&id)?;
            if let Some(owner) = self.owner {
                (task.owner, task.owner_by_claim) = (owner_name(roster, &owner)?, false);
            }
            task.subject = self.subject.unwrap_or(std::mem::take(&mut task.subject));
            task.description = self.description.unwrap_or(std::mem::take(&mut task.description));
            task.priority = self.priority.unwrap_or(task.priority);
            task.metadata.extend(self.metadata);
            check(task)?;
            board.get(&id).cloned()
        })
    }
}

/// Deletes a task and frees those that waited for it. Gives its id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeleteTask {
    /// The task.
    pub id: String,
    /// Deletes it though another agent holds it, or its file is damaged.
    pub force: bool,
}

impl Operation for DeleteTask {
    const NAME: &'static str = "task.delete";
    type Output = String;

    fn apply(self, team: &Team) -> Result<String> {
        team.change_board(|board, roster| {
            let id = board.resolve(&self.id)?;
            if !self.force {
                board.require_hold(&id, roster, true)?;
            }
            board.remove(&id);
            board.load_all()?;
            for blocker in board.ids_where(|task| task.blocks.contains(&id)) {
                board.edit(&blocker)?.blocks.retain(|dependent| *dependent != id);
            }
            Ok(id)
        })
    }
}

fn resolve_all(board: &mut Board, typed: &[String]) -> Result<Vec<String>> {
    typed.iter().filter(|id| !id.trim().is_empty()).map(|id| board.resolve(id)).collect()
}

fn link_both_ways(board: &mut Board, id: &str, blocks: &[String], blocked_by: &[String]) -> Result<()> {
    let outgoing = blocks.iter().map(|dependent| (id.to_owned(), dependent.clone()));
    board.link_all(
        &outgoing
            .chain(blocked_by.iter().map(|blocker| (blocker.clone(), id.to_owned())))
            .collect::<Vec<_>>(),
    )
}

/// A member's name as the roster spells it, or any valid name for an agent that has yet to join.
fn owner_name(roster: &Roster, typed: &str) -> Result<String> {
    if typed.trim().is_empty() {
        return Ok(String::new());
    }
    match roster.find(typed, None) {
        Ok(member) => Ok(member.name.to_string()),
        Err(_) => Ok(typed.parse::<Name>()?.to_string()),
    }
}

fn check(task: &Task) -> Result<()> {
    if task.subject.trim().is_empty() {
        return Err(Error::invalid("a task needs a subject").hint("say in a line what is to be done"));
    }
    let metadata = if task.metadata.is_empty() { 0 } else { crate::json::to_bytes(&task.metadata)?.len() };
    if task.subject.len() + task.description.len() + metadata > MAX_TASK_BYTES {
        return Err(Error::invalid("a task holds at most 1 MiB of text")
            .hint("put the details in a file, and name it"));
    }
    Ok(())
}
