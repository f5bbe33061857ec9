//! What plans, joins and shutdowns share: finding a request, and answering it.

use crate::base::{Error, Name, Remedy, Result, text};
use crate::ops::mail::{self, Sent};
use crate::ops::scope::TeamScope;
use crate::store::mail::{Draft, Kind, MailStore, Message};

/// The kinds of message that make up one sort of request and its answer.
pub struct Topic {
    /// What an error calls the request.
    what: &'static str,
    pub request: Kind,
    pub yes: Kind,
    pub no: Kind,
}

pub const JOIN: Topic = Topic {
    what: "join request",
    request: Kind::JoinRequest,
    yes: Kind::JoinApproved,
    no: Kind::JoinRejected,
};
pub const PLAN: Topic = Topic {
    what: "plan",
    request: Kind::PlanApprovalRequest,
    yes: Kind::PlanApproved,
    no: Kind::PlanRejected,
};
pub const SHUTDOWN: Topic = Topic {
    what: "shutdown request",
    request: Kind::ShutdownRequest,
    yes: Kind::ShutdownApproved,
    no: Kind::ShutdownRejected,
};

impl Topic {
    pub fn answer(&self, is_approved: bool) -> Kind {
        if is_approved { self.yes } else { self.no }
    }
}

pub fn find_request(team: &TeamScope, topic: &Topic, request_id: &str) -> Result<Message> {
    let request = find(team, request_id, &[topic.request])?;
    request.ok_or_else(|| {
        Error::not_found(format!("this host has seen no {} '{request_id}'", topic.what))
            .remedy(Remedy::ListRequests(team.name().clone()))
    })
}

/// The latest answer. By a clock that is behind, it may even sort before its request.
pub fn find_answer(team: &TeamScope, topic: &Topic, request_id: &str) -> Result<Option<Message>> {
    find(team, request_id, &[topic.yes, topic.no])
}

fn find(team: &TeamScope, request_id: &str, kinds: &[Kind]) -> Result<Option<Message>> {
    MailStore::new(team.paths()).find_in_history(|message| {
        let belongs = message.request_id.as_ref().is_some_and(|id| text::same_word(id, request_id));
        belongs && kinds.contains(&message.kind)
    })
}

/// Sends `draft` as the answer to `request`. Whoever asked can be answered, member or not.
pub fn send_answer(team: &TeamScope, request: &Message, to: &str, draft: Draft) -> Result<Sent> {
    let request_id = request.request_id.clone();
    mail::send(team, to, Draft { request_id, reply_to: Some(request.id.clone()), force: true, ..draft })
}

/// Who signs the leader's answers: the caller if it has a name, or else the leader where it lives.
pub fn deciding_agent(team: &TeamScope) -> Result<Option<Name>> {
    let roster = team.roster()?;
    let leader = &roster.leader()?.name;
    let local_leader = roster.lives_here(leader).then(|| leader.clone());
    Ok(team.identity().name.clone().or(local_leader))
}
