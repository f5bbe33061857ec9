//! `CLAWTEAM_LOG` takes a level (`debug`) or a list of them by module (`warn,clawteam_transport=debug`).

use std::sync::Mutex;

use clawteam::{BoundedLog, Environment};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

fn filter(environment: &Environment, default: Level) -> Targets {
    let chosen = environment.get("CLAWTEAM_LOG").and_then(|levels| levels.parse().ok());
    chosen.unwrap_or_else(|| Targets::new().with_default(default))
}

pub fn to_stderr(environment: &Environment) {
    let layer = fmt::layer().without_time().with_target(false).with_writer(std::io::stderr);
    let _ = tracing_subscriber::registry().with(filter(environment, Level::WARN)).with(layer).try_init();
}

/// For the node, which also logs to standard error for a terminal or systemd.
pub fn to_file_and_stderr(environment: &Environment, log: BoundedLog) {
    let layer = fmt::layer().with_target(false).with_writer(Mutex::new(log).and(std::io::stderr));
    let _ = tracing_subscriber::registry().with(filter(environment, Level::INFO)).with(layer).try_init();
}
