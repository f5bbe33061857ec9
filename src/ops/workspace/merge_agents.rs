//! Merging finished work that is in no task's result, an agent at a time.
//!
//! That is the work of a team that does not use the board, and of tasks that were completed without a commit.
//! Work that is skipped, or that fails to merge, holds back the work that builds on it and no other.

use std::collections::BTreeSet;

use super::changes::unmerged_commits;
use super::check::Checker;
use super::dependencies::Dependencies;
use super::lookup;
use super::merge::{MergeOptions, Source, merge_source, remote_sources};
use super::merge_report::{MergeReport, Outcome};
use crate::base::{Actor, Error, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::network;
use crate::ops::scope::TeamScope;
use crate::ops::tasks::{ListArchivedTasks, ListTasks};
use crate::store::assignments::AssignmentStore;
use crate::store::runs::RunStore;
use crate::store::tasks::{Status, Task};

/// An agent whose turn has not come yet.
struct Candidate {
    source: Source,
    why_unfinished: Option<String>,
}

/// Merges the work of each such agent that has finished. Gives the agents whose work stays unmerged.
pub fn merge_agents(
    team: &TeamScope,
    tasks: &[Task],
    options: &MergeOptions,
    mut checker: Option<&mut Checker>,
    progress: &mut dyn FnMut(MergeReport),
) -> Result<Vec<Name>> {
    // A board that is empty because all was archived is one that the team uses.
    if tasks.is_empty() && !network::run(team, ListArchivedTasks(ListTasks::default()))?.tasks.is_empty() {
        return Ok(Vec::new());
    }
    let mut waiting = candidates(team, tasks)?;
    if waiting.is_empty() {
        return Ok(Vec::new());
    }
    let dependencies = Dependencies::of(tasks);

    let mut reports = Vec::new();
    let mut left_unmerged = Vec::new();
    while let Some(Candidate { source, why_unfinished }) = take_next(&mut waiting, &dependencies) {
        let agent = source.agent();
        let why_skipped = why_unfinished.or_else(|| why_held_back(agent, &left_unmerged, &dependencies));
        let outcome = match why_skipped {
            Some(reason) => Outcome::Skipped { reason },
            None if options.dry_run => Outcome::WouldMerge { target: None, files: Vec::new() },
            None => match merge_source(team, &source, options, checker.as_deref_mut()) {
                Ok(Some(merge)) => Outcome::Merged { merge },
                // A member on another host that has no worktree is not worth a report.
                Ok(None) => continue,
                Err(error) => {
                    Outcome::Failed { error: name_merged_dependents(error, agent, &reports, &dependencies) }
                }
            },
        };

        let leaves_work_unmerged = match outcome {
            Outcome::Merged { .. } | Outcome::WouldMerge { .. } => false,
            Outcome::Skipped { .. } => may_have_unmerged_commits(team, &source),
            Outcome::Failed { .. } => true,
        };
        if leaves_work_unmerged {
            left_unmerged.push(agent.clone());
        }

        let report = MergeReport::of_agent(agent, outcome);
        progress(report.clone());
        reports.push(report);
    }
    Ok(left_unmerged)
}

/// Every agent that may have such work, all judged before any merge changes what they are judged by.
fn candidates(team: &TeamScope, tasks: &[Task]) -> Result<Vec<Candidate>> {
    let local = lookup::list(team)?.into_iter().map(|workspace| Source::Local(Box::new(workspace)));
    let remote = remote_sources(team)?;

    let mut workers: BTreeSet<Actor> =
        tasks.iter().filter(|task| task.status == Status::Completed).filter_map(Task::worker).collect();
    // An agent's attempts hold all its earlier work, and say what of that is unfinished.
    for attempt in tasks.iter().flat_map(Task::attempts) {
        workers.remove(&Actor::from(&attempt.agent));
    }

    let mut candidates = Vec::new();
    for source in local.chain(remote) {
        if !tasks.is_empty() && !workers.contains(&Actor::from(source.agent())) {
            continue;
        }
        let why_unfinished = why_unfinished(team, source.agent(), tasks)?;
        candidates.push(Candidate { source, why_unfinished });
    }
    Ok(candidates)
}

/// The unfinished go first, so that they hold back whoever builds on them. Then comes whoever builds on
/// the fewest of those still waiting. That need not be none, because agents can wait for each other in
/// a ring though tasks cannot: a leader plans, and later reviews.
fn take_next(waiting: &mut Vec<Candidate>, dependencies: &Dependencies) -> Option<Candidate> {
    let waiting_agents: BTreeSet<Actor> =
        waiting.iter().map(|candidate| Actor::from(candidate.source.agent())).collect();

    let (next, _) = waiting.iter().enumerate().min_by_key(|(_, candidate)| {
        let is_finished = candidate.why_unfinished.is_none();
        let waits_for = dependencies.count_upstream(candidate.source.agent(), &waiting_agents);
        (is_finished, waits_for)
    })?;
    Some(waiting.remove(next))
}

fn why_held_back(agent: &Name, left_unmerged: &[Name], dependencies: &Dependencies) -> Option<String> {
    let other = left_unmerged.iter().find(|other| dependencies.builds_on(agent, other))?;
    Some(format!("it builds on the work of '{other}', which is not merged"))
}

/// In a ring, work can land before the work that it builds on fails to. The user must hear of that.
fn name_merged_dependents(
    mut error: Error,
    agent: &Name,
    reports: &[MergeReport],
    dependencies: &Dependencies,
) -> Error {
    for MergeReport { agent: other, outcome, .. } in reports {
        if matches!(outcome, Outcome::Merged { .. }) && dependencies.builds_on(other, agent) {
            error =
                error.noting(format!("; '{other}' is merged already, and one of its tasks builds on this"));
        }
    }
    error
}

/// False only where this host can see that there are none.
fn may_have_unmerged_commits(team: &TeamScope, source: &Source) -> bool {
    match source {
        Source::Local(workspace) => !matches!(unmerged_commits(team, &workspace.agent_name), Ok(0)),
        _ => true,
    }
}

/// Why the work of `agent` should not be merged unless the user names it. `None` if it is finished.
fn why_unfinished(team: &TeamScope, agent: &Name, tasks: &[Task]) -> Result<Option<String>> {
    let worker = Some(Actor::from(agent));
    let own_tasks: Vec<&Task> = tasks.iter().filter(|task| task.worker() == worker).collect();
    if let Some(open) = own_tasks.iter().find(|task| task.status != Status::Completed) {
        return Ok(Some(format!("its task {} is {}", open.id, open.status)));
    }
    if was_cut_short(team, agent, tasks)? {
        return Ok(Some("it was cut short, so look at its work and merge it by name".into()));
    }
    if let Some(last) = AssignmentStore::new(team.paths()).get(agent)?
        && !last.is_finished
        && !own_tasks.iter().any(|task| task.id == last.task.id)
    {
        return Ok(Some(format!("it left task {} unfinished; name it to merge it anyway", last.task.id)));
    }
    if !own_tasks.is_empty() {
        return Ok(None);
    }

    // In a team that does not use the board, an agent has finished when it has ended.
    if tasks.is_empty() && liveness::of(team, agent)? == Liveness::Dead {
        return Ok(None);
    }
    Ok(Some("it has completed no task; name it to merge it anyway".into()))
}

/// Whether the agent's last run may have ended in the middle of its work.
fn was_cut_short(team: &TeamScope, agent: &Name, tasks: &[Task]) -> Result<bool> {
    let last_run = RunStore::new(team.paths()).get(agent)?;
    let Some(exit) = last_run.and_then(|run| run.exit) else { return Ok(false) };
    if tasks.is_empty() {
        return Ok(exit.is_crash());
    }
    if !exit.is_crash() && !exit.stopped {
        return Ok(false);
    }

    // Whatever task it held has gone back to the board, and it may have left half of that.
    let was_released = |task: &Task| task.status == Status::Pending && !task.started_at.is_empty();
    Ok(tasks.iter().any(was_released) || has_uncommitted_files(team, agent).unwrap_or(false))
}

pub fn has_uncommitted_files(team: &TeamScope, agent: &Name) -> Result<bool> {
    let workspace = lookup::get(team, agent)?;
    let files = lookup::worktree(team, &workspace)?.uncommitted_files()?;
    Ok(!files.is_empty())
}
