mod cost;
mod hook;
mod launch;
mod profile;
mod session;
pub mod snapshot;

use std::ffi::OsString;

use clap::Subcommand;
use clawteam::{Error, Result};

use super::{App, Group};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a whole team from a template
    #[command(
        after_help = "Example:\n  clawteam launch software-dev --goal \"Add rate limiting\" --team api"
    )]
    Launch(launch::Launch),
    /// List and show team templates
    Template(Group<launch::Command>),
    /// Keep an agent's command, model and endpoint under a name
    Profile(Group<profile::Command>),
    /// Run shell commands on events
    Hook(Group<hook::Command>),
    /// Report and sum up what a team spends
    Cost(Group<cost::Command>),
    /// Record where an agent left off
    Session(Group<session::Command>),
    #[command(hide = true)]
    Preset(NotProvided),
    #[command(hide = true)]
    Plugin(NotProvided),
    #[command(hide = true)]
    Harness(NotProvided),
    #[command(hide = true)]
    Run(NotProvided),
}

// A command of the Python ClawTeam that has no counterpart here, with whatever follows it.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct NotProvided {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    rest: Vec<OsString>,
}

pub fn not_provided(command: &str, instead: &str) -> Error {
    Error::invalid(format!("`clawteam {command}` of the Python ClawTeam is not provided"))
        .hint(format!("{instead}; see docs/migration.md"))
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Launch(command) => command.run(app),
            Self::Template(group) => group.command.run(app),
            Self::Profile(group) => group.command.run(app),
            Self::Hook(group) => group.command.run(app),
            Self::Cost(group) => group.command.run(app),
            Self::Session(group) => group.command.run(app),
            Self::Preset(_) => Err(not_provided("preset", "use `clawteam profile set`")),
            Self::Plugin(_) => Err(not_provided("plugin", "use `clawteam hook add`")),
            Self::Harness(_) => Err(not_provided("harness", "use `clawteam launch`")),
            Self::Run(_) => Err(not_provided("run", "use `clawteam spawn`")),
        }
    }
}
