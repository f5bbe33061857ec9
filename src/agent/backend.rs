//! Where a supervisor is started: in tmux, in a Wave Terminal block, or in the background.

mod tmux;
mod wsh;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;

use clawteam_transport::detach;
use serde::{Deserialize, Serialize};

use crate::settings::Backend;
use crate::{Environment, Error, ErrorKind, Name, Result, text};

/// Where an agent runs. What does not apply is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Place {
    pub backend: String,
    /// `session:window`, as it was at the start.
    pub tmux_target: String,
    /// The pane's id, which survives tiling and renaming.
    pub tmux_pane: String,
    pub tmux_socket: PathBuf,
    pub block_id: String,
}

/// What a terminal shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Screen {
    pub text: String,
    /// The row that the cursor is in, if that is known.
    pub cursor_row: Option<usize>,
}

/// A way to start a program that outlives its caller.
pub(crate) trait SpawnBackend: Sync {
    /// Fails if it cannot be used here.
    fn check(&self, _environment: &Environment) -> Result<()> {
        Ok(())
    }

    /// Starts `command`, as `agent` of `team`.
    fn start(
        &self,
        environment: &Environment,
        team: &Name,
        agent: &Name,
        command: &[&OsStr],
    ) -> Result<Place>;

    /// What its terminal shows, below up to `history` earlier lines.
    fn screen(&self, _environment: &Environment, _place: &Place, _history: usize) -> Option<Screen> {
        None
    }

    /// Closes its window, if that is still there.
    fn close(&self, _environment: &Environment, _place: &Place) {}
}

impl Backend {
    pub(crate) fn driver(self) -> &'static dyn SpawnBackend {
        match self {
            Self::Tmux => &tmux::Tmux,
            Self::Subprocess => &Subprocess,
            Self::Wsh => &wsh::Wave,
        }
    }

    pub(crate) fn has_terminal(self) -> bool {
        self != Self::Subprocess
    }
}

impl Place {
    fn of(backend: Backend) -> Self {
        Self { backend: backend.to_string(), ..Self::default() }
    }

    pub fn backend(&self) -> Backend {
        self.backend.parse().unwrap_or(Backend::Subprocess)
    }

    pub fn screen(&self, environment: &Environment, history: usize) -> Option<Screen> {
        self.backend().driver().screen(environment, self, history)
    }

    /// How a person gets to see it.
    pub fn how_to_watch(&self, team: &Name, agent: &Name) -> String {
        match self.backend() {
            Backend::Tmux => format!("`clawteam agent attach {team} {agent}`"),
            Backend::Subprocess => format!("`clawteam agent logs {team} {agent} -f`"),
            Backend::Wsh => format!("the Wave block '{team}/{agent}'"),
        }
    }
}

struct Subprocess;

impl SpawnBackend for Subprocess {
    fn start(&self, environment: &Environment, _: &Name, _: &Name, command: &[&OsStr]) -> Result<Place> {
        let mut child = detach(environment.command(command[0]).args(&command[1..]).current_dir("/"))
            .spawn()
            .map_err(|cause| Error::io(format!("run {}", command[0].display()), cause))?;
        // A caller that lives on must not collect ended processes.
        thread::spawn(move || child.wait());
        Ok(Place::of(Backend::Subprocess))
    }
}

fn require_program(environment: &Environment, program: &str, hint: &str) -> Result<()> {
    let missing = || Error::not_found(format!("{program} is not installed, or not on PATH")).hint(hint);
    environment.find_program(program).map(drop).ok_or_else(missing)
}

/// What a command printed, or else its complaint.
fn answer_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).current_dir("/").output();
    let output = output.map_err(|cause| Error::io(format!("run {program}"), cause))?;
    if !output.status.success() {
        let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr), 300);
        return Err(Error::new(
            ErrorKind::System,
            format!("{program} failed ({}): {complaint}", output.status),
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
