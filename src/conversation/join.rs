//! An agent on one of the team's hosts asks the leader to make it a member.

use clawteam_transport::{Watch, random_hex};
use serde::Serialize;

use super::{Exchange, JOIN};
use crate::mailbox::APPLICANT_PREFIX;
use crate::message::{Draft, Message};
use crate::team::AddMember;
use crate::{Error, Name, Result, Team, text};

/// Where a request to join stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum JoinState {
    Pending { request_id: String, team_name: Name, proposed_name: String },
    Approved { request_id: String, assigned_name: String, agent_id: String, team_name: Name },
    Rejected { request_id: String, reason: String },
}

impl JoinState {
    /// The request's id.
    pub fn request_id(&self) -> &str {
        let (Self::Pending { request_id, .. }
        | Self::Approved { request_id, .. }
        | Self::Rejected { request_id, .. }) = self;
        request_id
    }
}

impl Team {
    /// Asks the leader to let `name` in.
    pub fn request_join(&self, name: &Name, capabilities: &str) -> Result<JoinState> {
        let is_taken = self.roster()?.find(name, None).is_ok();
        // An applicant must not write under a member's name; the leader can assign another.
        let from = if is_taken { Name::literal("applicant") } else { name.clone() };
        let draft = Draft {
            from: Some(from),
            request_id: Some(format!("join-{}", random_hex::<6>())),
            ..Draft::of(JOIN.request)
        };
        let sent = self.tell_leader(draft.with("proposedName", name).with("capabilities", capabilities))?;
        Ok(self.join_state(&sent.message))
    }

    /// Looks a request up.
    pub fn join_status(&self, request_id: &str) -> Result<JoinState> {
        let Exchange { request, answer } = self.exchange(&JOIN, request_id)?;
        // By a clock that is behind ours, the answer sorts before the request.
        let is_answer =
            |message: &Message| message.request_id == request.request_id && message.kind != JOIN.request;
        let answer = answer.map_or_else(|| self.find_in_history(is_answer), |answer| Ok(Some(answer)))?;
        Ok(self.join_state(answer.as_ref().unwrap_or(&request)))
    }

    /// Sleeps until a request is answered. It is still pending if `watch` ends first.
    pub fn wait_to_join(&self, pending: JoinState, watch: &mut Watch) -> Result<JoinState> {
        let JoinState::Pending { request_id, proposed_name, .. } = &pending else { return Ok(pending) };
        let name = [APPLICANT_PREFIX, proposed_name].concat();
        self.files().create_inbox(&name)?;
        let inbox = self.inbox(Some(&name))?;
        inbox.watch(watch)?;
        let answered = watch.until(|| {
            let delivery = inbox.claim_where(1, |message| message.request_id.as_ref() == Some(request_id))?;
            let state = delivery.messages.first().map(|answer| self.join_state(answer));
            delivery.ack().map(|()| state)
        })?;
        Ok(answered.unwrap_or(pending))
    }

    /// Makes the applicant a member, on the host that it asked from, and tells it so.
    pub fn approve_join(&self, request_id: &str, assigned_name: Option<Name>) -> Result<JoinState> {
        let (request, proposed) = self.open_join_request(request_id)?;
        let (roster, from) = (self.roster()?, self.deciding_agent()?);
        self.sender(&roster, from.as_ref())?;
        let host = roster.split_address(&request.from)?.1.map(|host| host.key);
        let new = AddMember::named(assigned_name.unwrap_or(proposed));
        let member = match roster.fabric.zip(host).filter(|(fabric, host)| *host != fabric.this_host) {
            None => self.run(new)?,
            Some((_, host)) => self
                .require_home("admits another host's agent")
                .and_then(|()| self.add_member_on(new, Some(host)))?,
        };
        let draft = Draft { from, ..Draft::of(JOIN.yes) }
            .with("assignedName", &member.name)
            .with("agentId", &member.agent_id);
        self.answer_applicant(&request, draft.with("teamName", self.name()))
    }

    /// Turns the applicant down.
    pub fn reject_join(&self, request_id: &str, reason: &str) -> Result<JoinState> {
        let (request, _) = self.open_join_request(request_id)?;
        self.answer_applicant(
            &request,
            Draft { from: self.deciding_agent()?, ..Draft::of(JOIN.no) }.with("reason", reason),
        )
    }

    fn open_join_request(&self, request_id: &str) -> Result<(Message, Name)> {
        let request = self.exchange(&JOIN, request_id)?.request;
        match self.join_status(request_id)? {
            JoinState::Pending { proposed_name, .. } => Ok((request, proposed_name.parse()?)),
            _ => Err(Error::refused(format!(
                "join request {} has been answered",
                text::one_line(request_id, 70)
            ))
            .hint(format!("`clawteam team join-status {} {request_id}` shows how", self.name()))),
        }
    }

    fn answer_applicant(&self, request: &Message, draft: Draft) -> Result<JoinState> {
        let inbox = [APPLICANT_PREFIX, request.detail("proposedName").unwrap_or(&request.from)].concat();
        let inbox =
            self.roster()?.split_address(&request.from)?.1.map_or(inbox.clone(), |host| host.mark(&inbox));
        Ok(self.join_state(&self.answer(request, &inbox, draft)?.message))
    }

    fn join_state(&self, message: &Message) -> JoinState {
        let (request_id, team_name) = (message.request_id.clone().unwrap_or_default(), self.name().clone());
        let detail = |key| message.detail(key).unwrap_or_default().to_owned();
        match message.kind {
            kind if kind == JOIN.yes => JoinState::Approved {
                request_id,
                assigned_name: detail("assignedName"),
                agent_id: detail("agentId"),
                team_name,
            },
            kind if kind == JOIN.no => JoinState::Rejected { request_id, reason: detail("reason") },
            _ => {
                let proposed_name = message.detail("proposedName").unwrap_or(&message.from).to_owned();
                JoinState::Pending { request_id, team_name, proposed_name }
            }
        }
    }
}
