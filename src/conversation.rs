//! Requests and their answers: to join, to approve a plan, to shut down, or any question.
//!
//! They are ordinary mail. A request is looked up in the history, so it can be answered whether
//! or not it has been read, answering touches no inbox, and home need not be online.

mod idle;
mod join;
mod plan;
mod shutdown;

use clawteam_transport::Watch;
pub(crate) use idle::HasUnreadStatus;
pub use join::JoinState;

use crate::mailbox::{Delivery, Sent};
use crate::message::{Draft, Kind, Message};
use crate::{Error, Result, Team, text};

/// The kinds of message that make up one sort of conversation.
struct Topic {
    what: &'static str,
    request: Kind,
    yes: Kind,
    no: Kind,
}

const JOIN: Topic = Topic {
    what: "join request",
    request: Kind::JoinRequest,
    yes: Kind::JoinApproved,
    no: Kind::JoinRejected,
};
const PLAN: Topic = Topic {
    what: "plan",
    request: Kind::PlanApprovalRequest,
    yes: Kind::PlanApproved,
    no: Kind::PlanRejected,
};
const SHUTDOWN: Topic = Topic {
    what: "shutdown request",
    request: Kind::ShutdownRequest,
    yes: Kind::ShutdownApproved,
    no: Kind::ShutdownRejected,
};

/// A request, and its latest answer.
struct Exchange {
    request: Message,
    answer: Option<Message>,
}

impl Team {
    /// Sends a question, and sleeps until the reply to it comes. Other mail stays unread. The
    /// delivery is empty if `watch` ends first; a later reply then arrives as ordinary mail.
    pub fn ask(&self, to: &str, draft: Draft, watch: &mut Watch) -> Result<(Sent, Delivery)> {
        let inbox = self.inbox(draft.from.as_deref())?;
        let question = self.send(to, draft.with("expectsReply", "true"))?;
        inbox.watch(watch)?;
        let reply = watch.until(|| {
            let reply =
                inbox.claim_where(1, |message| message.reply_to.as_ref() == Some(&question.message.id))?;
            Ok::<_, Error>(Some(reply).filter(|reply| !reply.messages.is_empty()))
        })?;
        Ok((question, reply.unwrap_or_default()))
    }

    fn exchange(&self, topic: &Topic, request_id: &str) -> Result<Exchange> {
        let mut answer = None;
        let request = self.find_in_history(|message| {
            let belongs = message.request_id.as_ref().is_some_and(|id| text::same_word(id, request_id));
            if belongs && [topic.yes, topic.no].contains(&message.kind) {
                answer.get_or_insert_with(|| message.clone());
            }
            belongs && message.kind == topic.request
        })?;
        let request = request.ok_or_else(|| {
            Error::not_found(format!("this host has seen no {} '{request_id}'", topic.what))
                .hint(format!("`clawteam inbox log {}` shows the requests", self.name()))
        })?;
        Ok(Exchange { request, answer })
    }

    /// Sends `draft` as the answer to `request`.
    fn answer(&self, request: &Message, to: &str, draft: Draft) -> Result<Sent> {
        self.send(
            to,
            Draft {
                request_id: request.request_id.clone(),
                reply_to: Some(request.id.clone()),
                force: true,
                ..draft
            },
        )
    }

    /// Who signs the leader's answers: the caller if it has a name, or else the leader where it lives.
    fn deciding_agent(&self) -> Result<Option<crate::Name>> {
        let roster = self.roster()?;
        let leader =
            Some(roster.leader()?.name.clone()).filter(|leader| roster.remote_host(leader).is_none());
        Ok(self.clawteam().identity().name.clone().or(leader))
    }
}
