//! Qwen Code, which is run headless even in a terminal.

use super::agent_cli::{AgentCli, Mode};

pub struct Qwen;

impl AgentCli for Qwen {
    fn names(&self) -> &'static [&'static str] {
        &["qwen", "qwen-code"]
    }

    fn headless(&self) -> Mode {
        Mode::prompt_after(&["-p"])
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--yolo")
    }
}
