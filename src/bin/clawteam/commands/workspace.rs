//! `clawteam workspace`: each agent's git worktree, and the way its work gets in and out.

mod left_out;
mod merge;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use clawteam::text::{brief_list, count};
use clawteam::workspace::{Synced, WorkspaceStatus};
use clawteam::{Name, Result};
use serde_json::json;

use crate::app::App;
use crate::commands::patch::{self, PatchOptions};
use crate::render::plain::{comma_list, fields, or_empty, short_hash, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the team's worktrees on this host
    #[command(after_help = "Example:\n  clawteam workspace list api")]
    List(TeamArgs),
    /// Show an agent's branch, commits and uncommitted files
    #[command(after_help = "Example:\n  clawteam workspace status api ann")]
    Status(AgentArgs),
    /// Print all of an agent's change as a patch, uncommitted files included
    #[command(after_help = "Example:\n  clawteam workspace diff api ann --stat")]
    Diff {
        #[command(flatten)]
        of: AgentArgs,
        #[command(flatten)]
        options: PatchOptions,
    },
    /// Commit everything in an agent's worktree
    #[command(after_help = "Example:\n  clawteam workspace checkpoint api ann -m \"Add the parser\"")]
    Checkpoint {
        #[command(flatten)]
        of: AgentArgs,
        /// The commit message
        #[arg(short, long, allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Merge completed tasks, or all of an agent's work, without disturbing your checkout
    Merge(merge::MergeArgs),
    /// Bring the team's base, and the results that its task depends on, into an agent's worktree
    #[command(after_help = "Example:\n  clawteam workspace sync api ann")]
    Sync {
        /// The team
        team: Name,
        /// The agent [default: you]
        agent: Option<Name>,
    },
    /// Make your current branch the base that the team's other hosts get
    #[command(after_help = "Example:\n  clawteam workspace share api")]
    Share {
        /// The team
        team: Name,
        /// The repository [default: the current one]
        #[arg(long, value_name = "PATH")]
        repo: Option<PathBuf>,
    },
    /// Remove the worktrees of agents that are not running, saving unmerged work first
    #[command(after_help = "Example:\n  clawteam workspace cleanup api --agent ann")]
    Cleanup {
        #[command(flatten)]
        of: TeamArgs,
        /// Only this agent's
        #[arg(short, long)]
        agent: Option<Name>,
    },
}

#[derive(Args)]
pub struct TeamArgs {
    /// The team
    pub team: Name,
    /// Has no effect: each worktree knows its repository
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

#[derive(Args)]
pub struct AgentArgs {
    #[command(flatten)]
    pub of: TeamArgs,
    /// The agent
    pub agent: Name,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::List(args) => list(app, &args.team),
        Command::Status(args) => status(app, args),
        Command::Diff { of, options } => diff(app, of, &options),
        Command::Checkpoint { of, message } => checkpoint(app, of, message.as_deref()),
        Command::Merge(args) => merge::run(app, args),
        Command::Sync { team, agent } => sync(app, &team, agent),
        Command::Share { team, repo } => share(app, &team, repo),
        Command::Cleanup { of, agent } => cleanup(app, &of.team, agent.as_ref()),
    }
}

fn list(app: &App, team: &Name) -> Result<()> {
    let workspaces = app.team(team)?.workspaces()?;

    let rows = workspaces.iter().map(|workspace| {
        [
            workspace.agent_name.to_string(),
            workspace.branch_name.clone(),
            workspace.base_branch.clone(),
            workspace.worktree_path.display().to_string(),
        ]
    });
    let json = json!({ "workspaces": workspaces });
    app.out.show(&json, |_| table(["AGENT", "BRANCH", "BASE", "PATH"], rows, "No worktrees."))
}

fn status(app: &App, args: AgentArgs) -> Result<()> {
    let status = app.team(&args.of.team)?.workspace_status(&args.agent)?;
    app.out.show(&status, describe_status)
}

fn describe_status(status: &WorkspaceStatus) -> String {
    let workspace = &status.workspace;
    let facts = fields([
        ("Worktree", workspace.worktree_path.display().to_string()),
        ("Branch", status.checked_out.clone().unwrap_or("none (detached HEAD)".into())),
        ("Under way", or_empty(status.operation.as_ref())),
        ("Base", format!("{} ({} to sync)", workspace.base_branch, count(status.behind, "commit"))),
        ("Unmerged", count(status.unmerged_commits, "commit")),
        ("Uncommitted", brief_list(&status.diff.uncommitted, ", ")),
    ]);
    facts + &status.diff.diff_stat
}

fn diff(app: &App, args: AgentArgs, options: &PatchOptions) -> Result<()> {
    let patch = app.team(&args.of.team)?.workspace_patch(&args.agent)?;
    patch::show(app, &patch, options)
}

fn checkpoint(app: &App, args: AgentArgs, message: Option<&str>) -> Result<()> {
    let agent = &args.agent;
    let checkpoint = app.team(&args.of.team)?.checkpoint(agent, message)?;

    let (status, text) = match &checkpoint.commit {
        Some(commit) => ("checkpoint_created", describe_checkpoint(agent, commit)),
        None => ("no_changes", format!("{agent} has nothing to commit.")),
    };
    let mut json =
        json!({ "status": status, "team": args.of.team, "agent": agent, "commit": checkpoint.commit });
    if !checkpoint.left_out.is_empty() {
        json["left_out"] = json!(checkpoint.left_out);
    }
    app.out.show(&json, |_| text + &left_out::describe(&checkpoint.left_out))
}

fn describe_checkpoint(agent: &Name, commit: &str) -> String {
    format!("Committed the work of {agent} as {}.", short_hash(commit))
}

fn sync(app: &App, team: &Name, agent: Option<Name>) -> Result<()> {
    let team = app.team(team)?;
    let agent = agent.unwrap_or_else(|| team.clawteam().identity().name_or_default());

    let synced = team.sync_workspace(&agent)?;
    app.out.show(&synced, describe_sync)
}

fn describe_sync(synced: &Synced) -> String {
    let agent = &synced.agent;
    let mut lines = Vec::new();
    if let Some(commit) = &synced.checkpoint {
        lines.push(describe_checkpoint(agent, commit));
    }
    if synced.merged.is_empty() {
        lines.push(format!("The worktree of {agent} has nothing to take in."));
    } else {
        lines.push(format!("Merged {} into the worktree of {agent}.", comma_list(&synced.merged)));
    }
    if !synced.elsewhere.is_empty() {
        let others = comma_list(&synced.elsewhere);
        lines.push(format!("The work of {others} is elsewhere, and arrives only through the base branch."));
    }
    lines.extend(synced.notes.iter().cloned());
    lines.join("\n") + &left_out::describe(&synced.left_out)
}

fn share(app: &App, team: &Name, repo: Option<PathBuf>) -> Result<()> {
    let shared = app.team(team)?.share_repository(repo.as_deref())?;
    app.out.show(&shared, |shared| {
        format!("The hosts of team {team} now build on {} of {}.", shared.branch, shared.repository.display())
    })
}

fn cleanup(app: &App, team: &Name, agent: Option<&Name>) -> Result<()> {
    let cleaned = app.team(team)?.cleanup_workspaces(agent)?;

    let mut lines = vec![format!("Removed {}.", count(cleaned.removed.len(), "worktree"))];
    for worktree in &cleaned.removed {
        lines.extend(worktree.way_back());
    }
    if !cleaned.running.is_empty() {
        lines.push(format!("Kept those of running agents: {}.", comma_list(&cleaned.running)));
    }
    let json = json!({
        "status": "cleaned",
        "team": team,
        "removed": cleaned.removed,
        "running": cleaned.running,
    });
    app.out.show(&json, |_| lines.join("\n"))
}
