//! A worker's whole loop in one call: sleep until there is something to do, and hand it over.

use std::mem;
use std::time::Duration;

use clawteam_transport::Watch;
use clawteam_transport::durable::Lock;
use serde::Serialize;

use super::mail::{Delivery, Inbox};
use super::network::{self, SHORT_PATIENCE};
use super::scope::TeamScope;
use super::tasks::{self, ClaimTask};
use super::{agents, workspace};
use crate::base::{Name, Result};
use crate::store::mail::{Kind, Message};
use crate::store::runs::RunStore;
use crate::store::tasks::Task;

/// Under the two minutes that agent CLIs allow a shell command.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(100);
const MAIL_AT_ONCE: usize = 10;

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

/// A job, and the claim on whatever mail it contains.
#[must_use = "mail is handed out again unless it is acked"]
pub struct Next {
    /// The agent that it is for.
    pub agent: Name,
    /// What to do.
    pub job: Job,
    /// The mail's claims; empty for a task or a timeout.
    pub delivery: Delivery,
}

/// Sleeps until the caller has something to do: a shutdown request, else mail, else a task.
pub fn wait_for_job(team: &TeamScope, watch: &mut Watch) -> Result<Next> {
    let inbox = Inbox::open(team, None)?;
    let agent = inbox.agent_name()?;
    agents::check_in(team, &agent);
    agents::report_lost_supervisors(team);
    inbox.watch(watch)?;
    tasks::watch_board(team, watch)?;

    let mut search = Search {
        team,
        agent: &agent,
        inbox,
        patience: SHORT_PATIENCE,
        board_unavailable: None,
        quarantined: 0,
        waiting: None,
    };
    let (job, mut delivery) = match watch.until(|| search.look())? {
        Some(found) => found,
        None => (Job::Timeout { board_unavailable: search.board_unavailable }, Delivery::default()),
    };
    delivery.quarantined = search.quarantined;
    Ok(Next { agent, job, delivery })
}

/// What lasts from one look for a job to the next.
struct Search<'a> {
    team: &'a TeamScope,
    agent: &'a Name,
    inbox: Inbox,
    /// Only the first look waits for home. Later its return wakes the watch, and mail must not wait for it.
    patience: Duration,
    board_unavailable: Option<String>,
    quarantined: usize,
    /// Shows the agent as idle, from the first look that finds nothing.
    waiting: Option<Lock>,
}

impl Search<'_> {
    fn look(&mut self) -> Result<Option<(Job, Delivery)>> {
        if let Some(mut delivery) = self.claim_mail()?.if_any() {
            let job = job_for_mail(mem::take(&mut delivery.messages));
            return Ok(Some((job, delivery)));
        }
        if let Some(task) = self.claim_task()? {
            let sync_first = task.builds_on_others && workspace::get(self.team, self.agent).is_ok();
            return Ok(Some((Job::Task { task: Box::new(task), sync_first }, Delivery::default())));
        }
        if self.waiting.is_none() {
            let _in_use = self.team.keep_from_removal()?;
            self.waiting = RunStore::new(self.team.paths()).mark_waiting(self.agent)?;
        }
        Ok(None)
    }

    /// A shutdown request by itself, however much mail is before it; or else the oldest mail.
    fn claim_mail(&mut self) -> Result<Delivery> {
        if let Some(request) = self.inbox.claim_first_of(Kind::ShutdownRequest)?.if_any() {
            return Ok(request);
        }
        let delivery = self.inbox.claim(MAIL_AT_ONCE)?;
        self.quarantined += delivery.quarantined;
        if delivery.messages.len() > 1 && delivery.messages.iter().any(is_shutdown_request) {
            // It came between the two claims, and can be claimed alone only once these are let go.
            drop(delivery);
            return self.inbox.claim_first_of(Kind::ShutdownRequest);
        }
        Ok(delivery)
    }

    fn claim_task(&mut self) -> Result<Option<Task>> {
        self.board_unavailable = None;
        match network::run_within(self.team, ClaimTask, mem::take(&mut self.patience)) {
            Err(error) if error.is_unavailable() => {
                self.board_unavailable = Some(error.message);
                Ok(None)
            }
            claimed => claimed,
        }
    }
}

fn is_shutdown_request(message: &Message) -> bool {
    message.kind == Kind::ShutdownRequest
}

fn job_for_mail(mut messages: Vec<Message>) -> Job {
    let Some(request) = messages.pop_if(|message| is_shutdown_request(message)) else {
        return Job::Mail { messages };
    };
    Job::Shutdown {
        request_id: request.request_id.clone().unwrap_or_default(),
        from: request.from.clone(),
        reason: request.detail("reason").unwrap_or_default().to_owned(),
        message: Box::new(request),
    }
}
