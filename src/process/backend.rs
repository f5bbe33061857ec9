//! The ways to start a program that outlives its caller: in a tmux window, in a block of Wave
//! Terminal, or in the background. A [`Place`] says where it went, so that any process can find it.

use std::ffi::OsStr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::settings::Backend;
use crate::base::{Environment, Result};
use crate::process::tmux::{self, Pane};
use crate::process::{background, wave};

/// Where a program runs. What does not apply is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// Text, since the Python ClawTeam may record a backend that is not known here.
    pub backend: String,
    /// `session:window`, as it was at the start.
    tmux_target: String,
    /// The pane's id, which survives tiling and renaming.
    tmux_pane: String,
    tmux_socket: PathBuf,
    block_id: String,
}

/// What a new window is called.
#[derive(Clone, Copy)]
pub struct Title<'a> {
    /// Windows of one group share a tmux session.
    pub group: &'a str,
    pub name: &'a str,
}

/// Whether `backend` gives its program a terminal.
pub fn has_terminal(backend: Backend) -> bool {
    backend != Backend::Subprocess
}

/// Fails if `backend` cannot be used here.
pub fn require(backend: Backend, environment: &Environment) -> Result<()> {
    match backend {
        Backend::Tmux => tmux::require(environment),
        Backend::Wsh => wave::require(environment),
        Backend::Subprocess => Ok(()),
    }
}

/// Starts `command`, a program and its arguments.
pub fn start(backend: Backend, environment: &Environment, title: Title, command: &[&OsStr]) -> Result<Place> {
    let Title { group, name } = title;
    let mut place = Place { backend: backend.to_string(), ..Place::default() };
    match backend {
        Backend::Tmux => {
            // tmux would make the same change, and then not know the name.
            let session = format!("clawteam-{}", group.replace('.', "_"));
            let pane = tmux::open_window(environment, &session, name, command)?;
            place.tmux_target = format!("{session}:{name}");
            place.tmux_pane = pane.id;
            place.tmux_socket = pane.socket;
        }
        Backend::Wsh => place.block_id = wave::open_block(environment, &format!("{group}/{name}"), command)?,
        Backend::Subprocess => background::start(environment, command)?,
    }
    Ok(place)
}

impl Place {
    pub fn backend(&self) -> Backend {
        self.backend.parse().unwrap_or(Backend::Subprocess)
    }

    /// Its tmux pane. Where no id was recorded, as by the Python ClawTeam, that is the one which
    /// `process` was started in.
    pub fn pane(&self, environment: &Environment, process: i32) -> Option<Pane> {
        match self.recorded_pane() {
            None if self.backend() == Backend::Tmux => {
                tmux::find_pane(environment, self.tmux_socket.clone(), process)
            }
            recorded => recorded,
        }
    }

    /// What the window of `process` shows, below up to `earlier_lines` that have scrolled off it.
    /// `None` if it has no window, or that is gone.
    pub fn scrollback(
        &self,
        environment: &Environment,
        process: i32,
        earlier_lines: usize,
    ) -> Option<String> {
        match self.backend() {
            Backend::Tmux => self.pane(environment, process)?.scrollback(environment, earlier_lines).ok(),
            Backend::Wsh => wave::scrollback(environment, &self.block_id, earlier_lines).ok(),
            Backend::Subprocess => None,
        }
    }

    /// Closes its window, if that is still there and its command has `argument`.
    pub fn close(&self, environment: &Environment, argument: &str) {
        // A failure means that it has closed by itself.
        let _ = match (self.backend(), self.recorded_pane()) {
            (Backend::Tmux, Some(pane)) => pane.close_if_started_with(environment, argument),
            (Backend::Wsh, _) => wave::close_block(environment, &self.block_id),
            _ => Ok(()),
        };
    }

    fn recorded_pane(&self) -> Option<Pane> {
        // To tmux, an empty id would mean some other pane.
        if self.tmux_pane.is_empty() {
            return None;
        }
        Some(Pane { id: self.tmux_pane.clone(), socket: self.tmux_socket.clone() })
    }
}
