use std::path::PathBuf;

use clap::Subcommand;
use clawteam::text::{brief_list, count};
use clawteam::workspace::{MergeOptions, MergeReport, Merged, Outcome, Removed, Synced, WorkspaceStatus};
use clawteam::{Name, Result, Team};
use serde_json::json;

use super::{OfAgent, OfTeam, joined};
use crate::commands::App;
use crate::commands::output::{fields, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the team's worktrees on this host
    #[command(after_help = "Example:\n  clawteam workspace list api")]
    List(OfTeam),
    /// Show an agent's branch, commits and uncommitted files
    #[command(after_help = "Example:\n  clawteam workspace status api ann")]
    Status(OfAgent),
    /// Commit everything in an agent's worktree
    #[command(after_help = "Example:\n  clawteam workspace checkpoint api ann -m \"Add the parser\"")]
    Checkpoint {
        #[command(flatten)]
        whose: OfAgent,
        /// The commit message
        #[arg(short, long, allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Merge an agent's work, or all finished work, without disturbing your checkout
    #[command(after_help = "Examples:\n  clawteam workspace merge api ann\n  \
                            clawteam workspace merge api --all --check 'cargo test'")]
    Merge(Merge),
    /// Bring the base branch, and the work that its tasks depend on, into an agent's worktree
    #[command(after_help = "Example:\n  clawteam workspace sync api ann")]
    Sync {
        /// The team
        team: Name,
        /// The agent [default: you]
        agent: Option<Name>,
    },
    /// Remove the worktrees of agents that are not running, saving unmerged work first
    #[command(after_help = "Example:\n  clawteam workspace cleanup api --agent ann")]
    Cleanup {
        #[command(flatten)]
        of: OfTeam,
        /// Only this agent's
        #[arg(short, long)]
        agent: Option<Name>,
    },
}

#[derive(clap::Args)]
pub struct Merge {
    /// The team
    team: Name,
    /// The agent, on any host if this one is the team's home
    #[arg(required_unless_present = "all")]
    agent: Option<Name>,
    /// Merge every agent that has finished its tasks, in dependency order
    #[arg(long, conflicts_with = "agent")]
    all: bool,
    /// A shell command that must succeed on the merged files before they land
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// The branch to merge into [default: the one that the worktree started from]
    #[arg(long, value_name = "BRANCH")]
    target: Option<String>,
    /// Keep the worktree; a running agent always does
    #[arg(long)]
    no_cleanup: bool,
    /// The repository that takes the work of an agent on another host [default: the current one]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::List(of) => {
                let workspaces = app.team(&of.team)?.workspaces()?;
                app.out.show(&json!({ "workspaces": workspaces }), |_| {
                    let rows = workspaces.iter().map(|one| {
                        let path = one.worktree_path.display().to_string();
                        [one.agent_name.to_string(), one.branch_name.clone(), one.base_branch.clone(), path]
                    });
                    table(["AGENT", "BRANCH", "BASE", "PATH"], rows, "No worktrees.")
                })
            }
            Self::Status(OfAgent { of, agent }) => {
                app.out.show(&app.team(&of.team)?.workspace_status(&agent)?, status)
            }
            Self::Checkpoint { whose: OfAgent { of, agent }, message } => {
                let commit = app.team(&of.team)?.checkpoint(&agent, message.as_deref())?;
                let status = if commit.is_some() { "checkpoint_created" } else { "no_changes" };
                app.out.show(
                    &json!({ "status": status, "team": of.team, "agent": agent, "commit": commit }),
                    |_| match &commit {
                        Some(commit) => format!("Committed the work of {agent} as {commit:.10}."),
                        None => format!("{agent} has nothing to commit."),
                    },
                )
            }
            Self::Merge(Merge { team, agent, check, target, no_cleanup, repo, all: _ }) => {
                let (team, options) =
                    (app.team(&team)?, MergeOptions { target, check, keep_worktree: no_cleanup, repo });
                let Some(agent) = agent else { return merge_all(app, &team, &options) };
                let merged = team.merge_workspace(&agent, &options)?;
                let mut shown = json!(merged);
                for (key, value) in
                    [("status", "merged"), ("team", team.name()), ("output", &described(&merged))]
                {
                    shown[key] = value.into();
                }
                app.out.show(&shown, |_| described(&merged))
            }
            Self::Sync { team, agent } => {
                let team = app.team(&team)?;
                let agent = agent.unwrap_or_else(|| team.clawteam().identity().name_or_default());
                app.out.show(&team.sync_workspace(&agent)?, synced)
            }
            Self::Cleanup { of, agent } => {
                let cleaned = app.team(&of.team)?.cleanup_workspaces(agent.as_ref())?;
                let shown = json!({ "status": "cleaned", "team": of.team, "removed": cleaned.removed, "running": cleaned.running });
                app.out.show(&shown, |_| {
                    let mut lines = vec![format!("Removed {}.", count(cleaned.removed.len(), "worktree"))];
                    lines.extend(cleaned.removed.iter().flat_map(Removed::way_back));
                    if !cleaned.running.is_empty() {
                        lines.push(format!("Kept those of running agents: {}.", joined(&cleaned.running)));
                    }
                    lines.join("\n")
                })
            }
        }
    }
}

