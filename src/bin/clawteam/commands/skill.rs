//! `clawteam skill`: installs the instructions from which agent CLIs learn this program.

use std::path::PathBuf;

use clap::Subcommand;
use clawteam::{Result, skill};
use serde_json::json;

use crate::app::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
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

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Install { dir } => install(app, dir),
    }
}

fn install(app: &App, dir: Option<PathBuf>) -> Result<()> {
    let folders = skill::install(&app.environment, dir)?;

    let paths: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
    let json = json!({ "status": "installed", "paths": paths });
    app.out.show(&json, |_| format!("Installed the skill in {}.", paths.join(" and ")))
}
