//! Waiting for the whole board to be done.

use std::mem;
use std::time::{Duration, Instant};

use clawteam_transport::Watch;
use clawteam_transport::p2p::NodeHandle;
use serde::Serialize;

use super::access::watch_board;
use super::holding::{Review, ReviewTasks};
use super::query::{ListTasks, TaskList};
use crate::base::{Error, Result};
use crate::ops::mail::Inbox;
use crate::ops::network;
use crate::ops::scope::TeamScope;
use crate::store::mail::Message;
use crate::store::tasks::verbs::Abandoned;
use crate::store::tasks::{Counts, Task};

/// Something that happened during [`Team::wait_for_tasks`](crate::Team::wait_for_tasks).
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum WaitEvent<'a> {
    /// The counts have changed.
    Progress(Counts),
    /// Mail came; it is acked once this has been handled.
    Message(&'a Message),
    /// A dead agent's tasks are back on the board.
    AgentDead(&'a Abandoned),
    /// The wait is over.
    Result(&'a WaitResult),
}

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WaitOutcome {
    /// Every task is completed.
    Completed,
    /// Some task is not.
    Timeout,
    /// All that can be read is completed, but some file cannot be.
    Damaged,
}

/// What [`Team::wait_for_tasks`](crate::Team::wait_for_tasks) gives.
#[derive(Debug, Serialize)]
pub struct WaitResult {
    /// How it ended.
    pub status: WaitOutcome,
    /// In seconds.
    pub elapsed: f64,
    /// The number of tasks in each state.
    #[serde(flatten)]
    pub counts: Counts,
    /// How many messages were handed over.
    pub messages_received: usize,
    /// Every task; none if home was away at the end.
    pub task_details: Vec<Task>,
    /// One error for each task that cannot be read.
    pub damaged: Vec<Error>,
}

/// Sleeps until every task is completed or `watch` ends, passing on the mail of `agent`.
pub fn wait_for_all(
    team: &TeamScope,
    agent: Option<&str>,
    watch: &mut Watch,
    report: impl FnMut(WaitEvent) -> Result<()>,
) -> Result<WaitResult> {
    let start = Instant::now();
    let inbox = inbox_to_read(team, agent)?;
    watch_board(team, watch)?;
    if let Some(inbox) = &inbox {
        inbox.watch(watch)?;
    }

    let mut wait =
        Wait { team, inbox, report, patience: NodeHandle::PATIENCE, counts: None, messages_received: 0 };
    let outcome = watch.until(|| wait.look())?.unwrap_or(WaitOutcome::Timeout);

    let (list, counts) = match (network::run_within(team, ListTasks::default(), wait.patience), wait.counts) {
        (Ok(list), Some(counts)) if outcome != WaitOutcome::Timeout => (list, counts),
        (Ok(list), _) => {
            let counts = Counts::of(&list.tasks, list.damaged.len());
            (list, counts)
        }
        (Err(error), Some(last_heard)) if error.is_unavailable() => (TaskList::default(), last_heard),
        (Err(error), _) => return Err(error),
    };
    let result = WaitResult {
        status: outcome,
        elapsed: start.elapsed().as_millis() as f64 / 1000.0,
        counts,
        messages_received: wait.messages_received,
        task_details: list.tasks,
        damaged: list.damaged,
    };
    (wait.report)(WaitEvent::Result(&result))?;
    Ok(result)
}

/// That of `agent`; or else the caller's if it is a member, or the leader's if that lives here.
fn inbox_to_read(team: &TeamScope, agent: Option<&str>) -> Result<Option<Inbox>> {
    if agent.is_some() {
        return Inbox::open(team, agent).map(Some);
    }
    let roster = team.roster()?;
    let reader = team.find_member(&roster, &team.identity().name_or_default()).or(roster.leader())?;
    if !roster.lives_here(&reader.name) {
        return Ok(None);
    }
    Inbox::open(team, Some(&reader.inbox())).map(Some)
}

struct Wait<'a, R> {
    team: &'a TeamScope,
    inbox: Option<Inbox>,
    report: R,
    /// Only the first look waits for home. After that, home's return wakes the watch.
    patience: Duration,
    /// As last reported.
    counts: Option<Counts>,
    messages_received: usize,
}

impl<R: FnMut(WaitEvent) -> Result<()>> Wait<'_, R> {
    /// Reports what is new, and gives the outcome if the wait is over.
    fn look(&mut self) -> Result<Option<WaitOutcome>> {
        let review = match network::run_within(self.team, ReviewTasks, mem::take(&mut self.patience)) {
            Ok(review) => Some(review),
            Err(error) if error.is_unavailable() => None,
            Err(error) => return Err(error),
        };
        // Mail is read after the board, so that what was sent before the last completion is not missed.
        self.pass_mail_on()?;
        let Some(Review { counts, abandoned, damaged }) = review else { return Ok(None) };

        for abandoned in &abandoned {
            (self.report)(WaitEvent::AgentDead(abandoned))?;
        }
        if self.counts != Some(counts) {
            self.counts = Some(counts);
            (self.report)(WaitEvent::Progress(counts))?;
        }

        if counts.completed + damaged.len() < counts.total {
            return Ok(None);
        }
        Ok(Some(if damaged.is_empty() { WaitOutcome::Completed } else { WaitOutcome::Damaged }))
    }

    fn pass_mail_on(&mut self) -> Result<()> {
        let Some(inbox) = &self.inbox else { return Ok(()) };
        inbox.drain(usize::MAX, |delivery| {
            self.messages_received += delivery.messages.len();
            delivery.messages.iter().try_for_each(|message| (self.report)(WaitEvent::Message(message)))
        })
    }
}
