//! A shell that sleeps on a pipe from the supervisor. If the pipe closes with no word, the supervisor
//! has been killed or has failed, and the shell has the agent ended and reported.

use std::io::Write;
use std::process::{Child, Stdio};

use clawteam_transport::detach;

use crate::base::{Environment, Error, Name, Result};

/// The supervisor's lock may outlast the pipe by a moment, and then the first call is refused.
const SCRIPT: &str = r#"read -r _ || "$@" || { sleep 1; "$@"; }"#;

/// Dropping it without [`Guard::dismiss`] sets it off.
pub struct Guard {
    shell: Child,
}

impl Guard {
    pub fn start(environment: &Environment, team: &Name, agent: &Name) -> Result<Self> {
        let mut shell = environment.command("/bin/sh");
        shell.args(["-c", SCRIPT, "clawteam-guard"]).current_dir("/");
        shell.arg(&environment.program).args(["lifecycle", "on-crash", "--team", team, "--agent", agent]);

        let shell = detach(&mut shell).stdin(Stdio::piped()).spawn();
        Ok(Self { shell: shell.map_err(|cause| Error::io("run /bin/sh", cause))? })
    }

    /// Tells it that there is nothing left to report.
    pub fn dismiss(&mut self) {
        if let Some(mut pipe) = self.shell.stdin.take() {
            // If somebody has killed it, it needs no telling.
            let _ = pipe.write_all(b"\n");
        }
    }

    pub fn wait(mut self) -> Result<()> {
        self.shell.wait().map_err(|cause| Error::io("wait for the guard", cause))?;
        Ok(())
    }
}
