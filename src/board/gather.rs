//! What home reads and collects for a board. The parts are read side by side, since each is large.

use std::cmp::Reverse;
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use clawteam_transport::p2p::HostId;
use serde::{Deserialize, Serialize};

use super::summary::Summary;
use super::{DeadLetters, Kanban, Records};
use crate::cost::ShowCosts;
use crate::task::{Counts, ListTasks, Status, Task};
use crate::workspace::Conflict;
use crate::{Error, ErrorKind, Operation, Result, Team};

const REQUEST_BYTES: usize = 256 << 10;

/// The mail that is stuck on the host that is asked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct HostReport;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Stuck {
    queued: Vec<(HostId, usize)>,
    dead_letters: Vec<DeadLetters>,
}

impl Operation for HostReport {
    const NAME: &'static str = "board.host";
    type Output = Stuck;

    fn apply(self, team: &Team) -> Result<Stuck> {
        let (fabric, mut stuck) = (team.fabric()?, Stuck::default());
        if let Some(fabric) = &fabric {
            for id in fabric.peers().map(|host| host.key.id()) {
                stuck.queued.push((id, team.p2p_transport(fabric).queued(id)?));
            }
        }
        let this_host = fabric.as_ref().and_then(|fabric| fabric.hosts.get(fabric.this_host));
        for inbox in team.dead_letters(None, &[])?.chunk_by(|one, other| one.agent == other.agent) {
            let (last, host) = (&inbox[inbox.len() - 1], this_host.map(|host| host.name.clone()));
            let (agent, error) = (last.agent.clone(), last.error.clone());
            stuck.dead_letters.push(DeadLetters { agent, host, count: inbox.len(), error });
        }
        Ok(stuck)
    }
}

/// All that home keeps, with the mail that is stuck anywhere.
#[derive(Serialize, Deserialize)]
pub(super) struct HomeReport;

impl Operation for HomeReport {
    const NAME: &'static str = "board.home";
    type Output = Records;

    fn apply(self, team: &Team) -> Result<Records> {
        let (roster, mut records) = (team.roster()?, Records::default());
        let damaged = &mut records.damaged;
        thread::scope(|scope| {
            let stuck = scope.spawn(|| ask_every_host(team, HostReport));
            let tasks = scope.spawn(|| ListTasks::default().apply(team));
            let costs = scope.spawn(|| ShowCosts { agent: None, summary_only: true }.apply(team));

            let mut summary = or_noted(Summary::of(team), damaged);
            for request in summary.open_requests(team) {
                let request = request.map(|request| Some(request.cut_to(REQUEST_BYTES).labelled(&roster)));
                records.requests.extend(or_noted(request, damaged));
            }
            records.messages =
                summary.take_recent().into_iter().map(|entry| entry.labelled(&roster)).collect();
            records.message_count = summary.count;

            let (list, costs) = (or_noted(finished(tasks), damaged), or_noted(finished(costs), damaged));
            records.task_summary = Counts::of(&list.tasks, list.damaged.len());
            (records.tasks, records.cost) = (Kanban::of(list.tasks), costs.summary);
            damaged.extend([list.damaged, summary.damaged, costs.damaged].concat());

            let stuck =
                or_noted(finished(stuck), damaged).into_iter().map(|report| or_noted(report, damaged));
            let stuck: Vec<_> = stuck.collect();
            records.hosts = or_noted(team.hosts(), damaged);
            for host in &mut records.hosts {
                let queues = stuck.iter().flat_map(|stuck| &stuck.queued).filter(|(id, _)| *id == host.id);
                host.queued = queues.fold(0, |sum, (_, queued)| queued.saturating_add(sum));
            }
            records.dead_letters = stuck.into_iter().flat_map(|stuck| stuck.dead_letters).collect();
        });
        Ok(records)
    }
}

/// The conflicts among the worktrees of the host that is asked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct HostConflicts;

impl Operation for HostConflicts {
    const NAME: &'static str = "board.conflicts.here";
    type Output = Vec<Conflict>;

    fn apply(self, team: &Team) -> Result<Vec<Conflict>> {
        team.conflicts()
    }
}

/// The same for each host that is online.
#[derive(Serialize, Deserialize)]
pub(super) struct TeamConflicts;

impl Operation for TeamConflicts {
    const NAME: &'static str = "board.conflicts";
    type Output = Vec<Result<Vec<Conflict>>>;

    fn apply(self, team: &Team) -> Result<Self::Output> {
        ask_every_host(team, HostConflicts)
    }
}

/// On home: its own answer, and that of each host that is online.
fn ask_every_host<O>(team: &Team, question: O) -> Result<Vec<Result<O::Output>>>
where
    O: Operation<Output: Send> + Copy + Send,
{
    let online = team.online_peers()?;
    Ok(thread::scope(|scope| {
        let asked: Vec<_> = online
            .iter()
            .map(|host| scope.spawn(move || team.call(host, question, Duration::ZERO)))
            .collect();
        let own = question.apply(team);
        // One that has just gone shows as away.
        let theirs = asked.into_iter().map(finished).filter(|answer| !answer.as_ref().is_err_and(is_away));
        std::iter::once(own).chain(theirs).collect()
    }))
}

impl Kanban {
    fn of(mut tasks: Vec<Task>) -> Self {
        tasks.sort_by_key(|task| task.priority);
        let mut kanban = Self::default();
        for task in tasks {
            match task.status {
                Status::Pending => kanban.pending.push(task),
                Status::InProgress => kanban.in_progress.push(task),
                Status::Completed => kanban.completed.push(task),
                Status::Blocked => kanban.blocked.push(task),
            }
        }
        kanban.completed.sort_by_cached_key(|task| Reverse(task.updated_at.clone()));
        kanban
    }
}

pub(super) fn is_away(error: &Error) -> bool {
    error.kind == ErrorKind::Unavailable
}

pub(super) fn or_noted<T: Default>(result: Result<T>, damaged: &mut Vec<Error>) -> T {
    result.map_err(|error| damaged.push(error)).unwrap_or_default()
}

pub(super) fn finished<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().expect("reading does not panic")
}
