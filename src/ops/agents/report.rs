//! What follows an agent's end: its tasks return to the board, the leader is told once, and the hooks run.
//!
//! Its supervisor usually does this. If that was killed, its guard does; after a reboot, the next
//! command that looks; and with home away, the node finishes it later. The run's `released` and
//! `reported` say what is left to do, and a lock keeps two of them from doing it twice.

use super::find;
use super::output::last_output;
use super::processes::end_agent_processes;
use crate::base::{Error, ErrorKind, Name, Result, TaskId, text};
use crate::ops::hooks::{self, Event};
use crate::ops::liveness::{self, Liveness};
use crate::ops::network::{self, SHORT_PATIENCE};
use crate::ops::scope::TeamScope;
use crate::ops::tasks::{ListTasks, ReleaseTasks};
use crate::ops::{costs, mail, results};
use crate::store::mail::Draft;
use crate::store::roster::Member;
use crate::store::runs::{Exit, Run, RunStore};
use crate::store::tasks::Status;

/// What reporting an agent's end did.
#[derive(Default)]
pub struct Report {
    /// The tasks that it returned to the board.
    pub released: Vec<TaskId>,
    /// How the agent ended, if this report was the first. Its hooks are then due.
    pub newly_ended: Option<Exit>,
}

/// Reports the end of `agent` as far as that is still to do, and runs the hooks. Gives the tasks that
/// this returned to the board.
pub fn report_end_with_hooks(team: &TeamScope, agent: &Name) -> Result<Vec<TaskId>> {
    let report = report_end(team, agent)?;
    if let Some(exit) = report.newly_ended {
        fire_exit_hooks(team, agent, exit);
    }
    Ok(report.released)
}

/// The same, but the caller runs the hooks, once it holds no lock.
pub fn report_end(team: &TeamScope, agent: &Name) -> Result<Report> {
    let runs = RunStore::new(team.paths());
    let _lock = runs.lock_report(agent)?;
    let Some(run) = runs.get(agent)? else { return Ok(Report::default()) };
    if run.is_settled() || liveness::of_run(team, agent, &run)? != Liveness::Dead {
        return Ok(Report::default());
    }
    let exit = run.exit.unwrap_or_default();
    let is_first_report = !run.reported;
    if liveness::is_being_replaced(team, agent, &run)? {
        // Its tasks pass to the next run. If that never starts, this report is made after all.
        return Ok(Report { released: Vec::new(), newly_ended: run.exit });
    }

    // With no status, its supervisor went first. The agent may work on, and its tasks must not go to
    // another while it does.
    if is_first_report && run.is_supervised() && exit.status().is_none() {
        end_agent_processes(team, agent, &run)?;
    }
    costs::close_abandoned_meter(team, agent);
    let released = release_tasks(team, agent, &run)?;

    let has_released_any = released.as_ref().is_some_and(|tasks| !tasks.is_empty());
    if is_first_report && (run.is_supervised() || has_released_any) {
        tell_of_end(team, agent, &run, released.as_deref())?;
    }

    // Last, so that after a crash here the report is made again rather than lost.
    runs.edit(agent, &run.id, |run| {
        run.exit = Some(exit);
        run.released = released.is_some();
        run.reported = true;
    })?;
    Ok(Report { released: released.unwrap_or_default(), newly_ended: is_first_report.then_some(exit) })
}

/// `None` while home is away.
fn release_tasks(team: &TeamScope, agent: &Name, run: &Run) -> Result<Option<Vec<TaskId>>> {
    let request = ReleaseTasks { agent: agent.clone(), only_spawned: run.is_supervised() };
    match hand_in_last_work(team, agent).and_then(|()| network::run_within(team, request, SHORT_PATIENCE)) {
        Ok(released) => Ok(Some(released)),
        Err(error) if error.is_unavailable() => Ok(None),
        // It is no longer in the team, and so holds nothing.
        Err(error) if error.kind == ErrorKind::Refused => Ok(Some(Vec::new())),
        Err(error) => Err(error),
    }
}

/// Home must have what the agent finished, and should have what it began, before its tasks go to others.
fn hand_in_last_work(team: &TeamScope, agent: &Name) -> Result<()> {
    results::send_queued(team).map_err(|error| Error::unavailable(error.message))?;
    match results::note_unfinished(team, agent) {
        Err(error) if !error.is_unavailable() => {
            tracing::warn!("the unfinished work of '{agent}' is only in its worktree: {error}");
            Ok(())
        }
        noted => noted,
    }
}

