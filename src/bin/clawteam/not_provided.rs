//! Commands of the Python ClawTeam that have no counterpart here.
//!
//! They are parsed, though hidden, so that whoever types one is told what to use.

use std::ffi::OsString;

use clawteam::Error;

// Takes whatever follows the command. A doc comment here would become its help.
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
