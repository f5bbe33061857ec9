//! A worker's whole loop in one call.

use std::time::Duration;

use clawteam_transport::Watch;
use serde::Serialize;

use crate::mailbox::Delivery;
use crate::message::{Kind, Message};
use crate::task::{ClaimTask, Task};
use crate::{Error, ErrorKind, Name, Result, Team};

/// Under the two minutes that agent CLIs allow a shell command.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(100);
const MAIL_AT_ONCE: usize = 10;
/// Enough for a node that has just been started to find home.
const FIRST_PATIENCE: Duration = Duration::from_secs(1);

/// What an agent should do now.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Job {
    /// Finish up, and answer this request.
    Shutdown {
        /// For `lifecycle approve-shutdown` or `reject-shutdown`.
        request_id: String,
        /// Who asks.
        from: String,
        /// Why; may be empty.
        reason: String,
        /// The request itself.
        message: Box<Message>,
    },
    /// Read these.
    Mail {
        /// Oldest first.
        messages: Vec<Message>,
    },
    /// Work on this task, which the agent now holds.
    Task {
        /// The task.
        task: Box<Task>,
        /// Whether it builds on other agents' tasks, whose work `workspace sync` brings in.
        sync_first: bool,
    },
    /// Nothing came in time.
    Timeout {
        /// Why the board could not be asked, if it could not.
        #[serde(skip_serializing_if = "Option::is_none")]
        board_unavailable: Option<String>,
    },
}

/// A job, and the hold on whatever mail it contains.
#[must_use = "mail is handed out again unless it is acked"]
pub struct Next {
    /// The agent that it is for.
    pub agent: Name,
    /// What to do.
    pub job: Job,
    /// The mail's claims; empty for a task or a timeout.
    pub delivery: Delivery,
}

impl Team {
    /// Sleeps until the caller has something to do: a shutdown request, else mail, else a task.
    pub fn next(&self, watch: &mut Watch) -> Result<Next> {
        let inbox = self.inbox(None)?;
        let agent: Name = inbox.agent().parse()?;
        self.check_in(&agent);
        self.report_unseen_ends();
        inbox.watch(watch)?;
        self.watch_board(watch)?;
        let (mut patience, mut board_unavailable, mut waiting, mut quarantined) =
            (FIRST_PATIENCE, None, None, 0);
        let found = watch.until(|| {
            let mut delivery = inbox.claim_rare(Kind::ShutdownRequest)?;
            if delivery.messages.is_empty() {
                delivery = inbox.claim(MAIL_AT_ONCE)?;
                quarantined += delivery.quarantined;
            }
            if delivery.messages.len() > 1
                && delivery.messages.iter().any(|message| message.kind == Kind::ShutdownRequest)
            {
                // It came between the two looks.
                drop(delivery);
                delivery = inbox.claim_where(1, |message| message.kind == Kind::ShutdownRequest)?;
            }
            if let Some(job) = Job::for_mail(&mut delivery.messages) {
                return Ok(Some((job, delivery)));
            }
            // Later looks do not wait for home: its return wakes the watch, and mail must not queue behind it.
            match self.run_within(ClaimTask, std::mem::take(&mut patience)) {
                Ok(Some(task)) => {
                    let sync_first = task.builds_on_others && self.workspace(&agent).is_ok();
                    return Ok(Some((Job::Task { task: Box::new(task), sync_first }, delivery)));
                }
                Ok(None) => board_unavailable = None,
                Err(error) if error.kind == ErrorKind::Unavailable => board_unavailable = Some(error.message),
                Err(error) => return Err(error),
            }
            if waiting.is_none() {
                waiting = self.mark_waiting(&agent)?;
            }
            Ok::<_, Error>(None)
        })?;
        let (job, mut delivery) = found.unwrap_or((Job::Timeout { board_unavailable }, Delivery::default()));
        delivery.quarantined = quarantined;
        Ok(Next { agent, job, delivery })
    }
}

impl Job {
    fn for_mail(messages: &mut Vec<Message>) -> Option<Self> {
        if messages.first()?.kind != Kind::ShutdownRequest {
            return Some(Self::Mail { messages: std::mem::take(messages) });
        }
        let message = messages.remove(0);
        Some(Self::Shutdown {
            request_id: message.request_id.clone().unwrap_or_default(),
            from: message.from.clone(),
            reason: message.detail("reason").unwrap_or_default().to_owned(),
            message: Box::new(message),
        })
    }
}
