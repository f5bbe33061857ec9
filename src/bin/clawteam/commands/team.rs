//! `clawteam team`: a team and its members. The other groups of its subcommands are in `team/`.

mod hosts;
mod join_requests;
pub mod resume;
mod snapshots;

use clap::{Args, Subcommand};
use clawteam::team::{AddMember, NewTeam, Roster};
use clawteam::{Identity, Name, Result};
use serde_json::json;

use crate::app::App;
use crate::input;
use crate::render::clock::Clock;
use crate::render::plain::{fields, table};
use crate::render::teams::TeamList;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create a team, with its leader
    #[command(after_help = "Example:\n  clawteam team spawn-team api -d \"The REST API\"")]
    SpawnTeam(SpawnTeamArgs),
    /// Add a member who lives on this host
    #[command(after_help = "Example:\n  clawteam team add-member api ann")]
    AddMember(AddMemberArgs),
    /// List the teams in the data dir
    #[command(after_help = "Example:\n  clawteam team discover")]
    Discover,
    /// Show a team and its members
    #[command(after_help = "Example:\n  clawteam team status api")]
    Status {
        /// The team
        team: Name,
    },
    /// Bring back what this host did for a team before a reboot
    #[command(after_help = "Example:\n  clawteam team resume api")]
    Resume {
        /// The team
        team: Name,
    },
    /// Stop a team's agents, save their unmerged work, and remove the team from this host
    #[command(after_help = "Example:\n  clawteam team cleanup api --force")]
    Cleanup {
        /// The team
        team: Name,
        /// Do not ask first
        #[arg(short, long)]
        force: bool,
        /// Away from home, also delete mail that still waits here for a host that is away
        #[arg(long)]
        discard_queued: bool,
    },
    #[command(flatten)]
    Snapshots(snapshots::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    JoinRequests(join_requests::Command),
}

#[derive(Args)]
pub struct SpawnTeamArgs {
    /// The team's name
    name: Name,
    /// What it is for
    #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    description: String,
    /// The leader's name
    #[arg(short = 'n', long, default_value = "leader")]
    agent_name: Name,
    /// The leader's role
    #[arg(long, default_value = "leader")]
    agent_type: String,
}

#[derive(Args)]
pub struct AddMemberArgs {
    /// The team
    team: Name,
    /// The member's name
    member_name: Name,
    /// Its role
    #[arg(long, default_value = Identity::DEFAULT_TYPE)]
    agent_type: String,
    /// Its id [default: a new one]
    #[arg(long)]
    agent_id: Option<String>,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::SpawnTeam(args) => spawn_team(app, args),
        Command::AddMember(args) => add_member(app, args),
        Command::Discover => discover(app),
        Command::Status { team } => status(app, &team),
        Command::Resume { team } => resume::run(app, &team),
        Command::Cleanup { team, force, discard_queued } => cleanup(app, &team, force, discard_queued),
        Command::Snapshots(command) => snapshots::run(app, command),
        Command::Hosts(command) => hosts::run(app, command),
        Command::JoinRequests(command) => join_requests::run(app, command),
    }
}

fn spawn_team(app: &App, args: SpawnTeamArgs) -> Result<()> {
    let leader = AddMember { name: args.agent_name.clone(), agent_type: args.agent_type, agent_id: None };
    let new_team = NewTeam { name: args.name.clone(), description: args.description, leader };
    let team = app.open()?.create_team(new_team)?;

    let json = json!({
        "status": "created",
        "team": args.name,
        "leadAgentId": team.roster()?.config.lead_agent_id,
        "leaderName": args.agent_name,
    });
    app.out.show(&json, |_| format!("Created team {}, led by {}.", args.name, args.agent_name))
}

fn add_member(app: &App, args: AddMemberArgs) -> Result<()> {
    let add = AddMember { name: args.member_name, agent_type: args.agent_type, agent_id: args.agent_id };
    let member = app.team(&args.team)?.run(add)?;

    let json = json!({ "status": "added", "team": args.team, "member": member });
    app.out.show(&json, |_| format!("Added {} to {}.", member.name, args.team))
}

fn discover(app: &App) -> Result<()> {
    let list = TeamList::of(&app.open()?)?;

    app.out.warn(&list.damaged);
    app.out.show(&list.teams, |_| list.table())
}

fn status(app: &App, team: &Name) -> Result<()> {
    let team = app.team(team)?;
    let roster = team.roster()?;
    let clock = Clock::of(team.clawteam())?;

    if roster.fabric.as_ref().is_some_and(|fabric| fabric.excluded) {
        app.out.note("note: this host is no longer in the team; this is the last that it knew");
    }
    app.out.show(&roster.config, |config| {
        let about = fields([
            ("Team", config.name.to_string()),
            ("Description", config.description.clone()),
            ("Created", clock.full(&config.created_at)),
        ]);
        format!("{about}\n{}", member_table(&roster, &clock))
    })
}

fn member_table(roster: &Roster, clock: &Clock) -> String {
    let rows = roster.config.members.iter().map(|member| {
        let host = roster.fabric.as_ref().and_then(|fabric| fabric.hosts.of(&member.name));
        [
            member.inbox(),
            member.agent_type.clone(),
            host.map_or("local".into(), |host| host.name.to_string()),
            member.agent_id.clone(),
            clock.full(&member.joined_at),
        ]
    });
    table(["MEMBER", "TYPE", "HOST", "ID", "JOINED"], rows, "No members.")
}

fn cleanup(app: &App, team: &Name, force: bool, discard_queued: bool) -> Result<()> {
    let team = app.team(team)?;
    let name = team.name();
    if !force {
        input::confirm(
            app,
            &format!("Stop the agents of team {name}, and remove it with its mail and tasks?"),
        )?;
    }

    // The cleanup deletes the list of hosts. A damaged list must not stand in its way.
    let fabric = team.fabric().ok().flatten();
    let removed = if discard_queued { team.cleanup_discarding_queued()? } else { team.cleanup()? };

    if let Some(fabric) = fabric.filter(|fabric| fabric.is_home()) {
        for host in fabric.peers() {
            let host = &host.name;
            app.out.note(&format!("note: host {host} keeps its agents and their work; run this there too"));
        }
    }
    let mut lines = vec![format!("Removed team {name}.")];
    for worktree in &removed {
        lines.extend(worktree.way_back());
    }
    app.out.show(&json!({ "status": "cleaned", "team": name, "removed": removed }), |_| lines.join("\n"))
}
