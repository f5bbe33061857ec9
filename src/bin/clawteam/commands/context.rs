//! `clawteam context`: what the agents have changed. Nothing here changes a worktree.

use clap::Subcommand;
use clawteam::{Result, text};
use serde_json::json;

use crate::app::{App, require_member};
use crate::commands::workspace::{AgentArgs, TeamArgs};
use crate::render::clock::Clock;
use crate::render::plain::{comma_list, short_hash, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Sum up an agent's commits
    #[command(after_help = "Example:\n  clawteam context diff api ann")]
    Diff(AgentArgs),
    /// List the changed files, each with the agents that changed it
    #[command(after_help = "Example:\n  clawteam context files api")]
    Files(TeamArgs),
    /// Find conflicts by trying the merges, uncommitted files included
    #[command(after_help = "Example:\n  clawteam context conflicts api")]
    Conflicts(TeamArgs),
    /// List all agents' unmerged commits, newest first
    #[command(after_help = "Example:\n  clawteam context log api -n 10")]
    Log {
        #[command(flatten)]
        of: TeamArgs,
        /// At most this many
        #[arg(short = 'n', long, default_value_t = 50)]
        limit: usize,
    },
    /// Print what an agent should know of its teammates' changes
    #[command(after_help = "Example:\n  clawteam context inject api ann")]
    Inject(AgentArgs),
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Diff(args) => diff(app, args),
        Command::Files(args) => files(app, args),
        Command::Conflicts(args) => conflicts(app, args),
        Command::Log { of, limit } => log(app, of, limit),
        Command::Inject(args) => inject(app, args),
    }
}

fn diff(app: &App, args: AgentArgs) -> Result<()> {
    let diff = app.team(&args.of.team)?.workspace_diff(&args.agent)?;
    app.out.show(&diff, |diff| format!("{}\n{}", diff.summary, diff.diff_stat))
}

fn files(app: &App, args: TeamArgs) -> Result<()> {
    let owners = app.team(&args.team)?.file_owners()?;

    let rows = owners.iter().map(|(file, agents)| [file.clone(), comma_list(agents)]);
    app.out.show(&owners, |_| table(["FILE", "CHANGED BY"], rows, "No agent has changed a file."))
}

fn conflicts(app: &App, args: TeamArgs) -> Result<()> {
    let conflicts = app.team(&args.team)?.conflicts()?;
    for unseen in &conflicts.unseen {
        app.out.note(&format!("Not checked: {unseen}"));
    }

    let rows = conflicts
        .overlaps
        .iter()
        .map(|conflict| [conflict.file.clone(), conflict.severity.to_string(), conflict.description.clone()]);
    app.out
        .show(&conflicts.overlaps, |_| table(["FILE", "SEVERITY", "WHY"], rows, "No conflicts were found."))
}

fn log(app: &App, args: TeamArgs, limit: usize) -> Result<()> {
    let team = app.team(&args.team)?;
    let clock = Clock::of(team.clawteam())?;
    let commits = team.workspace_log(limit)?;

    let header = ["COMMIT", "AGENT", "TIME", "SUBJECT", "FILES"];
    let rows = commits.iter().map(|commit| {
        [
            short_hash(&commit.hash),
            commit.agent.to_string(),
            clock.full(&commit.timestamp),
            commit.message.clone(),
            text::brief_list(&commit.files, ", "),
        ]
    });
    app.out.show(&commits, |_| table(header, rows, "No unmerged commits."))
}

fn inject(app: &App, args: AgentArgs) -> Result<()> {
    let team = app.team(&args.of.team)?;
    require_member(&team, &args.agent)?;

    let mut context = team.context_for(&args.agent)?;
    if context.is_empty() {
        context = "No teammate has unmerged changes.".into();
    }
    app.out.show(&json!({ "context": context }), |_| context)
}
