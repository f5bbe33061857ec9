//! `clawteam identity`: who the caller is. That is held in variables, which only the shell can set.

use clap::{Args, Subcommand};
use clawteam::{Error, Name, Result, text};
use serde_json::json;

use crate::app::App;
use crate::render::plain::fields;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show who the environment says you are
    #[command(after_help = "Example:\n  clawteam identity show")]
    Show,
    /// Print the shell commands that set an identity
    #[command(after_help = "Example:\n  eval \"$(clawteam identity set --agent-name ann --team api)\"")]
    Set(SetArgs),
}

#[derive(Args)]
pub struct SetArgs {
    /// The agent's id
    #[arg(long)]
    agent_id: Option<String>,
    /// The agent's name
    #[arg(long)]
    agent_name: Option<Name>,
    /// The agent's role
    #[arg(long)]
    agent_type: Option<String>,
    /// The agent's team
    #[arg(long)]
    team: Option<Name>,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Show => show(app),
        Command::Set(args) => set(app, args),
    }
}

fn show(app: &App) -> Result<()> {
    let clawteam = app.open()?;
    let identity = clawteam.identity();
    let name = identity.name_or_default();
    let id = identity.agent_id.as_deref().unwrap_or_default();
    let user = identity.user.as_deref().unwrap_or_default();

    let json = json!({
        "agentId": id,
        "agentName": name,
        "user": user,
        "agentType": identity.agent_type,
        "teamName": identity.team,
        "isLeader": identity.is_leader,
        "planModeRequired": identity.plan_mode_required,
    });
    app.out.show(&json, |_| {
        fields([
            ("Name", name.to_string()),
            ("Id", id.into()),
            ("Type", identity.agent_type.clone()),
            ("User", user.into()),
            ("Team", identity.team.clone().unwrap_or_default()),
        ])
    })
}

fn set(app: &App, args: SetArgs) -> Result<()> {
    let variables = [
        ("CLAWTEAM_AGENT_ID", args.agent_id.as_deref()),
        ("CLAWTEAM_AGENT_NAME", args.agent_name.as_deref()),
        ("CLAWTEAM_AGENT_TYPE", args.agent_type.as_deref()),
        ("CLAWTEAM_TEAM_NAME", args.team.as_deref()),
    ];
    let mut exports = Vec::new();
    for (variable, value) in variables {
        if let Some(value) = value {
            exports.push(format!("export {variable}={}", text::shell_word(value)));
        }
    }

    if exports.is_empty() {
        return Err(Error::invalid("there is nothing to set")
            .hint("pass --agent-name, --agent-id, --agent-type or --team"));
    }
    app.out.show(&json!({ "exports": exports }), |_| exports.join("\n"))
}
