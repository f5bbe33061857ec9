//! nanobot, which is run headless even in a terminal.

use super::agent_cli::{AgentCli, Mode, Prompt};

pub struct Nanobot;

impl AgentCli for Nanobot {
    fn names(&self) -> &'static [&'static str] {
        &["nanobot"]
    }

    fn headless(&self) -> Mode {
        Mode { subcommand: Some("agent"), flags: &["-w", "{dir}"], prompt: Prompt::After(&["-m"]) }
    }
}
