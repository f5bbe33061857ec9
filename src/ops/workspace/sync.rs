//! Bringing into an agent's worktree, on demand, what a claim brings.

use serde::Serialize;

use super::checkpoint::require_own_branch;
use super::dependencies::whole_board;
use super::lookup;
use super::upstream::{Brought, Upstream};
use crate::base::{Actor, Error, Name, Result, TaskId};
use crate::git::LeftOut;
use crate::ops::scope::TeamScope;
use crate::ops::tasks::prerequisites_of;
use crate::store::assignments::AssignmentStore;
use crate::store::tasks::{Status, Task};

/// What a sync of one worktree did.
#[derive(Clone, Debug, Serialize)]
pub struct Synced {
    /// Whose worktree.
    pub agent: Name,
    /// What was merged into it: its base branch, and `task <id>` for a task's result.
    pub merged: Vec<String>,
    /// The commit that its uncommitted files were put in first.
    pub checkpoint: Option<String>,
    /// Agents whose work it depends on, but that is in another repository or in no result.
    pub elsewhere: Vec<Name>,
    /// What that commit left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// What could not be brought, in sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Merges into `agent`'s worktree all that it builds on. A conflict is an error, and is left there to
/// be resolved.
pub fn sync(team: &TeamScope, agent: &Name) -> Result<Synced> {
    let workspace = lookup::get(team, agent)
        .map_err(|error| if agent.is_person() { ask_for_agent(team) } else { error })?;
    let agent = &workspace.agent_name;
    let worktree = lookup::worktree_to_change(team, &workspace)?;
    worktree.require_no_operation()?;
    require_own_branch(&workspace, worktree.branch_ref()?.as_deref())?;
    lookup::base(team, &workspace)?;

    let tasks = whole_board(team)?;
    let prerequisites = prerequisites_of(&tasks, &current_tasks(&tasks, agent));
    let upstream = Upstream::fetch(team, &workspace, &prerequisites, false)?;

    let store = AssignmentStore::new(team.paths());
    let _lock = store.lock(agent)?;
    // This comes first, or after a crash others' commits would pass for the agent's own.
    if upstream.has_news()
        && let Some(mut assignment) = store.get(agent)?
        && let Some(work) = &mut assignment.work
    {
        work.brought(upstream.commits());
        store.set(agent, &assignment)?;
    }

    let elsewhere = upstream.elsewhere.clone();
    let Brought { arrival, checkpoint } = upstream.merge(team, &workspace)?;
    if worktree.operation()?.is_some() {
        return Err(Error::refused(format!("the work of '{agent}' conflicts with what it builds on"))
            .hint(format!("{} `git merge --abort` there takes it back.", arrival.notes.join(" "))));
    }
    Ok(Synced {
        agent: agent.clone(),
        merged: arrival.merged,
        checkpoint: checkpoint.as_ref().and_then(|checkpoint| checkpoint.commit.clone()),
        elsewhere,
        left_out: checkpoint.map(|checkpoint| checkpoint.left_out).unwrap_or_default(),
        notes: arrival.notes,
    })
}

/// The tasks that `agent` holds; or, if there are none, those that wait for it.
fn current_tasks(tasks: &[Task], agent: &Name) -> Vec<TaskId> {
    let agent = Actor::from(agent);
    let mut own: Vec<&Task> = tasks
        .iter()
        .filter(|task| task.status != Status::Completed && task.worker().as_ref() == Some(&agent))
        .collect();
    if own.iter().any(|task| task.is_held_by(&agent)) {
        own.retain(|task| task.is_held_by(&agent));
    }
    own.into_iter().map(|task| task.id.clone()).collect()
}

/// A caller with no name who names no agent arrives here under the name that stands for a person.
fn ask_for_agent(team: &TeamScope) -> Error {
    Error::invalid("it is not clear whose worktree to sync")
        .hint(format!("name the agent, as in `clawteam workspace sync {} AGENT`", team.name()))
}
