//! Tools for mail and plans.

use std::mem::take;

use clawteam::message::{Draft, Kind};
use clawteam::{Error, ErrorKind, Name, Result, Team, text};
use serde_json::{Value, json};

use super::tool::with_damage;

tools! {
    /// Send a message. The arguments from request_id on are only for the types that use them.
    writes mailbox_send(
        call,
        team_name: Name,
        from_agent: Option<Name>,
        to: String,
        content: Option<String>,
        /// The id of the message that this answers
        reply_to: Option<String>,
        key: Option<String>,
        msg_type: Option<Kind>,
        request_id: Option<String>,
        proposed_name: Option<String>,
        capabilities: Option<String>,
        feedback: Option<String>,
        reason: Option<String>,
        assigned_name: Option<String>,
        agent_id: Option<String>,
        message_team_name: Option<String>,
        plan_file: Option<String>,
        summary: Option<String>,
        plan: Option<String>,
        last_task: Option<String>,
        status: Option<String>,
    ) {
        let details = [
            ("proposedName", proposed_name),
            ("capabilities", capabilities),
            ("feedback", feedback),
            ("reason", reason),
            ("assignedName", assigned_name),
            ("agentId", agent_id),
            ("teamName", message_team_name),
            ("planFile", plan_file),
            ("summary", summary),
            ("plan", plan),
            ("lastTask", last_task),
            ("status", status),
        ];
        let [key, reply_to, request_id] = [key, reply_to, request_id].map(|id| id.filter(|id| !id.is_empty()));
        let kind = msg_type.unwrap_or_default();
        let draft = Draft { kind, from: from_agent, content, key, reply_to, request_id, ..Draft::default() };
        let draft = details.into_iter().fold(draft, |draft, (key, text)| draft.with(key, &text.unwrap_or_default()));
        call.team(&team_name)?.send(&to, draft)?
    }

    /// Send a message to every other member.
    writes mailbox_broadcast(
        call,
        team_name: Name,
        from_agent: Option<Name>,
        content: String,
        msg_type: Option<Kind>,
        key: Option<String>,
        /// Members to leave out
        exclude: Option<Vec<String>>,
    ) {
        let draft = Draft { kind: msg_type.unwrap_or(Kind::Broadcast), key, ..Draft::text(content) };
        call.team_as(&team_name, from_agent)?.broadcast_except(draft, &exclude.unwrap_or_default())?
    }

    /// Send a question, and wait for the reply to it. Other mail stays unread.
    writes mailbox_ask(
        call,
        team_name: Name,
        from_agent: Option<Name>,
        to: String,
        content: String,
        /// Seconds; 50 by default
        timeout: Option<f64>,
    ) {
        let draft = Draft { from: from_agent, ..Draft::text(content) };
        let (question, mut delivery) = call.team(&team_name)?.ask(&to, draft, &mut call.watch(timeout)?)?;
        let reply = delivery.messages.pop().ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, format!("{to} has yet to answer message {}", question.message.id))
                .hint("the question was sent, and the reply will come as ordinary mail")
        })?;
        call.hand_over(delivery);
        reply
    }

    /// Take unread mail, oldest first.
    writes mailbox_receive(
        call,
        team_name: Name,
        agent_name: Option<String>,
        /// 10 by default
        limit: Option<usize>,
        /// Seconds to wait if there is none
        timeout: Option<f64>,
    ) {
        let inbox = call.team(&team_name)?.inbox(agent_name.as_deref())?;
        let mut delivery = inbox.wait(limit.unwrap_or(10), &mut call.watch(timeout.or(Some(0.0)))?)?;
        let messages = take(&mut delivery.messages);
        call.hand_over(delivery);
        messages
    }

    /// Show unread mail, and leave it unread.
    reads mailbox_peek(
        call,
        team_name: Name,
        agent_name: Option<String>,
        /// 100 by default
        limit: Option<usize>,
    ) {
        let listing = call.team(&team_name)?.inbox(agent_name.as_deref())?.peek(limit.unwrap_or(100))?;
        with_damage(listing.messages, listing.damaged)
    }

    /// Count unread mail.
    reads mailbox_peek_count(call, team_name: Name, agent_name: Option<String>) {
        let inbox = call.team(&team_name)?.inbox(agent_name.as_deref())?;
        json!({ "agentName": inbox.agent(), "count": inbox.count()? })
    }

    /// Send the leader a plan to approve. The answer comes as mail.
    writes plan_submit(
        call,
        team_name: Name,
        agent_name: Option<Name>,
        leader_name: Option<Name>,
        plan_content: String,
        summary: Option<String>,
    ) {
        let team = call.team_as(&team_name, agent_name)?;
        let leader = team.roster()?.leader()?.name.clone();
        if let Some(other) = leader_name.filter(|named| !text::same_word(named, &leader)) {
            return Err(Error::invalid(format!("plans go to the leader, '{leader}', not to '{other}'")));
        }
        let author = team.clawteam().identity().name_or_default();
        json!({ "planId": team.submit_plan(&author, &plan_content, &summary.unwrap_or_default())?.message.request_id })
    }

    /// Show a submitted plan.
    reads plan_get(call, team_name: Name, plan_id: String, agent_name: Option<Name>) {
        let request = call.team(&team_name)?.plan(&plan_id)?;
        if let Some(other) = agent_name.filter(|named| !text::same_word(named, &request.from)) {
            return Err(Error::not_found(format!("plan {plan_id} is from '{}', not from '{other}'", request.from)));
        }
        json!({ "planId": plan_id, "agentName": request.from, "content": request.detail("plan") })
    }

    /// Tell a plan's author, agent_name, to go ahead.
    writes plan_approve(
        call,
        team_name: Name,
        leader_name: Option<Name>,
        plan_id: String,
        agent_name: String,
        feedback: Option<String>,
    ) {
        answer_plan(&call.team_as(&team_name, leader_name)?, &plan_id, &agent_name, true, feedback)?
    }

    /// Tell a plan's author, agent_name, to think again.
    writes plan_reject(
        call,
        team_name: Name,
        leader_name: Option<Name>,
        plan_id: String,
        agent_name: String,
        feedback: Option<String>,
    ) {
        answer_plan(&call.team_as(&team_name, leader_name)?, &plan_id, &agent_name, false, feedback)?
    }
}

fn answer_plan(
    team: &Team,
    id: &str,
    author: &str,
    approved: bool,
    feedback: Option<String>,
) -> Result<Value> {
    team.answer_plan(id, author, approved, &feedback.unwrap_or_default())?;
    Ok(json!({ "ok": true, "planId": id }))
}
