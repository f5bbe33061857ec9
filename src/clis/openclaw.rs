//! OpenClaw, which is run headless even in a terminal.

use super::agent_cli::{AgentCli, Mode, Prompt};

pub struct OpenClaw;

impl AgentCli for OpenClaw {
    fn names(&self) -> &'static [&'static str] {
        &["openclaw"]
    }

    fn headless(&self) -> Mode {
        Mode {
            subcommand: Some("agent"),
            flags: &["--local", "--session-id", "{agent}"],
            prompt: Prompt::After(&["--message"]),
        }
    }
}
