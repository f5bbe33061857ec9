//! A worker's whole loop in one call: sleep until there is something to do, and hand it over.

use std::mem;
use std::time::{Duration, Instant};

use clawteam_transport::Watch;
use clawteam_transport::durable::Lock;
use serde::Serialize;

use super::mail::{Delivery, Inbox};
use super::network::SHORT_PATIENCE;
use super::results::{self, Claim};
use super::scope::TeamScope;
use super::{agents, tasks};
use crate::base::{Error, Name, Result};
use crate::store::mail::{Kind, Message};
use crate::store::runs::RunStore;
use crate::store::tasks::Task;

/// Under the two minutes that agent CLIs allow a shell command.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(100);
const MAIL_AT_ONCE: usize = 10;
/// Giving a task back wakes this very wait, so it must not claim again at once.
const PAUSE_AFTER_WITHHOLDING: Duration = Duration::from_secs(4);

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
        /// The task. The agent's worktree has the code that it builds on.
        task: Box<Task>,
    },
    /// Nothing came in time.
    Timeout {
        /// Why the board could not be asked, if it could not.
        #[serde(skip_serializing_if = "Option::is_none")]
        board_unavailable: Option<String>,
        /// Why a task that is ready was not handed out.
        #[serde(skip_serializing_if = "Option::is_none")]
        withheld: Option<Error>,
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
        withheld: None,
        quarantined: 0,
        waiting: None,
    };
    let (job, mut delivery) = match watch.until(|| search.look())? {
        Some(found) => found,
        None => (search.timeout(), Delivery::default()),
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
    withheld: Option<Withholding>,
    quarantined: usize,
    /// Shows the agent as idle, from the first look that finds nothing.
    waiting: Option<Lock>,
}

struct Withholding {
    error: Error,
    /// No task is claimed before this.
    until: Instant,
}

impl Search<'_> {
    fn timeout(&self) -> Job {
        let withheld = self.withheld.as_ref().map(|withheld| withheld.error.clone());
        Job::Timeout { board_unavailable: self.board_unavailable.clone(), withheld }
    }

    fn look(&mut self) -> Result<Option<(Job, Delivery)>> {
        if let Some(mut delivery) = self.claim_mail()?.if_any() {
            let job = job_for_mail(mem::take(&mut delivery.messages));
            return Ok(Some((job, delivery)));
        }
        if let Some(job) = self.claim_task()? {
            return Ok(Some((job, Delivery::default())));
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

    fn claim_task(&mut self) -> Result<Option<Job>> {
        if self.withheld.as_ref().is_some_and(|withheld| Instant::now() < withheld.until) {
            return Ok(None);
        }
        self.board_unavailable = None;
        self.withheld = None;

        match results::claim(self.team, mem::take(&mut self.patience)) {
            Ok(Claim::Task(task)) => Ok(Some(Job::Task { task })),
            Ok(Claim::Nothing) => Ok(None),
            Ok(Claim::Withheld { error, is_news }) => {
                self.withheld = Some(Withholding { error, until: Instant::now() + PAUSE_AFTER_WITHHOLDING });
                // The agent may be able to mend it, and so hears of it at once, but only the first time.
                Ok(is_news.then(|| self.timeout()))
            }
            // Raising the budget wakes this wait.
            Ok(Claim::OverBudget(error)) => {
                self.withheld = Some(Withholding { error, until: Instant::now() });
                Ok(None)
            }
            Err(error) if error.is_unavailable() => {
                self.board_unavailable = Some(error.message);
                Ok(None)
            }
            Err(error) => Err(error),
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
