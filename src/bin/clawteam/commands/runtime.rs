//! `clawteam runtime`: waking an agent that sits idle at its prompt, and so is not asking for work.

use std::process;

use clap::{Args, Subcommand};
use clawteam::agent::Notice;
use clawteam::{Name, Result, Watch};
use serde_json::json;

use crate::app::App;
use crate::commands::inbox::watch::{WatchArgs, pass_on};
use crate::not_provided::{NotProvided, not_provided};
use crate::render::mail::MailView;

/// The exit status with which a hook has Claude Code start a turn.
const START_A_TURN: i32 = 2;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Put one line before an agent as soon as it is idle
    #[command(
        after_help = "Example:\n  clawteam runtime inject api ann --summary \"CI failed\" -e \"job 412\""
    )]
    Inject(InjectArgs),
    /// Print each message that wakes an agent, and leave it unread for that agent
    #[command(after_help = "Example:\n  clawteam runtime watch api --agent ann")]
    Watch(WatchArgs),
    #[command(hide = true)]
    State(NotProvided),
    /// As a Stop hook of Claude Code: sleep until there is mail or a task, then exit with 2
    #[command(after_help = "Example:\n  clawteam runtime wait api --agent leader")]
    Wait {
        /// The team
        team: Name,
        /// Who is to be woken [default: $CLAWTEAM_AGENT_NAME]
        #[arg(short, long)]
        agent: Option<Name>,
    },
}

#[derive(Args)]
pub struct InjectArgs {
    /// The team
    team: Name,
    /// An agent on this host
    agent: Name,
    /// What it says
    #[arg(long, allow_hyphen_values = true)]
    summary: String,
    /// Who or what it comes from
    #[arg(short, long, default_value = "system")]
    source: String,
    /// A label for where it came through
    #[arg(long)]
    channel: Option<String>,
    /// A label for how urgent it is
    #[arg(long)]
    priority: Option<String>,
    /// A fact that backs it up; may repeat
    #[arg(short, long, allow_hyphen_values = true)]
    evidence: Vec<String>,
    /// What the agent should do
    #[arg(long, allow_hyphen_values = true)]
    recommended_next_action: Option<String>,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Inject(args) => inject(app, args),
        Command::Watch(args) => watch(app, args),
        Command::State(_) => Err(not_provided("runtime state", "use `clawteam agent list`")),
        Command::Wait { team, agent } => wait(app, &team, agent),
    }
}

fn inject(app: &App, args: InjectArgs) -> Result<()> {
    let mut details = Vec::new();
    if let Some(channel) = args.channel {
        details.push(format!("Channel: {channel}"));
    }
    if let Some(priority) = args.priority {
        details.push(format!("Priority: {priority}"));
    }
    details.extend(args.evidence);
    let notice = Notice {
        source: args.source,
        summary: args.summary,
        details,
        next_action: args.recommended_next_action,
    };

    app.team(&args.team)?.inject(&args.agent, &notice)?;

    let json = json!({ "status": "queued", "team": args.team, "agent": args.agent });
    app.out.show(&json, |_| format!("Queued: '{}' sees it as soon as it is idle.", args.agent))
}

fn watch(app: &App, args: WatchArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let view = MailView::of(&team)?;
    let mut watch = Watch::new(None).looking_every(args.poll_interval);

    team.observe_wakes(args.agent.as_deref(), &mut watch, |message| pass_on(app, &args, &view, message))
}

fn wait(app: &App, team: &Name, agent: Option<Name>) -> Result<()> {
    let news = app.team_as(team, agent)?.wait_for_news(&mut Watch::new(None))?;
    if let Some(line) = news {
        // Claude Code shows the agent what the hook wrote on standard error.
        app.out.note(&line);
        process::exit(START_A_TURN);
    }
    Ok(())
}
