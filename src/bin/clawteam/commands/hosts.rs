//! The `team` commands that concern hosts.

use std::time::Duration;

use clap::Subcommand;
use clawteam::remote::{HostStatus, Join, Revoked};
use clawteam::team::AddMember;
use clawteam::time::parse_duration;
use clawteam::{Identity, Name, Result, text};
use serde_json::json;

use super::App;
use super::output::{Clock, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a one-time code that lets another host join
    #[command(after_help = "Example:\n  clawteam --transport p2p team invite api --expires 15m")]
    Invite {
        /// The team
        team: Name,
        /// How long the code works: seconds, or 15m, 2h, 7d
        #[arg(long, alias = "ttl", default_value = "1h", value_parser = parse_duration, value_name = "TIME")]
        expires: Duration,
    },
    /// Join a team on another host
    #[command(after_help = "Example:\n  clawteam --transport p2p team join CODE --agent-name bea")]
    Join {
        // Parsed later, so that an error does not repeat it.
        /// The code from `team invite`
        code: String,
        /// This host's first member
        #[arg(short = 'n', long)]
        agent_name: Name,
        /// Its role
        #[arg(long, default_value = Identity::DEFAULT_TYPE)]
        agent_type: String,
        /// Where the team's home listens, if it is not found by itself
        #[arg(long, value_name = "HOST:PORT")]
        peer: Vec<String>,
    },
    /// List a team's hosts, with their members and the mail that waits for them
    #[command(after_help = "Example:\n  clawteam team hosts api")]
    Hosts {
        /// The team
        team: Name,
    },
    /// Shut a host out of a team, and free its tasks
    #[command(after_help = "Example:\n  clawteam team revoke api 3fa09c")]
    Revoke {
        /// The team
        team: Name,
        /// The host's id or name, from `team hosts`
        host: String,
    },
    /// Take this host and its members out of a team
    #[command(after_help = "Example:\n  clawteam team leave api")]
    Leave {
        /// The team
        team: Name,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Invite { team, expires } => {
                let team = app.team(&team)?;
                let clock = Clock::of(team.clawteam())?;
                app.out.show(&team.invite(expires)?, |invite| {
                    format!(
                        "On the other host, run:\n\n  export CLAWTEAM_TRANSPORT=p2p\n  clawteam team join {} --agent-name NAME\n\n\
                         The code works once, until {}. Keep it secret.",
                        invite.code,
                        clock.show(&invite.expires_at),
                    )
                })
            }
            Self::Join { code, agent_name, agent_type, peer } => {
                let clawteam = app.open()?;
                clawteam.require_p2p()?;
                let member = AddMember { name: agent_name.clone(), agent_type, agent_id: None };
                let team = clawteam.join(Join { code: code.parse()?, member, peers: peer })?;
                let joined = json!({ "status": "joined", "team": team.name(), "agentName": agent_name });
                app.out.show(&joined, |_| {
                    let team = team.name();
                    format!("Joined {team} as {agent_name}. Read your mail with:\n  clawteam inbox receive {team} --agent {agent_name} --wait")
                })
            }
            Self::Hosts { team } => app.out.show(&app.team(&team)?.hosts()?, |hosts| {
                let rows = hosts.iter().map(|host| {
                    let name = format!("{}{}", host.name, if host.home { " (home)" } else { "" });
                    [
                        host.id.to_string(),
                        name,
                        host.queued.to_string(),
                        text::brief_list(&host.agents, ", "),
                        state(host),
                    ]
                });
                let none =
                    format!("Team {team} is on this host alone. `clawteam team invite {team}` adds another.");
                table(["ID", "HOST", "QUEUED", "AGENTS", "STATE"], rows, &none)
            }),
            Self::Revoke { team, host } => show_gone(app, "revoked", &app.team(&team)?.revoke(&host)?),
            Self::Leave { team } => show_gone(app, "left", &app.team(&team)?.leave()?),
        }
    }
}

fn state(host: &HostStatus) -> String {
    match (host.round_trip_ms, host.obstacle) {
        _ if host.local => "this host".into(),
        (Some(time), _) if host.online => format!("online, {time:.1} ms"),
        _ if host.online => "online".into(),
        (_, Some(obstacle)) => format!("away: {obstacle}"),
        _ => "away".into(),
    }
}

fn show_gone(app: &App, status: &str, gone: &Revoked) -> Result<()> {
    let mut shown = json!(gone);
    shown["status"] = status.into();
    app.out.show(&shown, |_| {
        let (members, tasks) =
            (text::count(gone.agents.len(), "member"), text::count(gone.released_tasks.len(), "task"));
        format!(
            "Host {} ({}) is out of the team, with {members}; {tasks} went back to the board.",
            gone.name, gone.id
        )
    })
}
