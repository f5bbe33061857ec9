//! The parts of an overview that come from the team's home.
//!
//! To add a part, give [`HomeRecords`] a field and fill it in [`ReadHomeRecords`]. It then reaches
//! every host and every front end, and is kept for the times when home is away.

use std::cmp::Reverse;
use std::thread;

use clawteam_transport::Transport;
use serde::{Deserialize, Serialize};

use super::gather::{ask_every_host, join, or_empty};
use super::history_entry::HistoryEntry;
use super::history_index::{HistoryIndex, is_question_to_person};
use super::landing::{self, LandingStatus};
use super::stuck_mail::{DeadLetters, ReadStuckMail, StuckMail, queued_for};
use crate::base::{Error, Name, Result};
use crate::ops::costs::{CostSummary, ShowCosts};
use crate::ops::network::{self, HostStatus, Operation, SHORT_PATIENCE};
use crate::ops::scope::TeamScope;
use crate::ops::tasks::ListTasks;
use crate::ops::work::{self, Need};
use crate::store::mail::{MailStore, Message};
use crate::store::roster::Roster;
use crate::store::tasks::{Counts, Status, Task};

/// A person approves a plan by what is shown, so far more of it is kept than of other messages.
const MAX_REQUEST_BYTES: usize = 256 << 10;
/// Only so many of the person's unread messages are opened, to see whether they are questions.
const MAX_UNREAD_OPENED: usize = 1000;

/// The part of an [`Overview`](super::Overview) that the team's home keeps or collects.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HomeRecords {
    /// The tasks by state.
    pub tasks: Kanban,
    /// Their numbers.
    pub task_summary: Counts,
    /// Empty for a team on one host. `queued` counts what waits on all the hosts that are online.
    pub hosts: Vec<HostStatus>,
    /// The latest of the whole team's mail, oldest first.
    pub messages: Vec<HistoryEntry>,
    /// The length of the whole history.
    pub message_count: usize,
    /// The plans and join requests that have no answer, oldest first.
    pub requests: Vec<HistoryEntry>,
    /// The questions to the person that have no reply, oldest first.
    #[serde(default)]
    pub questions: Vec<HistoryEntry>,
    /// How many messages the person has yet to read.
    #[serde(default)]
    pub unread_by_person: usize,
    /// How many of those are not questions.
    #[serde(default)]
    pub unread_besides_questions: usize,
    /// What of the pools' and the lander's work waits for a person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub work_needs: Vec<Need>,
    /// What is landing, and the check's latest output. `None` unless `work` lands the team's results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landing: Option<LandingStatus>,
    /// Mail that could not be read or delivered.
    pub dead_letters: Vec<DeadLetters>,
    /// What the agents have reported spending.
    pub cost: CostSummary,
    /// One error for each thing that could not be read.
    pub damaged: Vec<Error>,
}

/// Fetches the records from home, wherever that is.
pub fn read(team: &TeamScope) -> Result<HomeRecords> {
    network::run_within(team, ReadHomeRecords, SHORT_PATIENCE)
}

/// Reads all that home keeps, and asks every host for the mail that is stuck there.
#[derive(Serialize, Deserialize)]
pub struct ReadHomeRecords;

impl Operation for ReadHomeRecords {
    const NAME: &'static str = "board.home";
    type Output = HomeRecords;

    fn apply(self, team: &TeamScope) -> Result<HomeRecords> {
        let roster = team.roster()?;
        let mut damaged = Vec::new();

        // Each of these may be large or far away, so they are read side by side.
        thread::scope(|scope| {
            let stuck_mail = scope.spawn(|| ask_every_host(team, ReadStuckMail));
            let tasks = scope.spawn(|| ListTasks::default().apply(team));
            let costs = scope.spawn(|| ShowCosts { agent: None, summary_only: true }.apply(team));
            let history = or_empty(HistoryIndex::current(team), &mut damaged);
            let requests = fit_to_show(history.open_requests(team), &roster, &mut damaged);
            let questions = fit_to_show(history.open_questions(team), &roster, &mut damaged);

            let unread = MailStore::new(team.paths()).unread_count(&Name::person());
            let unread_by_person = or_empty(unread, &mut damaged);
            let unread_besides_questions = or_empty(besides_questions(team, unread_by_person), &mut damaged);

            let tasks = or_empty(join(tasks), &mut damaged);
            let costs = or_empty(join(costs), &mut damaged);
            let task_summary = Counts::of(&tasks.tasks, tasks.damaged.len());
            let work_needs = or_empty(work::needs(team, &tasks.tasks), &mut damaged);
            let landing = or_empty(landing::read(team, &tasks.tasks), &mut damaged);
            damaged.extend(tasks.damaged);
            damaged.extend_from_slice(history.damaged());
            damaged.extend(costs.damaged);

            let answers = or_empty(join(stuck_mail), &mut damaged);
            let stuck_mail: Vec<StuckMail> =
                answers.into_iter().map(|answer| or_empty(answer, &mut damaged)).collect();
            let mut hosts = or_empty(network::hosts(team), &mut damaged);
            for host in &mut hosts {
                host.queued = queued_for(host.id, &stuck_mail);
            }

            Ok(HomeRecords {
                tasks: Kanban::of(tasks.tasks),
                task_summary,
                hosts,
                message_count: history.message_count(),
                messages: history.into_recent().map(|entry| entry.labelled(&roster)).collect(),
                requests,
                questions,
                unread_by_person,
                unread_besides_questions,
                work_needs,
                landing,
                dead_letters: stuck_mail.into_iter().flat_map(|stuck| stuck.dead_letters).collect(),
                cost: costs.summary,
                damaged,
            })
        })
    }
}

/// How many of the person's `unread` messages are not questions.
fn besides_questions(team: &TeamScope, unread: usize) -> Result<usize> {
    if unread == 0 {
        return Ok(0);
    }
    let opened = MailStore::new(team.paths()).transport().peek(&Name::person(), MAX_UNREAD_OPENED)?;
    let is_question = |body: &[u8]| Message::parse(body).is_ok_and(|message| is_question_to_person(&message));
    let others = opened.iter().filter(|body| !is_question(body)).count();
    Ok(others + unread.saturating_sub(MAX_UNREAD_OPENED))
}

fn fit_to_show(
    open: impl Iterator<Item = Result<HistoryEntry>>,
    roster: &Roster,
    damaged: &mut Vec<Error>,
) -> Vec<HistoryEntry> {
    let mut requests = Vec::new();
    for request in open {
        match request {
            Ok(request) => requests.push(request.cut_to(MAX_REQUEST_BYTES).labelled(roster)),
            Err(error) => damaged.push(error),
        }
    }
    requests
}

/// The tasks in a column for each state. Completed ones are the latest first; the others the most
/// urgent first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Kanban {
    pub pending: Vec<Task>,
    pub in_progress: Vec<Task>,
    pub completed: Vec<Task>,
    pub blocked: Vec<Task>,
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

    /// The columns, in the order that a task passes through them.
    pub fn columns(&self) -> [(Status, &[Task]); 4] {
        [
            (Status::Blocked, &self.blocked),
            (Status::Pending, &self.pending),
            (Status::InProgress, &self.in_progress),
            (Status::Completed, &self.completed),
        ]
    }

    /// The task with this id.
    pub fn get(&self, id: &str) -> Option<&Task> {
        self.columns().into_iter().flat_map(|(_, tasks)| tasks).find(|task| task.id.as_str() == id)
    }
}
