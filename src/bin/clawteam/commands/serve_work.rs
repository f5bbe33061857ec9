//! `clawteam serve-work`: the hidden command that `work` leaves running, as a keeper or a lander.

use clap::{Args, ValueEnum};
use clawteam::work::Service;
use clawteam::{BoundedLog, Name, Result};

use crate::app::App;
use crate::logging;

const LOG_BYTES: u64 = 1 << 20;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam serve-work keeper api")]
pub struct ServeWorkArgs {
    /// Which of the two to be
    role: Role,
    /// The team
    team: Name,
}

#[derive(Clone, Copy, ValueEnum)]
enum Role {
    Keeper,
    Lander,
}

pub fn run(app: &App, args: &ServeWorkArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let service = match args.role {
        Role::Keeper => Service::Keeper,
        Role::Lander => Service::Lander,
    };
    logging::to_file_and_stderr(&app.environment, BoundedLog::open(&team.service_log(service), LOG_BYTES)?);
    team.serve_work(service).inspect_err(|error| tracing::error!("{error}"))
}
