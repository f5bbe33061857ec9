use clap::Subcommand;
use clawteam::team::{AddMember, NewTeam, Roster};
use clawteam::workspace::Removed;
use clawteam::{Identity, Name, Result};
use serde_json::json;

use super::extras::snapshot;
use super::output::{Clock, fields, table};
use super::{App, hosts, input, join_request};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create a team, with its leader
    #[command(after_help = "Example:\n  clawteam team spawn-team api -d \"The REST API\"")]
    SpawnTeam {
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
    },
    /// Add a member who lives on this host
    #[command(after_help = "Example:\n  clawteam team add-member api ann")]
    AddMember {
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
    },
    /// List the teams in the data dir
    #[command(after_help = "Example:\n  clawteam team discover")]
    Discover,
    /// Show a team and its members
    #[command(after_help = "Example:\n  clawteam team status api")]
    Status {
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
    },
    #[command(flatten)]
    Snapshots(snapshot::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    JoinRequest(join_request::Command),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::SpawnTeam { name, description, agent_name, agent_type } => {
                let leader = AddMember { name: agent_name.clone(), agent_type, agent_id: None };
                let team = app.open()?.create_team(NewTeam { name: name.clone(), description, leader })?;
                let id = team.roster()?.config.lead_agent_id;
                let created =
                    json!({ "status": "created", "team": name, "leadAgentId": id, "leaderName": agent_name });
                app.out.show(&created, |_| format!("Created team {name}, led by {agent_name}."))
            }
            Self::AddMember { team, member_name, agent_type, agent_id } => {
                let member = app.team(&team)?.run(AddMember { name: member_name, agent_type, agent_id })?;
                let added = json!({ "status": "added", "team": team, "member": member });
                app.out.show(&added, |_| format!("Added {} to {team}.", member.name))
            }
            Self::Discover => discover(app),
            Self::Status { team } => status(app, &team),
            Self::Cleanup { team, force } => {
                let team = app.team(&team)?;
                input::confirm(
                    app,
                    force,
                    &format!(
                        "Stop the agents of team {}, and remove it with its mail and tasks?",
                        team.name()
                    ),
                )?;
                let fabric = team.fabric().ok().flatten().filter(|fabric| fabric.is_home());
                let removed = team.cleanup()?;
                for host in fabric.iter().flat_map(|fabric| fabric.peers()) {
                    app.out.note(&format!(
                        "note: host {} keeps its agents and their work; run this there too",
                        host.name
                    ));
                }
                app.out.show(&json!({ "status": "cleaned", "team": team.name(), "removed": removed }), |_| {
                    let ways_back = removed.iter().flat_map(Removed::way_back);
                    ways_back.fold(format!("Removed team {}.", team.name()), |text, line| text + "\n" + &line)
                })
            }
            Self::Snapshots(command) => command.run(app),
            Self::Hosts(command) => command.run(app),
            Self::JoinRequest(command) => command.run(app),
        }
    }
}

fn discover(app: &App) -> Result<()> {
    let rosters =
        app.open()?.teams()?.into_iter().map(|(_, roster)| roster.map_err(|error| app.out.warn(&[error])));
    let teams: Vec<_> = rosters.flatten().map(|roster| roster.config).collect();
    let summaries = teams.iter().map(|team| {
        json!({ "name": team.name, "description": team.description, "leadAgentId": team.lead_agent_id, "memberCount": team.members.len() })
    });
    app.out.show(&summaries.collect::<Vec<_>>(), |_| {
        let rows = teams
            .iter()
            .map(|team| [team.name.to_string(), team.members.len().to_string(), team.description.clone()]);
        table(
            ["TEAM", "MEMBERS", "DESCRIPTION"],
            rows,
            "No teams. Create one with `clawteam team spawn-team NAME`.",
        )
    })
}

fn status(app: &App, name: &Name) -> Result<()> {
    let team = app.team(name)?;
    let (Roster { config, fabric }, clock) = (team.roster()?, Clock::of(team.clawteam())?);
    if fabric.as_ref().is_some_and(|fabric| fabric.excluded) {
        app.out.note("note: this host is no longer in the team; this is the last that it knew");
    }
    app.out.show(&config, |config| {
        let rows = config.members.iter().map(|member| {
            let host = fabric
                .as_ref()
                .and_then(|fabric| fabric.hosts.of(&member.name))
                .map_or("local", |host| &host.name);
            [
                member.inbox(),
                member.agent_type.clone(),
                host.into(),
                member.agent_id.clone(),
                clock.show(&member.joined_at),
            ]
        });
        let about = [
            ("Team", config.name.to_string()),
            ("Description", config.description.clone()),
            ("Created", clock.show(&config.created_at)),
        ];
        format!(
            "{}\n{}",
            fields(about),
            table(["MEMBER", "TYPE", "HOST", "ID", "JOINED"], rows, "No members.")
        )
    })
}
