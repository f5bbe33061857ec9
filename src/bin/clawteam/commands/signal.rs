//! `clawteam signal`: the hidden command that a spawned agent's CLI runs as its hook.

use std::path::Path;

use clap::Args;
use clawteam::{Name, Result};

use crate::app::App;
use crate::{input, output};

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam signal api ann < EVENT.json")]
pub struct SignalArgs {
    /// The team
    team: Name,
    /// The agent whose CLI reports
    agent: Name,
}

pub fn run(app: &App, args: &SignalArgs) -> Result<()> {
    let event = input::read_file(app, Path::new("-"))?;
    match app.team(&args.team)?.take_signal(&args.agent, &event)? {
        Some(answer) => output::write_raw(&format!("{answer}\n")),
        None => Ok(()),
    }
}
