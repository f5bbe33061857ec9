//! `clawteam launch`: creates a team from a template, and starts all of its agents.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use clawteam::launch::{LaunchOptions, Launched};
use clawteam::settings::Backend;
use clawteam::spawn::Spawned;
use clawteam::{Name, Result};
use serde_json::json;

use crate::app::App;
use crate::commands::spawn::workspace_mode;
use crate::render::plain::table;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam launch software-dev --goal \"Add rate limiting\" --team api")]
pub struct LaunchArgs {
    /// A template's name, or the path of a TOML file
    template: String,
    /// What the team is to do
    #[arg(short, long, allow_hyphen_values = true)]
    goal: Option<String>,
    /// Where the agents run: tmux, subprocess or wsh
    #[arg(short, long)]
    backend: Option<Backend>,
    /// The profile to start them with
    #[arg(long)]
    profile: Option<String>,
    /// The team's name [default: the template's, with a random ending]
    #[arg(short, long, visible_alias = "team")]
    team_name: Option<Name>,
    /// Give each agent a git worktree [default: as the template says, or else not]
    #[arg(short, long, overrides_with = "no_workspace")]
    workspace: bool,
    /// Have all agents work in one folder
    #[arg(long)]
    no_workspace: bool,
    /// The repository [default: the current one]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
    /// The agents' command: one line, or repeated for each word
    #[arg(long, allow_hyphen_values = true)]
    command: Vec<String>,
    /// Let them run commands that start so without asking; may repeat
    #[arg(long, value_name = "COMMAND")]
    allow: Vec<String>,
}

pub fn run(app: &App, args: LaunchArgs) -> Result<()> {
    let clawteam = app.open()?;
    let template = clawteam.template(&args.template)?;
    let options = LaunchOptions {
        goal: args.goal.unwrap_or_default(),
        team: args.team_name,
        backend: args.backend,
        profile: args.profile,
        command: args.command,
        workspace: workspace_mode(args.workspace, args.no_workspace),
        repo: args.repo,
        allow: args.allow,
    };

    let Launched { team, agents } = clawteam.launch(&template, &options)?;

    print_notes(app, &agents);
    let mut json_agents = Vec::new();
    let mut rows = Vec::new();
    // The agents are in the order of the roles, of which the leader's is the first.
    for (role, agent) in template.roles().zip(&agents) {
        json_agents.push(json!({
            "name": role.name,
            "id": agent.agent_id,
            "type": role.agent_type,
            "worktree": agent.worktree,
            "question": agent.question,
        }));
        rows.push([role.name.to_string(), role.agent_type.clone(), agent.watch_with.clone()]);
    }
    let json = json!({
        "status": "launched",
        "team": team,
        "template": template.about.name,
        "backend": agents[0].backend,
        "agents": json_agents,
    });
    app.out.show(&json, |_| {
        let agents = table(["AGENT", "TYPE", "WATCH WITH"], rows, "");
        format!("Launched team {team}.\n\n{agents}\n\nFollow it with `clawteam board live {team}`.")
    })
}

/// A note that several agents share is printed once.
fn print_notes(app: &App, agents: &[Spawned]) {
    let mut printed = HashSet::new();
    for agent in agents {
        for note in &agent.notes {
            if printed.insert(note) {
                app.out.note(&format!("note: {note}"));
            }
        }
        if let Some(question) = &agent.question {
            app.out.note(&format!("note: {} waits for an answer: {question}", agent.agent_name));
        }
    }
}
