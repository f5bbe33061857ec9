//! nanobot, which is run headless even in a terminal.
//!
//! Its workspace is both where its commands start and where it keeps `SOUL.md`, `memory/` and more, so
//! that cannot be a worktree. Its commands also see only the variables that its config lists, which no
//! flag adds to. It can therefore work only once the user has set it up, and names its workspace.

use std::process::Command;

use super::agent_cli::{AgentCli, Mode, Prompt, has_any};
use crate::base::{Error, Result};

pub struct Nanobot;

impl AgentCli for Nanobot {
    fn names(&self) -> &'static [&'static str] {
        &["nanobot"]
    }

    fn headless(&self) -> Mode {
        // Without a session of its own, it would carry on the user's chat, or that of another agent.
        Mode { subcommand: Some("agent"), flags: &["--session", "{agent}"], prompt: Prompt::After(&["-m"]) }
    }

    fn check_can_work(&self, command: &Command, _bypass: bool) -> Result<()> {
        if has_any(command, &["-w", "--workspace"]) {
            return Ok(());
        }
        Err(Error::refused(
            "nanobot would fill a worktree with its own files, and hides from its commands which agent it is",
        )
        .hint(
            "use another CLI; or list PATH, CLAWTEAM_AGENT_NAME, CLAWTEAM_DATA_DIR and CLAWTEAM_RUN under \
             tools.exec.allowedEnvKeys in its config, and spawn `-- nanobot -w DIR` with a full path outside \
             the repository",
        ))
    }
}
