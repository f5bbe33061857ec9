//! Tools for plans.
//!
//! Callers of the Python ClawTeam name the leader of a submission and the author of a plan that they
//! read. The library knows both, so those names are only checked.

use clawteam::{Error, Result, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::arguments::NameArgument;
use crate::mcp::call::Call;
use crate::mcp::tool::Tool;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::writes("plan_submit", submit),
        Tool::reads("plan_get", get),
        Tool::writes("plan_approve", approve),
        Tool::writes("plan_reject", reject),
    ]
}

/// Send the leader a plan to approve. The answer comes as mail.
#[derive(Deserialize, JsonSchema)]
struct SubmitArgs {
    team_name: NameArgument,
    agent_name: Option<NameArgument>,
    leader_name: Option<NameArgument>,
    plan_content: String,
    summary: Option<String>,
}

fn submit(call: &Call, args: SubmitArgs) -> Result<Value> {
    let team = call.team_as(&args.team_name, args.agent_name)?;
    let leader = team.roster()?.leader()?.name.clone();
    if let Some(named) = args.leader_name.as_deref()
        && !text::same_word(named, &leader)
    {
        return Err(Error::invalid(format!("plans go to the leader, '{leader}', not to '{named}'")));
    }

    let author = team.clawteam().identity().name_or_default();
    let sent = team.submit_plan(&author, &args.plan_content, &args.summary.unwrap_or_default())?;
    Ok(json!({ "planId": sent.message.request_id }))
}

/// Show a submitted plan.
#[derive(Deserialize, JsonSchema)]
struct GetArgs {
    team_name: NameArgument,
    plan_id: String,
    agent_name: Option<NameArgument>,
}

fn get(call: &Call, args: GetArgs) -> Result<Value> {
    let id = &args.plan_id;
    let request = call.team(&args.team_name)?.plan(id)?;

    let author = &request.from;
    if let Some(named) = args.agent_name.as_deref()
        && !text::same_word(named, author)
    {
        return Err(Error::not_found(format!("plan {id} is from '{author}', not from '{named}'")));
    }
    Ok(json!({ "planId": id, "agentName": author, "content": request.detail("plan") }))
}

/// Tell a plan's author, agent_name, to go ahead.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct ApproveArgs(AnswerArgs);

fn approve(call: &Call, ApproveArgs(args): ApproveArgs) -> Result<Value> {
    answer_plan(call, args, true)
}

/// Tell a plan's author, agent_name, to think again.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct RejectArgs(AnswerArgs);

fn reject(call: &Call, RejectArgs(args): RejectArgs) -> Result<Value> {
    answer_plan(call, args, false)
}

#[derive(Deserialize, JsonSchema)]
struct AnswerArgs {
    team_name: NameArgument,
    leader_name: Option<NameArgument>,
    plan_id: String,
    agent_name: String,
    feedback: Option<String>,
}

fn answer_plan(call: &Call, args: AnswerArgs, approved: bool) -> Result<Value> {
    let team = call.team_as(&args.team_name, args.leader_name)?;
    team.answer_plan(&args.plan_id, &args.agent_name, approved, &args.feedback.unwrap_or_default())?;
    Ok(json!({ "ok": true, "planId": args.plan_id }))
}
