//! pi, which has no permissions of its own: it runs whatever its model asks for, as it does for the user.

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

    fn headless_words(&self) -> &'static [&'static str] {
        &["-p", "--print"]
    }
}
