//! Kimi Code, which is run headless even in a terminal.
//!
//! Headless, it approves whatever the user has not denied, even what their rules say to ask about, and
//! no flag changes that. So its headless mode is its bypass, and the user must choose it.

use std::process::Command;

use super::agent_cli::{AgentCli, Mode, ProviderVariables, has_any};
use crate::base::{Error, Result};

/// It exits at once if one of these comes with a prompt.
const APPROVAL_FLAGS: [&str; 4] = ["--yolo", "-y", "--auto", "--plan"];

pub struct Kimi;

impl AgentCli for Kimi {
    fn names(&self) -> &'static [&'static str] {
        &["kimi"]
    }

    fn headless(&self) -> Mode {
        Mode::prompt_after(&["-p"])
    }

    fn provider_variables(&self) -> Option<ProviderVariables> {
        Some(ProviderVariables { endpoint: "KIMI_BASE_URL", key: "KIMI_API_KEY" })
    }

    fn check_can_work(&self, command: &Command, bypass: bool) -> Result<()> {
        if has_any(command, &APPROVAL_FLAGS) {
            return Err(Error::refused("Kimi Code takes no --yolo, --auto or --plan along with a prompt")
                .hint("leave that flag out, and give `clawteam spawn` --skip-permissions"));
        }
        if !bypass {
            return Err(Error::refused(
                "unattended, Kimi Code runs every command unasked, and cannot be given an allow list",
            )
            .hint("pass --skip-permissions to accept that; the deny rules in its config.toml still hold"));
        }
        Ok(())
    }
}
