//! `clawteam supervise`: the hidden command that `spawn` starts, and that runs an agent as its child.

use std::path::PathBuf;

use clap::Args;
use clawteam::Result;

use crate::app::App;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam supervise SOCKET")]
pub struct SuperviseArgs {
    /// Where the spawn waits
    socket: PathBuf,
}

pub fn run(app: &App, args: SuperviseArgs) -> Result<()> {
    clawteam::spawn::supervise(&args.socket, &app.environment)
}
