mod agent;
mod following;
mod runtime;
mod spawn;

use std::path::PathBuf;

use clap::Subcommand;
use clawteam::{Result, skill};
pub use following::Following;
use serde_json::json;

use super::{App, Group};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start an agent, in a git worktree of its own
    Spawn(Box<spawn::SpawnAgent>),
    /// See what agents are doing, and stop them
    Agent(Group<agent::Command>),
    /// Wake an agent that is idle at its prompt
    Runtime(Group<runtime::Command>),
    /// Teach agent CLIs this tool
    Skill(Group<SkillCommand>),
    #[command(hide = true, after_help = "Example:\n  clawteam supervise SOCKET")]
    /// Run as an agent's supervisor; only `spawn` has a use for this
    Supervise {
        /// Where the spawn waits
        socket: PathBuf,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum SkillCommand {
    /// Put the skill where Claude Code, Codex, Gemini and OpenCode look for it
    #[command(
        after_help = "Examples:\n  clawteam skill install\n  clawteam skill install --dir .claude/skills"
    )]
    Install {
        /// Only in this folder of skills [default: ~/.claude/skills and ~/.agents/skills]
        #[arg(long, value_name = "PATH")]
        dir: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Spawn(command) => command.run(app),
            Self::Agent(group) => group.command.run(app),
            Self::Runtime(group) => group.command.run(app),
            Self::Skill(Group { command: SkillCommand::Install { dir } }) => {
                let folders: Vec<_> = skill::install(&app.environment, dir)?
                    .iter()
                    .map(|folder| folder.display().to_string())
                    .collect();
                app.out.show(&json!({ "status": "installed", "paths": folders }), |_| {
                    format!("Installed the skill in {}.", folders.join(" and "))
                })
            }
            Self::Supervise { socket } => clawteam::spawn::supervise(&socket, &app.environment),
        }
    }
}
