//! Tools that show the board, the costs and the worktrees. Each worktree knows its repository, so
//! `repo` is accepted and not needed.

use clawteam::Name;
use clawteam::cost::ShowCosts;
use serde_json::json;

use super::tool::with_damage;

tools! {
    /// Show every team in a line.
    reads board_overview(call) {
        let (teams, damaged) = call.clawteam.overview()?;
        with_damage(teams, damaged)
    }

    /// Show a whole team: what needs a person, its agents, hosts, tasks and latest mail. This is long.
    reads board_team(call, team_name: Name) {
        call.team(&team_name)?.board()?
    }

    /// Sum what a team has spent.
    reads cost_summary(call, team_name: Name) {
        let costs = call.team(&team_name)?.run(ShowCosts { agent: None, summary_only: true })?;
        with_damage(costs.summary, costs.damaged)
    }

    /// Show the files and lines that an agent on this host has changed.
    reads workspace_agent_diff(call, team_name: Name, agent_name: Name, repo: Option<String>) {
        let _ = repo;
        call.team(&team_name)?.workspace_diff(&agent_name)?
    }

    /// Sum up an agent's changes in a sentence.
    reads workspace_agent_summary(call, team_name: Name, agent_name: Name, repo: Option<String>) {
        let _ = repo;
        let diff = call.team(&team_name)?.workspace_diff(&agent_name)?;
        json!({ "agentName": diff.agent, "summary": diff.summary })
    }

    /// List the changed files, each with the agents that changed it.
    reads workspace_file_owners(call, team_name: Name, repo: Option<String>) {
        let _ = repo;
        call.team(&team_name)?.file_owners()?
    }

    /// List the agents' unmerged commits, newest first.
    reads workspace_cross_branch_log(
        call,
        team_name: Name,
        /// 50 by default
        limit: Option<usize>,
        repo: Option<String>,
    ) {
        let _ = repo;
        call.team(&team_name)?.workspace_log(limit.unwrap_or(50))?
    }
}
