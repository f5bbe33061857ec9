//! Completions that wait on this host's disk while home is away.
//!
//! The node sends them when it reaches home. So does any command that they must come before: a claim, which
//! would get the finished task again, and the report of an agent's end, which would free it.

use std::slice;
use std::time::Duration;

use clawteam_transport::p2p::NodeHandle;
use serde::{Deserialize, Serialize};

use super::gather;
use crate::base::{Error, ErrorKind, Identity, Name, Result};
use crate::git::history;
use crate::ops::scope::TeamScope;
use crate::ops::tasks::{ChangeTask, GetTask, NoteAttempt, UpdateTask};
use crate::ops::{code, mail, network};
use crate::store::assignments::AssignmentStore;
use crate::store::mail::Draft;
use crate::store::tasks::{Attempt, Task};
use crate::store::workspaces::WorkspaceStore;

#[derive(Serialize, Deserialize)]
struct Completion {
    agent: Name,
    user: Option<Name>,
    change: ChangeTask,
}

/// Keeps a completion for later. Gives `None` unless it is of the task that the caller was last handed, since
/// only home could judge any other.
pub fn complete_later(team: &TeamScope, update: UpdateTask) -> Result<Option<Task>> {
    let Identity { name: Some(agent), user, .. } = team.identity().clone() else { return Ok(None) };
    let store = AssignmentStore::new(team.paths());
    let Some(assignment) = store.get(&agent)? else { return Ok(None) };
    let task = assignment.task;
    let typed = update.id.trim().to_lowercase();
    if typed.is_empty() || !task.id.to_lowercase().starts_with(&typed) || network::is_home(team)? {
        return Ok(None);
    }

    if assignment.is_finished {
        let is_waiting = |completion: &Completion| completion.change.update.id == task.id;
        let is_queued = store.queue()?.iter().any(|queued| is_waiting(&queued.completion));
        return Ok(is_queued.then_some(Task { is_queued, ..task }));
    }

    let mut result = None;
    if let Some(workspace) = WorkspaceStore::new(team.paths()).find(&agent)? {
        result = Some(gather::result_of(team, &workspace, &task.id)?);
    }
    let change = ChangeTask {
        // By the time that it arrives, force could take the task from someone else.
        update: UpdateTask { id: task.id.clone(), force: false, ..update },
        result: result.clone(),
        late_for_hold: Some(task.held_since.clone()),
    };
    store.enqueue(&Completion { agent: agent.clone(), user, change })?;
    gather::mark_finished(team, &agent, &task.id, result.as_ref())?;

    // Home may have come back, and the node found the queue empty, while this was being written.
    if let Err(error) = send_queued_within(team, Duration::ZERO) {
        tracing::info!("the completion stays queued: {error}");
    }
    Ok(Some(Task { is_queued: true, is_newly_claimed: false, ..task }))
}

/// Sends every completion that waits, in order. One that fails stays, with all after it.
pub fn send_queued(team: &TeamScope) -> Result<()> {
    send_queued_within(team, NodeHandle::PATIENCE)
}

/// The same, waiting only `patience` for a home that is not online.
pub(super) fn send_queued_within(team: &TeamScope, patience: Duration) -> Result<()> {
    let store = AssignmentStore::new(team.paths());
    if store.queue_length()? == 0 {
        return Ok(());
    }

    let _lock = store.lock_queue()?;
    for queued in store.queue::<Completion>()? {
        let Completion { agent, user, change } = &queued.completion;
        let identity = Identity { name: Some(agent.clone()), user: user.clone(), ..team.identity().clone() };
        let as_agent = TeamScope::new(&team.local().with_identity(identity), team.name().clone());

        let unsent =
            |error: Error| error.prefixed(format!("the completion of task {} waits", change.update.id));
        send(&as_agent, agent, change, patience).map_err(unsent)?;
        // After a crash here it is sent again, which home knows for a repeat.
        store.dequeue(&queued)?;
    }
    Ok(())
}

fn send(team: &TeamScope, agent: &Name, change: &ChangeTask, patience: Duration) -> Result<()> {
    let id = &change.update.id;
    // This only finds out whether home is there, with the patience that the caller has.
    if let Err(error) = network::run_within(team, GetTask { id: id.clone() }, patience)
        && error.is_unavailable()
    {
        return Err(error);
    }
    if let Some(result) = &change.result {
        send_commits(team, result)?;
    }

    let refusal = match network::run(team, change.clone()) {
        Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound | ErrorKind::Invalid) => {
            error
        }
        outcome => return outcome.map(drop),
    };
    let mut notice =
        format!("You completed task {id} while home was away, but it does not count: {refusal}.");
    if let Some(result) = &change.result {
        network::run(team, NoteAttempt { id: id.clone(), attempt: result.clone() })?;
        notice += &format!(" Your work is saved as commit {}, here and at home.", result.commit.short());
    }
    mail::send(team, agent, Draft::notice("completion_refused", notice)).map(drop)
}

/// The agent's worktree may have gone since, so the commit is looked for in each of the team's repositories.
fn send_commits(team: &TeamScope, result: &Attempt) -> Result<()> {
    for open in code::repositories::list(team)? {
        if !history::known(&open.repository, slice::from_ref(&result.commit))?.is_empty() {
            return code::send_home(team, &open.repository, &result.commit);
        }
    }
    Err(Error::not_found(format!("no repository of the team on this host has commit {}", result.commit))
        .hint("put the repository back where it was"))
}
