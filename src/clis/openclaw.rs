//! OpenClaw, which is run headless even in a terminal.
//!
//! `agent exec` works in the folder that it is given, writes nothing of its own there, and can
//! run beside others. But unless the user's config sets `tools.exec.mode`, it runs every command, even
//! where `tools.exec.security` denies that. So it counts as a bypass, and the user must choose it.

use std::process::Command;

use super::agent_cli::{AgentCli, Mode, Prompt};
use crate::base::{Error, Result};

pub struct OpenClaw;

impl AgentCli for OpenClaw {
    fn names(&self) -> &'static [&'static str] {
        &["openclaw"]
    }

    fn headless(&self) -> Mode {
        // Without `--timeout 0`, it gives up after ten minutes.
        Mode {
            subcommand: Some("agent exec"),
            flags: &["--timeout", "0", "--cwd", "{dir}"],
            prompt: Prompt::After(&[]),
        }
    }

    fn check_can_work(&self, _command: &Command, bypass: bool) -> Result<()> {
        if bypass {
            return Ok(());
        }
        Err(Error::refused(
            "in a worktree, OpenClaw runs every command unasked, whatever its tools.exec.security says",
        )
        .hint("pass --skip-permissions to accept that; tools.exec.mode in its config still holds"))
    }
}
