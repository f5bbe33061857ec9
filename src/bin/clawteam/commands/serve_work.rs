//! `clawteam serve-work`: the hidden command that runs in the background as a keeper, a lander or a watcher.

use clap::{Args, ValueEnum};
use clawteam::work::Service;
use clawteam::{BoundedLog, Name, Result};

use crate::app::App;
use crate::logging;

const LOG_BYTES: u64 = 1 << 20;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam serve-work keeper api")]
pub struct ServeWorkArgs {
    /// Which of the three to be
    role: Role,
    /// The team
    team: Name,
}

#[derive(Clone, Copy, ValueEnum)]
enum Role {
    Keeper,
    Lander,
    Watcher,
}

pub fn run(app: &App, args: &ServeWorkArgs) -> Result<()> {
    let service = match args.role {
        Role::Keeper => Service::Keeper,
        Role::Lander => Service::Lander,
        Role::Watcher => return watch(app, &args.team),
    };
    let team = app.team(&args.team)?;
    logging::to_file_and_stderr(&app.environment, BoundedLog::open(&team.service_log(service), LOG_BYTES)?);
    team.serve_work(service).inspect_err(|error| tracing::error!("{error}"))
}

fn watch(app: &App, team: &Name) -> Result<()> {
    let start_logging = |log| logging::to_file_and_stderr(&app.environment, log);
    app.open()?.serve_watcher(team, start_logging).inspect_err(|error| tracing::error!("{error}"))
}
