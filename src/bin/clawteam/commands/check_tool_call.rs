//! `clawteam check-tool-call`: the hidden command that a spawned Claude Code runs before each of its own.

use std::path::Path;

use clap::Args;
use clawteam::Result;

use crate::app::App;
use crate::input;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam check-tool-call 'cargo test' < CALL.json")]
pub struct CheckToolCallArgs {
    /// The starts of the commands that the user has allowed
    allowed: Vec<String>,
}

pub fn run(app: &App, args: &CheckToolCallArgs) -> Result<()> {
    let call = input::read_file(app, Path::new("-"))?;
    clawteam::spawn::check_tool_call(&call, &args.allowed)
}
