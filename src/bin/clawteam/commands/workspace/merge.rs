//! `workspace merge`: one agent's work, or everyone's with a line for each as it lands.

use std::path::PathBuf;

use clap::Args;
use clawteam::text::count;
use clawteam::workspace::{MergeOptions, MergeReport, Merged, Outcome};
use clawteam::{Name, Result, Team};
use serde_json::json;

use super::left_out;
use crate::app::App;
use crate::limits;
use crate::render::errors;
use crate::render::hints::FrontEnd;
use crate::render::plain::short_hash;

#[derive(Args)]
#[command(after_help = "Examples:\n  clawteam workspace merge api ann\n  \
                        clawteam workspace merge api --all --check 'cargo test'")]
pub struct MergeArgs {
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

pub fn run(app: &App, args: MergeArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let options = MergeOptions {
        target: args.target,
        check: args.check,
        keep_worktree: args.no_cleanup,
        repo: args.repo,
    };
    limits::check_merge(&app.environment, team.name(), &options)?;

    // clap has seen to it that there is either an agent or --all.
    match args.agent {
        Some(agent) => merge_one(app, &team, &agent, &options),
        None => merge_all(app, &team, &options),
    }
}

fn merge_one(app: &App, team: &Team, agent: &Name, options: &MergeOptions) -> Result<()> {
    let merged = team.merge_workspace(agent, options)?;

    let text = describe_merge(&merged);
    let mut json = json!(merged);
    json["status"] = json!("merged");
    json["team"] = json!(team.name());
    json["output"] = json!(text);
    app.out.show(&json, |_| text)
}

fn merge_all(app: &App, team: &Team, options: &MergeOptions) -> Result<()> {
    let reports = team.merge_all(options, |report| {
        if !app.out.json {
            // Output that cannot be written is no reason to stop half way; the last line reports it.
            let _ = app.out.event(report, describe_report);
        }
    })?;

    let totals = Totals::of(&reports);
    if totals.failed > 0 {
        app.out.mark_failed();
    }
    let status = if totals.failed > 0 { "failed" } else { "done" };
    app.out.show(&json!({ "status": status, "team": team.name(), "results": reports }), |_| totals.describe())
}

fn describe_report(report: &MergeReport) -> String {
    match &report.outcome {
        Outcome::Merged { merge } => describe_merge(merge),
        Outcome::Skipped { reason } => format!("Skipped {}: {reason}.", report.agent),
        Outcome::Failed { error } => {
            format!("Not merged: {}", errors::with_hint(error, FrontEnd::CommandLine))
        }
    }
}

fn describe_merge(merged: &Merged) -> String {
    let Merged { agent, target, .. } = merged;
    let mut text = match &merged.commit {
        Some(commit) => {
            let files = count(merged.files.len(), "file");
            format!("Merged {agent} into {target} as {} ({files}).", short_hash(commit))
        }
        None => format!("{target} already has all the work of {agent}."),
    };

    if let Some(worktree) = &merged.removed {
        text += " Removed its worktree.";
        for line in worktree.way_back() {
            text += &format!("\n{line}");
        }
    }
    text + &left_out::describe(&merged.left_out)
}

/// How many agents' merges ended in each way.
#[derive(Default)]
struct Totals {
    merged: usize,
    had_nothing_new: usize,
    skipped: usize,
    failed: usize,
}

impl Totals {
    fn of(reports: &[MergeReport]) -> Self {
        let mut totals = Self::default();
        for report in reports {
            match &report.outcome {
                Outcome::Merged { merge } if merge.commit.is_none() => totals.had_nothing_new += 1,
                Outcome::Merged { .. } => totals.merged += 1,
                Outcome::Skipped { .. } => totals.skipped += 1,
                Outcome::Failed { .. } => totals.failed += 1,
            }
        }
        totals
    }

    fn describe(&self) -> String {
        let mut text = format!("{} merged, {} skipped, {} failed.", self.merged, self.skipped, self.failed);
        if self.had_nothing_new > 0 {
            text += &format!(" {} had nothing new.", self.had_nothing_new);
        }
        text
    }
}
