use clap::Subcommand;
use clawteam::{Error, Name, Result, text};
use serde_json::json;

use super::App;
use super::output::fields;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show who the environment says you are
    #[command(after_help = "Example:\n  clawteam identity show")]
    Show,
    /// Print the shell commands that set an identity
    #[command(after_help = "Example:\n  eval \"$(clawteam identity set --agent-name ann --team api)\"")]
    Set {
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
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Show => {
                let clawteam = app.open()?;
                let identity = clawteam.identity();
                let (name, id) = (identity.name_or_default(), identity.agent_id.clone().unwrap_or_default());
                let user = identity.user.as_deref().unwrap_or_default();
                let shown = json!({
                    "agentId": id,
                    "agentName": name,
                    "user": user,
                    "agentType": identity.agent_type,
                    "teamName": identity.team,
                    "isLeader": identity.is_leader,
                    "planModeRequired": identity.plan_mode_required,
                });
                app.out.show(&shown, |_| {
                    let (role, team) =
                        (identity.agent_type.clone(), identity.team.clone().unwrap_or_default());
                    fields([
                        ("Name", name.to_string()),
                        ("Id", id),
                        ("Type", role),
                        ("User", user.into()),
                        ("Team", team),
                    ])
                })
            }
            Self::Set { agent_id, agent_name, agent_type, team } => {
                let given = [
                    ("AGENT_ID", agent_id.as_deref()),
                    ("AGENT_NAME", agent_name.as_deref()),
                    ("AGENT_TYPE", agent_type.as_deref()),
                    ("TEAM_NAME", team.as_deref()),
                ];
                let export = |(name, value): (&str, Option<&str>)| {
                    Some(format!("export CLAWTEAM_{name}={}", text::shell_word(value?)))
                };
                let exports: Vec<_> = given.into_iter().filter_map(export).collect();
                if exports.is_empty() {
                    return Err(Error::invalid("there is nothing to set")
                        .hint("pass --agent-name, --agent-id, --agent-type or --team"));
                }
                app.out.show(&json!({ "exports": exports }), |_| exports.join("\n"))
            }
        }
    }
}
