//! Any program that has no file of its own.

use super::agent_cli::{AgentCli, Mode, Prompt};

pub struct Other;

impl AgentCli for Other {
    fn names(&self) -> &'static [&'static str] {
        &[]
    }

    fn headless(&self) -> Mode {
        Mode::prompt_after(&["-p"])
    }

    fn interactive(&self) -> Mode {
        Mode { subcommand: None, flags: &[], prompt: Prompt::Pasted }
    }
}
