//! Where the library's log lines go.
//!
//! `CLAWTEAM_LOG` takes a level (`debug`) or a list of them by module (`warn,clawteam_transport=debug`).

use std::io;
use std::sync::Mutex;

use clawteam::{BoundedLog, Environment};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

/// For a command.
pub fn to_stderr(environment: &Environment) {
    let lines = fmt::layer().without_time().with_target(false).with_writer(io::stderr);
    tracing_subscriber::registry().with(levels(environment, Level::WARN)).with(lines).init();
}

/// For the node, which also logs to standard error for a terminal or systemd.
pub fn to_file_and_stderr(environment: &Environment, log: BoundedLog) {
    let lines = fmt::layer().with_target(false).with_writer(Mutex::new(log).and(io::stderr));
    tracing_subscriber::registry().with(levels(environment, Level::INFO)).with(lines).init();
}

fn levels(environment: &Environment, default: Level) -> Targets {
    let chosen = environment.get("CLAWTEAM_LOG").and_then(|levels| levels.parse().ok());
    chosen.unwrap_or_else(|| Targets::new().with_default(default))
}
