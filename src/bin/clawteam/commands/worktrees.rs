mod context;
mod workspace;

use std::path::PathBuf;

use clap::Subcommand;
use clawteam::{Name, Result};

use super::{App, Group};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Merge, sync and remove agents' git worktrees
    Workspace(Group<workspace::Command>),
    /// See what agents have changed, and where they conflict
    Context(Group<context::Command>),
}

#[derive(clap::Args)]
pub struct OfTeam {
    /// The team
    team: Name,
    /// Has no effect: each worktree knows its repository
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct OfAgent {
    #[command(flatten)]
    of: OfTeam,
    /// The agent
    agent: Name,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Workspace(group) => group.command.run(app),
            Self::Context(group) => group.command.run(app),
        }
    }
}

fn joined(names: &[Name]) -> String {
    names.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}
