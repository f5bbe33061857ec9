//! Waiting for the whole board to be done.

use std::time::Instant;

use clawteam_transport::Watch;
use clawteam_transport::p2p::NodeHandle;
use serde::Serialize;

use super::{Abandoned, Counts, ListTasks, ReviewTasks, Task, TaskList};
use crate::mailbox::Inbox;
use crate::message::Message;
use crate::{Error, ErrorKind, Result, Team};

/// Something that happened during [`Team::wait_for_tasks`].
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
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum WaitOutcome {
    Completed,
    Timeout,
    /// All that can be read is completed, but some file cannot be.
    Damaged,
}
crate::base::typed_as_word!(WaitOutcome, "outcome");

/// What [`Team::wait_for_tasks`] gives.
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

impl Team {
    /// Sleeps until every task is completed or `watch` ends, passing on the mail of `agent`. By
    /// default that is the caller if it is a member, or else the leader if it lives here.
    pub fn wait_for_tasks(
        &self,
        agent: Option<&str>,
        watch: &mut Watch,
        mut report: impl FnMut(WaitEvent) -> Result<()>,
    ) -> Result<WaitResult> {
        let (start, inbox) = (Instant::now(), self.inbox_for_waiting(agent)?);
        self.watch_board(watch)?;
        inbox.iter().try_for_each(|inbox| inbox.watch(watch))?;
        let (mut last, mut messages_received, mut patience) = (None, 0, NodeHandle::PATIENCE);
        let finished = watch.until(|| {
            let review = match self.run_within(ReviewTasks, std::mem::take(&mut patience)) {
                // Home may be back before the time is up, and its return wakes the watch.
                Err(error) if error.kind == ErrorKind::Unavailable => None,
                review => Some(review?),
            };
            if let Some(inbox) = &inbox {
                inbox.drain(usize::MAX, |delivery| {
                    messages_received += delivery.messages.len();
                    delivery.messages.iter().try_for_each(|message| report(WaitEvent::Message(message)))
                })?;
            }
            let Some(review) = review else { return Ok(None) };
            review.abandoned.iter().try_for_each(|abandoned| report(WaitEvent::AgentDead(abandoned)))?;
            let counts = review.counts;
            if last.replace(counts) != Some(counts) {
                report(WaitEvent::Progress(counts))?;
            }
            Ok::<_, Error>(
                (counts.completed + review.damaged.len() == counts.total)
                    .then_some((counts, review.damaged.is_empty())),
            )
        })?;
        let (list, as_last_heard) = match self.run_within(ListTasks::default(), patience) {
            Err(error) if error.kind == ErrorKind::Unavailable && last.is_some() => {
                (TaskList::default(), last)
            }
            list => (list?, None),
        };
        let (status, counts) = match finished {
            Some((counts, true)) => (WaitOutcome::Completed, counts),
            Some((counts, false)) => (WaitOutcome::Damaged, counts),
            None => {
                (WaitOutcome::Timeout, as_last_heard.unwrap_or(Counts::of(&list.tasks, list.damaged.len())))
            }
        };
        let elapsed = start.elapsed().as_millis() as f64 / 1000.0;
        let result = WaitResult {
            status,
            elapsed,
            counts,
            messages_received,
            task_details: list.tasks,
            damaged: list.damaged,
        };
        report(WaitEvent::Result(&result))?;
        Ok(result)
    }

    fn inbox_for_waiting(&self, agent: Option<&str>) -> Result<Option<Inbox>> {
        if agent.is_some() {
            return self.inbox(agent).map(Some);
        }
        let (roster, identity) = (self.roster()?, self.clawteam().identity());
        let member = roster.find(&identity.name_or_default(), identity.user.as_ref()).or(roster.leader())?;
        roster.remote_host(&member.name).is_none().then(|| self.inbox(Some(&member.inbox()))).transpose()
    }
}
