//! Panes in tmux.
//!
//! A pane is addressed by its id and its server's socket, never by a name: tmux matches names by
//! prefix, and tiling or a person changes them.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use crate::base::{Environment, Name, Result};
use crate::process::tool;

/// The pane option that holds a pane's label. Its title will not do: programs set that as they please.
const LABEL_OPTION: &str = "@clawteam_agent";
/// The format in which tmux is asked for a [`Pane`].
const PANE_FORMAT: &str = "#{pane_id} #{socket_path}";

/// One pane of one server.
#[derive(Clone, Debug, Default)]
pub struct Pane {
    pub id: String,
    /// Empty for the server that tmux picks by itself.
    pub socket: PathBuf,
}

/// A pane, and the name that it is shown under.
pub struct LabelledPane {
    pub label: Name,
    pub pane: Pane,
}

pub fn require(environment: &Environment) -> Result<()> {
    tool::require(environment, "tmux", "install it, or use `clawteam spawn subprocess`")
}

/// Runs `command` in a new window of `session`, which is created if need be.
pub fn open_window(
    environment: &Environment,
    session: &str,
    window: &str,
    command: &[&OsStr],
) -> Result<Pane> {
    let open = |how: &[&str]| {
        let mut tmux = Pane::default().client(environment);
        tmux.args(how).args(["-d", "-n", window, "-P", "-F", PANE_FORMAT, "--"]).args(command);
        tool::run(&mut tmux)
    };
    let exact_session = format!("={session}:");
    let open_in_any_case = || {
        open(&["new-window", "-t", &exact_session])
            .or_else(|_| open(&["new-session", "-s", session, "-x", "160", "-y", "48"]))
    };

    // Between those two calls, another process may create the session, or the server may be leaving.
    let answer = open_in_any_case().or_else(|_| open_in_any_case())?;
    Ok(Pane::parse(&answer).unwrap_or_default())
}

/// The pane that `process` was started in, on the server at `socket`.
pub fn find_pane(environment: &Environment, socket: PathBuf, process: i32) -> Option<Pane> {
    let server = Pane { id: String::new(), socket };
    let filter = format!("#{{==:#{{pane_pid}},{process}}}");
    let answer = server.run(environment, &["list-panes", "-a", "-F", PANE_FORMAT, "-f", &filter]).ok()?;
    Pane::parse(&answer)
}

/// Gathers `panes` in the window of the first, each under its label. Those for which there is no
/// room, and those of another server, keep their own.
pub fn tile(environment: &Environment, panes: &[LabelledPane]) -> Result<()> {
    let Some(LabelledPane { pane: first, .. }) = panes.first() else { return Ok(()) };
    let window = first.describe(environment, "#{window_id}")?;
    let arrange = ["select-layout", "-t", &first.id, "tiled"];

    let gather = |label: &str, pane: &Pane| -> Result<()> {
        pane.run(environment, &["set-option", "-p", "-t", &pane.id, LABEL_OPTION, label])?;
        if pane.describe(environment, "#{window_id}")? != window {
            // Arranging after each one makes room for the next.
            let join = ["join-pane", "-d", "-s", &pane.id, "-t", &first.id, ";"];
            pane.run(environment, &[&join[..], &arrange].concat())?;
        }
        Ok(())
    };
    for LabelledPane { label, pane } in panes {
        if pane.socket == first.socket
            && let Err(error) = gather(label, pane)
        {
            tracing::warn!("'{label}' stays in its own window: {error}");
        }
    }

    let border = format!(" #{{{LABEL_OPTION}}} ");
    first.run(environment, &["set-option", "-w", "-t", &first.id, "pane-border-status", "top"])?;
    first.run(environment, &["set-option", "-w", "-t", &first.id, "pane-border-format", &border])?;
    first.run(environment, &arrange)?;
    Ok(())
}

impl Pane {
    /// What it shows, below up to `earlier_lines` that have scrolled off it. Wrapped lines are joined.
    pub fn scrollback(&self, environment: &Environment, earlier_lines: usize) -> Result<String> {
        let start = format!("-{earlier_lines}");
        let captured = self.run(environment, &["capture-pane", "-p", "-t", &self.id, "-J", "-S", &start])?;
        Ok(captured.lines().flat_map(|line| [line.trim_end(), "\n"]).collect())
    }

    /// Closes it, if the command that it was started with holds `argument`. After a restart of the
    /// server, its id may be that of somebody else's pane.
    pub fn close_if_started_with(&self, environment: &Environment, argument: &str) -> Result<()> {
        let command = self.describe(environment, "#{pane_start_command}")?;
        if command.contains(&format!(" {argument} ")) {
            self.run(environment, &["kill-pane", "-t", &self.id])?;
        }
        Ok(())
    }

    /// The command that shows it in the caller's terminal.
    pub fn attach_command(&self, environment: &Environment) -> Command {
        let mut tmux = self.client(environment);
        tmux.args(["select-window", "-t", &self.id, ";", "select-pane", "-t", &self.id, ";"]);

        let socket = self.socket.to_string_lossy();
        let is_inside_server = environment.get("TMUX").is_some_and(|server| server.starts_with(&*socket));
        if is_inside_server {
            tmux.args(["switch-client", "-t", &self.id]);
        } else {
            // With it, tmux refuses to attach from inside another server.
            tmux.env_remove("TMUX");
            tmux.args(["attach-session", "-t", &self.id]);
        }
        tmux
    }

    /// Reads what tmux has printed for [`PANE_FORMAT`].
    fn parse(answer: &str) -> Option<Self> {
        let (id, socket) = answer.trim_end_matches('\n').split_once(' ')?;
        Some(Self { id: id.to_owned(), socket: socket.into() })
    }

    fn describe(&self, environment: &Environment, format: &str) -> Result<String> {
        let answer = self.run(environment, &["display-message", "-p", "-t", &self.id, format])?;
        Ok(answer.trim_end().to_owned())
    }

    fn run(&self, environment: &Environment, arguments: &[&str]) -> Result<String> {
        tool::run(self.client(environment).args(arguments))
    }

    /// A `tmux` that talks to this pane's server.
    fn client(&self, environment: &Environment) -> Command {
        let mut tmux = environment.command("tmux");
        // Without -u, and a UTF-8 locale, tmux prints `_` for all but ASCII.
        tmux.arg("-u");
        if !self.socket.as_os_str().is_empty() {
            tmux.arg("-S").arg(&self.socket);
        }
        tmux
    }
}
