//! `clawteam session`: the ids by which agent CLIs can take up their earlier conversations.

use std::slice;

use clap::{Args, Subcommand};
use clawteam::session::Session;
use clawteam::{Error, Name, Result, text};
use serde_json::json;

use crate::app::App;
use crate::render::clock::Clock;
use crate::render::plain::table;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record a conversation's id, for `spawn --resume`
    #[command(after_help = "Example:\n  clawteam session save api --agent ann --session-id 0b7e4a52")]
    Save {
        #[command(flatten)]
        of: AgentArgs,
        /// The id that the agent's program knows the conversation by
        #[arg(short, long)]
        session_id: Option<String>,
        /// The task that it last worked on
        #[arg(long)]
        last_task: Option<String>,
    },
    /// Show one agent's session, or all
    #[command(after_help = "Example:\n  clawteam session show api")]
    Show(AgentArgs),
    /// Forget one agent's session, or all
    #[command(after_help = "Example:\n  clawteam session clear api --agent ann")]
    Clear(AgentArgs),
}

#[derive(Args)]
pub struct AgentArgs {
    /// The team
    team: Name,
    /// The agent
    #[arg(short, long)]
    agent: Option<Name>,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Save { of, session_id, last_task } => {
            save(app, of, session_id.as_deref(), last_task.as_deref())
        }
        Command::Show(args) => show(app, args),
        Command::Clear(args) => clear(app, args),
    }
}

fn save(app: &App, args: AgentArgs, session_id: Option<&str>, last_task: Option<&str>) -> Result<()> {
    let session = app.team_as(&args.team, args.agent)?.save_session(session_id, last_task)?;
    app.out.show(&session, |session| format!("Saved the session of {}.", session.agent_name))
}

fn show(app: &App, args: AgentArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let clock = Clock::of(team.clawteam())?;

    let Some(agent) = args.agent else {
        let sessions = team.sessions()?;
        return app.out.show(&sessions, |sessions| session_table(sessions, &clock));
    };
    let Some(session) = team.session(&agent)? else {
        return Err(Error::not_found(format!("'{agent}' has saved no session")));
    };
    app.out.show(&session, |session| session_table(slice::from_ref(session), &clock))
}

fn session_table(sessions: &[Session], clock: &Clock) -> String {
    let rows = sessions.iter().map(|session| {
        [
            session.agent_name.to_string(),
            session.session_id.clone(),
            session.last_task_id.to_string(),
            clock.full(&session.saved_at),
        ]
    });
    table(["AGENT", "SESSION", "LAST TASK", "SAVED"], rows, "No sessions.")
}

fn clear(app: &App, args: AgentArgs) -> Result<()> {
    let count = app.team(&args.team)?.clear_sessions(args.agent.as_ref())?;

    let status = if args.agent.is_some() && count == 0 { "not_found" } else { "cleared" };
    let json = json!({ "status": status, "agent": args.agent, "count": count });
    app.out.show(&json, |_| format!("Cleared {}.", text::count(count, "session")))
}
