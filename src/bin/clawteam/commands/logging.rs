//! `CLAWTEAM_LOG` takes a level (`debug`) or a list of them by module (`warn,clawteam_transport=debug`).

use std::io::Write;
use std::sync::Mutex;

use clawteam::{BoundedLog, Environment};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::{self, FormatFields};
use tracing_subscriber::prelude::*;

fn filter(environment: &Environment, default: Level) -> Targets {
    let chosen = environment.get("CLAWTEAM_LOG").and_then(|levels| levels.parse().ok());
    chosen.unwrap_or_else(|| Targets::new().with_default(default))
}

/// For a command. It knows no spans, since setting up the usual registry of them slows every start.
pub fn to_stderr(environment: &Environment) {
    let _ = tracing::subscriber::set_global_default(Lines(filter(environment, Level::WARN)));
}

/// For the node, which also logs to standard error for a terminal or systemd.
pub fn to_file_and_stderr(environment: &Environment, log: BoundedLog) {
    let layer = fmt::layer().with_target(false).with_writer(Mutex::new(log).and(std::io::stderr));
    let _ = tracing_subscriber::registry().with(filter(environment, Level::INFO)).with(layer).try_init();
}

struct Lines(Targets);

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && self.0.would_enable(metadata.target(), metadata.level())
    }

    fn event(&self, event: &Event) {
        let mut line = format!("{:>5} ", event.metadata().level());
        let _ = DefaultFields::new().format_fields(Writer::new(&mut line), event);
        let _ = std::io::stderr().write_all((line + "\n").as_bytes());
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
