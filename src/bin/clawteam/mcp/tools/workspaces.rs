//! Tools that show what the agents on this host have changed.
//!
//! Callers of the Python ClawTeam give a `repo`. Each worktree knows its own, so that is taken and not used.

use clawteam::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::arguments::NameArgument;
use crate::mcp::call::Call;
use crate::mcp::tool::{Tool, answer};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("workspace_agent_diff", diff),
        Tool::reads("workspace_agent_summary", summary),
        Tool::reads("workspace_file_owners", file_owners),
        Tool::reads("workspace_cross_branch_log", log),
    ]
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
