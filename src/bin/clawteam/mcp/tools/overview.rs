//! Tools that sum up teams: their overviews, and what they have spent.

use clawteam::Result;
use clawteam::cost::ShowCosts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::mcp::arguments::NameArgument;
use crate::mcp::call::Call;
use crate::mcp::tool::{Tool, answer, answer_with_damage};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("board_overview", team_summaries),
        Tool::reads("board_team", overview),
        Tool::reads("cost_summary", cost_summary),
    ]
}

/// Show every team in a line.
#[derive(Deserialize, JsonSchema)]
struct TeamSummariesArgs {}

fn team_summaries(call: &Call, _: TeamSummariesArgs) -> Result<Value> {
    let (summaries, damaged) = call.clawteam.overview()?;
    answer_with_damage(summaries, damaged)
}

/// Show a whole team: what needs a person, its agents, hosts, tasks and latest mail. This is long.
#[derive(Deserialize, JsonSchema)]
struct OverviewArgs {
    team_name: NameArgument,
}

fn overview(call: &Call, args: OverviewArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.board()?)
}

/// Sum what a team has spent. `totalCostCents` leaves out `unpricedTokens`; `spent` says it all in words.
#[derive(Deserialize, JsonSchema)]
struct CostSummaryArgs {
    team_name: NameArgument,
}

fn cost_summary(call: &Call, args: CostSummaryArgs) -> Result<Value> {
    let costs = call.team(&args.team_name)?.run(ShowCosts { agent: None, summary_only: true })?;
    answer_with_damage(costs.summary, costs.damaged)
}
