//! Tools for mail. A tool that takes mail never acks it, but hands it over to its call.

use std::mem;

use clawteam::message::{Draft, Kind};
use clawteam::{Name, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::arguments::{NameArgument, Word};
use crate::mcp::call::{Call, DEFAULT_WAIT_SECONDS};
use crate::mcp::tool::{Tool, answer, answer_with_damage};
use crate::render::errors;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::writes("mailbox_send", send),
        Tool::writes("mailbox_broadcast", broadcast),
        Tool::writes("mailbox_ask", ask),
        Tool::writes("mailbox_receive", receive),
        Tool::reads("mailbox_peek", peek),
        Tool::reads("mailbox_peek_count", count),
    ]
}

/// Send a message. The arguments from request_id on are only for the types that use them.
#[derive(Deserialize, JsonSchema)]
struct SendArgs {
    team_name: NameArgument,
    from_agent: Option<NameArgument>,
    to: String,
    content: Option<String>,
    /// The id of the message that this answers
    reply_to: Option<String>,
    key: Option<String>,
    msg_type: Option<Word<Kind>>,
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
}

fn send(call: &Call, args: SendArgs) -> Result<Value> {
    let unless_empty = |text: Option<String>| text.filter(|text| !text.is_empty());
    let mut draft = Draft {
        kind: args.msg_type.map(Word::value).unwrap_or_default(),
        from: args.from_agent.map(Name::from),
        content: args.content,
        key: unless_empty(args.key),
        reply_to: unless_empty(args.reply_to),
        request_id: unless_empty(args.request_id),
        ..Draft::default()
    };

    let details = [
        ("proposedName", args.proposed_name),
        ("capabilities", args.capabilities),
        ("feedback", args.feedback),
        ("reason", args.reason),
        ("assignedName", args.assigned_name),
        ("agentId", args.agent_id),
        ("teamName", args.message_team_name),
        ("planFile", args.plan_file),
        ("summary", args.summary),
        ("plan", args.plan),
        ("lastTask", args.last_task),
        ("status", args.status),
    ];
    for (key, text) in details {
        // An empty text adds nothing.
        draft = draft.with(key, &text.unwrap_or_default());
    }

    answer(call.team(&args.team_name)?.send(&args.to, draft)?)
}

/// Send a message to every other member.
#[derive(Deserialize, JsonSchema)]
struct BroadcastArgs {
    team_name: NameArgument,
    from_agent: Option<NameArgument>,
    content: String,
    msg_type: Option<Word<Kind>>,
    key: Option<String>,
    /// Members to leave out
    #[serde(default)]
    exclude: Vec<String>,
}

fn broadcast(call: &Call, args: BroadcastArgs) -> Result<Value> {
    let team = call.team_as(&args.team_name, args.from_agent)?;
    let kind = args.msg_type.map_or(Kind::Broadcast, Word::value);
    let draft = Draft { kind, key: args.key, ..Draft::text(args.content) };

    answer(team.broadcast_except(draft, &args.exclude)?)
}

/// Send a question, and wait for the reply to it. Other mail stays unread.
#[derive(Deserialize, JsonSchema)]
struct AskArgs {
    team_name: NameArgument,
    from_agent: Option<NameArgument>,
    to: String,
    content: String,
    /// Seconds; 50 by default
    timeout: Option<f64>,
}

fn ask(call: &Call, args: AskArgs) -> Result<Value> {
    let team = call.team(&args.team_name)?;
    let draft = Draft { from: args.from_agent.map(Name::from), ..Draft::text(args.content) };
    let mut watch = call.watch(args.timeout.unwrap_or(DEFAULT_WAIT_SECONDS))?;

    let (question, mut delivery) = team.ask(&args.to, draft, &mut watch)?;

    let Some(reply) = delivery.messages.pop() else {
        return Err(errors::unanswered(&args.to, &question)
            .hint("the question was sent, and the reply will come as ordinary mail"));
    };
    call.hand_over(delivery);
    answer(reply)
}

/// Take unread mail, oldest first.
#[derive(Deserialize, JsonSchema)]
struct ReceiveArgs {
    team_name: NameArgument,
    agent_name: Option<String>,
    /// 10 by default
    limit: Option<usize>,
    /// Seconds to wait if there is none
    timeout: Option<f64>,
}

fn receive(call: &Call, args: ReceiveArgs) -> Result<Value> {
    let inbox = call.team(&args.team_name)?.inbox(args.agent_name.as_deref())?;
    let mut watch = call.watch(args.timeout.unwrap_or(0.0))?;

    let mut delivery = inbox.wait(args.limit.unwrap_or(10), &mut watch)?;

    let messages = mem::take(&mut delivery.messages);
    call.hand_over(delivery);
    answer(messages)
}

/// Show unread mail, and leave it unread.
#[derive(Deserialize, JsonSchema)]
struct PeekArgs {
    team_name: NameArgument,
    agent_name: Option<String>,
    /// 100 by default
    limit: Option<usize>,
}

fn peek(call: &Call, args: PeekArgs) -> Result<Value> {
    let inbox = call.team(&args.team_name)?.inbox(args.agent_name.as_deref())?;
    let listing = inbox.peek(args.limit.unwrap_or(100))?;
    answer_with_damage(listing.messages, listing.damaged)
}

/// Count unread mail.
#[derive(Deserialize, JsonSchema)]
struct CountArgs {
    team_name: NameArgument,
    agent_name: Option<String>,
}

fn count(call: &Call, args: CountArgs) -> Result<Value> {
    let inbox = call.team(&args.team_name)?.inbox(args.agent_name.as_deref())?;
    Ok(json!({ "agentName": inbox.agent(), "count": inbox.count()? }))
}
