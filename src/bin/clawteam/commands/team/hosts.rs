//! The `team` commands by which a team gains and loses hosts.

use std::time::Duration;

use clap::Subcommand;
use clawteam::remote::{HostStatus, Join, Revoked};
use clawteam::team::AddMember;
use clawteam::time::parse_duration;
use clawteam::workspace::Shared;
use clawteam::{Identity, Name, Result, text};
use serde_json::json;

use crate::app::App;
use crate::render::clock::Clock;
use crate::render::plain::table;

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
    #[command(after_help = "Example:\n  clawteam --transport p2p team join CODE")]
    Join {
        // Parsed later, so that an error does not repeat it.
        /// The code from `team invite`
        code: String,
        /// A first member for this host [default: none]
        #[arg(short = 'n', long)]
        agent_name: Option<Name>,
        /// Its role
        #[arg(long, default_value = Identity::DEFAULT_TYPE, requires = "agent_name")]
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

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Invite { team, expires } => invite(app, &team, expires),
        Command::Join { code, agent_name: None, peer, .. } => join_without_member(app, &code, &peer),
        Command::Join { code, agent_name: Some(name), agent_type, peer } => {
            let member = AddMember { name, agent_type, agent_id: None };
            join(app, &code, member, peer)
        }
        Command::Hosts { team } => list(app, &team),
        Command::Revoke { team, host } => {
            let removed = app.team(&team)?.revoke(&host)?;
            show_removed(app, "revoked", &removed)
        }
        Command::Leave { team } => {
            let removed = app.team(&team)?.leave()?;
            show_removed(app, "left", &removed)
        }
    }
}

fn invite(app: &App, team: &Name, expires: Duration) -> Result<()> {
    let team = app.team(team)?;
    let clock = Clock::of(team.clawteam())?;

    let invite = team.invite(expires)?;

    app.out.show(&invite, |invite| {
        let mut text = format!(
            "On the other host, in a clone of the repository, run:\n\n  export CLAWTEAM_TRANSPORT=p2p\n  \
             clawteam team join {} && clawteam work {}\n\n\
             The code works once, until {}. Keep it secret.",
            invite.code,
            team.name(),
            clock.full(&invite.expires_at),
        );
        for Shared { repository, branch } in &invite.shared {
            text += &format!("\nA host that joins can receive {branch} of {}.", repository.display());
        }
        text
    })
}

fn join(app: &App, code: &str, member: AddMember, peers: Vec<String>) -> Result<()> {
    let clawteam = app.open()?;
    clawteam.require_p2p()?;
    let agent = member.name.clone();

    let joined = clawteam.join(Join { code: code.parse()?, member, peers })?;

    let team = joined.name();
    let receive = format!("clawteam inbox receive {team} --agent {agent} --wait");
    let json = json!({ "status": "joined", "team": team, "agentName": agent });
    app.out.show(&json, |_| format!("Joined {team} as {agent}. Read your mail with:\n  {receive}"))
}

fn join_without_member(app: &App, code: &str, peers: &[String]) -> Result<()> {
    let clawteam = app.open()?;
    clawteam.require_p2p()?;

    let joined = clawteam.join_without_member(&code.parse()?, peers)?;

    let team = joined.name();
    let json = json!({ "status": "joined", "team": team, "agentName": null });
    app.out.show(&json, |_| format!("Joined {team}. Offer this host's agents with:\n  clawteam work {team}"))
}

fn list(app: &App, team: &Name) -> Result<()> {
    let hosts = app.team(team)?.hosts()?;

    let rows = hosts.iter().map(|host| {
        [
            host.id.to_string(),
            if host.home { format!("{} (home)", host.name) } else { host.name.to_string() },
            host.queued.to_string(),
            text::brief_list(&host.agents, ", "),
            state(host),
        ]
    });
    let if_none = format!("Team {team} is on this host alone. `clawteam team invite {team}` adds another.");
    app.out.show(&hosts, |_| table(["ID", "HOST", "QUEUED", "AGENTS", "STATE"], rows, &if_none))
}

fn state(host: &HostStatus) -> String {
    if host.local {
        "this host".into()
    } else if host.online {
        host.round_trip_ms.map_or("online".into(), |time| format!("online, {time:.1} ms"))
    } else {
        host.obstacle.map_or("away".into(), |obstacle| format!("away: {obstacle}"))
    }
}

fn show_removed(app: &App, status: &str, host: &Revoked) -> Result<()> {
    let members = text::count(host.agents.len(), "member");
    let tasks = text::count(host.released_tasks.len(), "task");

    let mut json = json!(host);
    json["status"] = json!(status);
    app.out.show(&json, |_| {
        format!(
            "Host {} ({}) is out of the team, with {members}; {tasks} went back to the board.",
            host.name, host.id
        )
    })
}