fn status(
    WorkspaceStatus { workspace, checked_out, operation, unmerged_commits, behind, diff }: &WorkspaceStatus,
) -> String {
    let about = fields([
        ("Worktree", workspace.worktree_path.display().to_string()),
        ("Branch", checked_out.clone().unwrap_or("none (detached HEAD)".into())),
        ("Under way", operation.unwrap_or_default().into()),
        ("Base", format!("{} ({} to sync)", workspace.base_branch, count(*behind, "commit"))),
        ("Unmerged", count(*unmerged_commits, "commit")),
        ("Uncommitted", brief_list(&diff.uncommitted, ", ")),
    ]);
    about + &diff.diff_stat
}

fn synced(Synced { agent, merged, checkpoint, elsewhere }: &Synced) -> String {
    let mut lines = Vec::from_iter(
        checkpoint.iter().map(|commit| format!("Committed the work of {agent} as {commit:.10}.")),
    );
    lines.push(match merged.is_empty() {
        true => format!("The worktree of {agent} has nothing to take in."),
        false => format!("Merged {} into the worktree of {agent}.", merged.join(", ")),
    });
    if !elsewhere.is_empty() {
        lines.push(format!(
            "The work of {} is elsewhere, and arrives only through the base branch.",
            joined(elsewhere)
        ));
    }
    lines.join("\n")
}

fn described(Merged { agent, target, commit, files, removed }: &Merged) -> String {
    let mut text = match commit {
        Some(commit) => {
            format!("Merged {agent} into {target} as {commit:.10} ({}).", count(files.len(), "file"))
        }
        None => format!("{target} already has all the work of {agent}."),
    };
    if let Some(removed) = removed {
        text += " Removed its worktree.";
        text.extend(removed.way_back().iter().flat_map(|line| ["\n", line]));
    }
    text
}

fn merge_all(app: &App, team: &Team, options: &MergeOptions) -> Result<()> {
    let line = |MergeReport { agent, outcome }: &MergeReport| match outcome {
        Outcome::Merged { merge } => described(merge),
        Outcome::Skipped { reason } => format!("Skipped {agent}: {reason}."),
        Outcome::Failed { error } => {
            format!(
                "Not merged: {error}{}",
                error.hint.as_ref().map(|hint| format!("\nhint: {hint}")).unwrap_or_default()
            )
        }
    };
    let reports = team.merge_all(options, |report| {
        if !app.out.json {
            // Output that cannot be written is no reason to stop half way; the last line reports it.
            let _ = app.out.event(report, line);
        }
    })?;
    let number = |is: fn(&Outcome) -> bool| reports.iter().filter(|report| is(&report.outcome)).count();
    let merged = number(|outcome| matches!(outcome, Outcome::Merged { .. }));
    let failed = number(|outcome| matches!(outcome, Outcome::Failed { .. }));
    if failed > 0 {
        app.out.mark_failed();
    }
    let shown = json!({ "status": if failed > 0 { "failed" } else { "done" }, "team": team.name(), "results": reports });
    app.out.show(&shown, |_| {
        let idle = number(|outcome| matches!(outcome, Outcome::Merged { merge } if merge.commit.is_none()));
        let had_nothing = if idle > 0 { format!(" {idle} had nothing new.") } else { String::new() };
        format!(
            "{} merged, {} skipped, {failed} failed.{had_nothing}",
            merged - idle,
            reports.len() - merged - failed
        )
    })
}
