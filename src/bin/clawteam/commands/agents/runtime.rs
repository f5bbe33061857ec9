use clap::Subcommand;
use clawteam::agent::Notice;
use clawteam::{Name, Result, Watch};
use serde_json::json;

use super::Following;
use crate::commands::App;
use crate::commands::extras::{NotProvided, not_provided};

/// The status with which a hook has Claude Code start a turn.
const WAKE: i32 = 2;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Put one line before an agent as soon as it is idle
    #[command(
        after_help = "Example:\n  clawteam runtime inject api ann --summary \"CI failed\" -e \"job 412\""
    )]
    Inject {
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
    },
    /// Print each message that wakes an agent, and leave it unread for that agent
    #[command(after_help = "Example:\n  clawteam runtime watch api --agent ann")]
    Watch(Following),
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

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Inject {
                team,
                agent,
                summary,
                source,
                channel,
                priority,
                evidence,
                recommended_next_action,
            } => {
                let labels = [("Channel", channel), ("Priority", priority)];
                let labels =
                    labels.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}", value?)));
                let details = labels.chain(evidence).collect();
                let notice = Notice { source, summary, details, next_action: recommended_next_action };
                app.team(&team)?.inject(&agent, &notice)?;
                app.out.show(&json!({ "status": "queued", "team": team, "agent": agent }), |_| {
                    format!("Queued: '{agent}' sees it as soon as it is idle.")
                })
            }
            Self::Watch(watch) => watch.observe(app),
            Self::State(_) => Err(not_provided("runtime state", "use `clawteam agent list`")),
            Self::Wait { team, agent } => {
                if let Some(line) = app.team_as(&team, agent)?.wait_for_news(&mut Watch::new(None))? {
                    app.out.note(&line);
                    std::process::exit(WAKE);
                }
                Ok(())
            }
        }
    }
}
