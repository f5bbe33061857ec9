//! pi.

use super::agent_cli::{AgentCli, Mode};

pub struct Pi;

impl AgentCli for Pi {
    fn names(&self) -> &'static [&'static str] {
        &["pi"]
    }

    fn headless(&self) -> Mode {
        Mode::prompt_after(&["-p"])
    }

    fn interactive(&self) -> Mode {
        Mode::prompt_after(&[])
    }
}
