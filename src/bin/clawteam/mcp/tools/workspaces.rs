//! Tools that show what agents have changed, and that send a change back.
//!
//! Callers of the Python ClawTeam give a `repo`. Each worktree knows its own, so that is taken and not used.

use std::ops::ControlFlow;

use clawteam::task::ReopenTask;
use clawteam::workspace::Binaries;
use clawteam::{Result, TaskId};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::arguments::NameArgument;
use crate::mcp::call::Call;
use crate::mcp::tool::{Tool, answer};

/// A longer patch would crowd a model's context, and clients cut long answers without saying where.
const PATCH_BYTES: usize = 40_000;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("task_diff", task_diff),
        Tool::writes("task_reopen", task_reopen),
        Tool::reads("workspace_agent_diff", diff),
        Tool::reads("workspace_agent_summary", summary),
        Tool::reads("workspace_file_owners", file_owners),
        Tool::reads("workspace_cross_branch_log", log),
    ]
}

/// Show a task's own change: its files, and a patch that is cut at 40,000 bytes.
#[derive(Deserialize, JsonSchema)]
struct TaskDiffArgs {
    team_name: NameArgument,
    #[schemars(with = "String")]
    task_id: TaskId,
}

fn task_diff(call: &Call, args: TaskDiffArgs) -> Result<Value> {
    let patch = call.team(&args.team_name)?.task_patch(&args.task_id, None)?;

    let mut text = String::new();
    let flow = patch.read_lines(Binaries::Named, |line| {
        text += &String::from_utf8_lossy(line);
        if text.len() > PATCH_BYTES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    text.truncate(text.floor_char_boundary(PATCH_BYTES));

    let mut result = answer(&patch)?;
    result["patch"] = text.into();
    result["truncated"] = flow.is_break().into();
    Ok(result)
}

/// Send a completed task back to its author.
#[derive(Deserialize, JsonSchema)]
struct TaskReopenArgs {
    team_name: NameArgument,
    #[schemars(with = "String")]
    task_id: TaskId,
    /// What the author is to change
    reason: String,
}

fn task_reopen(call: &Call, args: TaskReopenArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.run(ReopenTask {
        id: args.task_id,
        reason: args.reason,
        seen: None,
    })?)
}

/// Show the files and lines that an agent on this host has changed.
#[derive(Deserialize, JsonSchema)]
struct DiffArgs {
    team_name: NameArgument,
    agent_name: NameArgument,
    #[serde(rename = "repo")]
    _repo: Option<String>,
}

fn diff(call: &Call, args: DiffArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.workspace_diff(&args.agent_name)?)
}

/// Sum up an agent's changes in a sentence.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct SummaryArgs(DiffArgs);

fn summary(call: &Call, SummaryArgs(args): SummaryArgs) -> Result<Value> {
    let diff = call.team(&args.team_name)?.workspace_diff(&args.agent_name)?;
    Ok(json!({ "agentName": diff.agent, "summary": diff.summary }))
}

/// List the changed files, each with the agents that changed it.
#[derive(Deserialize, JsonSchema)]
struct FileOwnersArgs {
    team_name: NameArgument,
    #[serde(rename = "repo")]
    _repo: Option<String>,
}

fn file_owners(call: &Call, args: FileOwnersArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.file_owners()?)
}

/// List the agents' unmerged commits, newest first.
#[derive(Deserialize, JsonSchema)]
struct LogArgs {
    team_name: NameArgument,
    /// 50 by default
    limit: Option<usize>,
    #[serde(rename = "repo")]
    _repo: Option<String>,
}

fn log(call: &Call, args: LogArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.workspace_log(args.limit.unwrap_or(50))?)
}
