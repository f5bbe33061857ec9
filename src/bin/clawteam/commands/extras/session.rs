use clap::Subcommand;
use clawteam::session::Session;
use clawteam::{Error, Name, Result};
use serde_json::json;

use crate::commands::App;
use crate::commands::output::{Clock, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record a conversation's id, for `spawn --resume`
    #[command(after_help = "Example:\n  clawteam session save api --agent ann --session-id 0b7e4a52")]
    Save {
        #[command(flatten)]
        whose: Whose,
        /// The id that the agent's program knows the conversation by
        #[arg(short, long)]
        session_id: Option<String>,
        /// The task that it last worked on
        #[arg(long)]
        last_task: Option<String>,
    },
    /// Show one agent's session, or all
    #[command(after_help = "Example:\n  clawteam session show api")]
    Show(Whose),
    /// Forget one agent's session, or all
    #[command(after_help = "Example:\n  clawteam session clear api --agent ann")]
    Clear(Whose),
}

#[derive(clap::Args)]
pub struct Whose {
    /// The team
    team: Name,
    /// The agent
    #[arg(short, long)]
    agent: Option<Name>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Save { whose: Whose { team, agent }, session_id, last_task } => {
                let session =
                    app.team_as(&team, agent)?.save_session(session_id.as_deref(), last_task.as_deref())?;
                app.out.show(&session, |session| format!("Saved the session of {}.", session.agent_name))
            }
            Self::Show(Whose { team, agent }) => {
                let team = app.team(&team)?;
                let clock = Clock::of(team.clawteam())?;
                let listed = |sessions: &[Session]| {
                    let rows = sessions.iter().cloned().map(|one| {
                        [one.agent_name, one.session_id, one.last_task_id, clock.show(&one.saved_at)]
                    });
                    table(["AGENT", "SESSION", "LAST TASK", "SAVED"], rows, "No sessions.")
                };
                let Some(agent) = agent else { return app.out.show(&team.sessions()?[..], listed) };
                let session = team
                    .session(&agent)?
                    .ok_or_else(|| Error::not_found(format!("'{agent}' has saved no session")))?;
                app.out.show(&session, |session| listed(std::slice::from_ref(session)))
            }
            Self::Clear(Whose { team, agent }) => {
                let count = app.team(&team)?.clear_sessions(agent.as_ref())?;
                let status = if agent.is_some() && count == 0 { "not_found" } else { "cleared" };
                app.out.show(&json!({ "status": status, "agent": agent, "count": count }), |_| {
                    format!("Cleared {}.", clawteam::text::count(count, "session"))
                })
            }
        }
    }
}