/// Takes note that `typed` has ended, where no supervisor was there to see it. Gives the tasks that
/// this returned to the board.
pub fn accept_word_of_end(team: &TeamScope, typed: &Name, crashed: bool) -> Result<Vec<TaskId>> {
    let runs = RunStore::new(team.paths());
    let agent = match runs.get(typed)? {
        Some(_) => typed.clone(),
        None => find::local_member(team, Some(typed))?,
    };
    let exit = Exit { uneventful: !crashed, ..Exit::default() };
    let run = runs.get(&agent)?;

    if let Some(run) = &run {
        // Only a supervisor's word counts against the caller's. The Python ClawTeam calls this from
        // the very shell whose id it recorded, and which so still runs.
        if run.is_supervised() && liveness::of_run(team, &agent, run)? == Liveness::Alive {
            return Err(Error::refused(format!("'{agent}' is still running"))
                .hint(format!("`clawteam agent stop {} {agent}` ends it", team.name())));
        }
        if !run.reported {
            runs.record_exit(&agent, &run.id, exit)?;
            return report_end_with_hooks(team, &agent);
        }
    }

    // It was run by hand. If it has an earlier run, only tasks in its hands show that this end is new.
    let released = network::run(team, ReleaseTasks { agent: agent.clone(), only_spawned: false })?;
    if !released.is_empty() {
        tell_of_end(team, &agent, &Run::default(), Some(&released))?;
    }
    if run.is_none() || !released.is_empty() {
        fire_exit_hooks(team, &agent, exit);
    }
    Ok(released)
}

/// Finishes the report of each agent that ended while home was away, or with its supervisor. The
/// node calls this each time that it reaches home. It goes on past a failure, and gives the first.
pub fn finish_all_reports(team: &TeamScope) -> Result<()> {
    let mut first_failure = None;
    for (agent, run) in RunStore::new(team.paths()).all()? {
        if run.is_settled() {
            continue;
        }
        // At home, the board itself notices the end of an agent that has no supervisor.
        let is_left_to_board = !run.is_supervised() && run.exit.is_none() && network::is_home(team)?;
        if !is_left_to_board
            && liveness::of_run(team, &agent, &run)? == Liveness::Dead
            && let Err(error) = report_end_with_hooks(team, &agent)
        {
            first_failure.get_or_insert(error);
        }
    }
    first_failure.map_or(Ok(()), Err)
}

/// Reports the agents that went down along with their supervisors, as in a reboot. Its failure is no
/// concern of the command that happens to call it.
pub fn report_lost_supervisors(team: &TeamScope) {
    for (agent, run) in RunStore::new(team.paths()).all().unwrap_or_default() {
        let is_unseen = run.is_supervised()
            && run.exit.is_none()
            && matches!(liveness::of_run(team, &agent, &run), Ok(Liveness::Dead));
        if is_unseen && let Err(error) = report_end_with_hooks(team, &agent) {
            tracing::warn!("the end of '{agent}' is not yet reported: {error}");
        }
    }
}

/// `released` is `None` while home is away.
fn tell_of_end(team: &TeamScope, agent: &Name, run: &Run, released: Option<&[TaskId]>) -> Result<()> {
    let exit = run.exit.unwrap_or_default();
    let mut said = format!("Agent '{agent}' {exit}");
    if run.restarts > 0 {
        said += &format!(", after {}", text::count(run.restarts as usize, "restart"));
    }
    said += ".";
    match released {
        Some(released) => said += &describe_tasks(team, agent, released),
        None => said += " Its tasks return to the board once its host reaches home.",
    }
    said += &last_output(team, agent);

    tell_leader_of(team, agent, "agent_exited", Draft::text(said).with("exitCode", &status_text(exit)))
}

/// Sentences on the tasks that are back on the board, and on those that only `agent` may claim.
fn describe_tasks(team: &TeamScope, agent: &Name, released: &[TaskId]) -> String {
    let mut said = String::new();
    if !released.is_empty() {
        said += &format!(" Back on the board: {}.", text::brief_list(released, ", "));
    }

    let its_own = ListTasks { owner: Some(agent.to_string()), ..ListTasks::default() };
    let owned = network::run_within(team, its_own, SHORT_PATIENCE).unwrap_or_default().tasks;
    let waiting: Vec<&TaskId> =
        owned.iter().filter(|task| task.status != Status::Completed).map(|task| &task.id).collect();
    if !waiting.is_empty() {
        let waiting = text::brief_list(&waiting, ", ");
        said += &format!(" Waiting for it, until it is spawned again or they get another owner: {waiting}.");
    }
    said
}

/// Sends the leader word of `agent` under `key`, unless that is the leader, or this host is no longer
/// in the team.
pub fn tell_leader_of(team: &TeamScope, agent: &Name, key: &str, draft: Draft) -> Result<()> {
    let roster = team.roster()?;
    let is_leader = roster.leader()?.name == *agent;
    // Its pool starts it again, and says so itself if that does not help.
    let is_left_to_pool = key == "agent_exited" && roster.find(agent, None).is_ok_and(Member::is_of_pool);
    let is_excluded = roster.fabric.is_some_and(|fabric| fabric.excluded);
    if !is_leader && !is_excluded && !is_left_to_pool {
        mail::tell_leader(team, Draft { from: Some(agent.clone()), key: Some(key.into()), ..draft })?;
    }
    Ok(())
}

/// The caller must hold no lock.
pub fn fire_exit_hooks(team: &TeamScope, agent: &Name, exit: Exit) {
    let status = status_text(exit);
    let name = ("agent_name", agent.as_str());
    let code = ("exit_code", status.as_str());

    hooks::fire(team, Event::WorkerExit, &[name, code]);
    if exit.is_crash() {
        hooks::fire(team, Event::WorkerCrash, &[name, code, ("error", &exit.to_string())]);
    }
}

/// Empty if the status is not known.
fn status_text(exit: Exit) -> String {
    exit.status().map(|status| status.to_string()).unwrap_or_default()
}
