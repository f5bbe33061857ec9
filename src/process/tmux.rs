//! Panes in tmux.
//!
//! A pane is addressed by its id and its server's socket, never by a name: tmux matches names by
//! prefix, and tiling or a person changes them.
//!
//! The server is the user's, with their settings and hooks. Those that would end an agent, or keep its
//! dead pane, are overridden for our own sessions and panes. Only `exit-unattached` is turned off for
//! the whole server, since tmux has it at no other level. Two more are set aside for as long as it takes
//! to open a window, since they would strike before that window or its session can be given an option.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::base::{Environment, Error, Name, Result, text};
use crate::process::tool;

/// The pane option that holds a pane's label. Its title will not do: programs set that as they please.
const LABEL_OPTION: &str = "@clawteam_agent";
/// The format in which tmux is asked for a [`Pane`].
const PANE_FORMAT: &str = "#{pane_id} #{socket_path}";

/// Starts the line on which a server gives its socket, among what the user's config may print.
const SOCKET_MARK: &str = "clawteam-socket ";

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
    let exact_session = format!("={session}:");
    let open = |how: &[&str]| {
        let mut tmux = Pane::default().client(environment);
        tmux.args(how).args(["-d", "-n", window, "-P", "-F", PANE_FORMAT, "--"]).args(command);
        keep_running_unattached(&mut tmux, &exact_session);
        opened_pane(tmux)
    };
    let open_in_any_case = || {
        // If there is no server to be had, the attempt to open a window says why.
        let _held = HeldServer::start(environment).inspect_err(|error| tracing::debug!("{error}"));
        open(&["new-window", "-t", &exact_session])
            .or_else(|_| open(&["new-session", "-s", session, "-x", "160", "-y", "48"]))
    };

    // The server may be leaving, or someone else may create the session between those two calls.
    let pane = open_in_any_case().or_else(|_| open_in_any_case())?;

    // This is an option of the pane, so that it holds in whichever window the pane is tiled.
    if let Err(error) = pane.run(environment, &["set-option", "-p", "-t", &pane.id, "remain-on-exit", "off"])
    {
        tracing::warn!("the pane may stay after its program has ended: {error}");
    }
    Ok(pane)
}

/// The user's server, running and safe to open a window in for as long as this lives.
///
/// A client of ours waits for commands on its input, and runs them when that ends. They put back the settings
/// that were set aside, so this is done even if we are killed.
struct HeldServer {
    client: Child,
    /// On the folder of the socket. Without it, one spawn could put a setting back in the middle of another.
    lock: Option<File>,
}

impl HeldServer {
    fn start(environment: &Environment) -> Result<Self> {
        let failed = |cause| Error::io("hold the tmux server", cause);
        let mut tmux = Pane::default().client(environment);
        let socket_format = format!("{SOCKET_MARK}#{{socket_path}}");
        tmux.args(["start-server", ";", "display-message", "-p", &socket_format, ";", "source-file", "-"]);
        // A server that this starts must not keep the caller's folder in use, and a Ctrl-C must spare the client.
        tmux.current_dir("/").process_group(0);
        tmux.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut held = Self { client: tmux.spawn().map_err(failed)?, lock: None };

        let socket = held.read_socket().map_err(failed)?;
        let folder = File::open(socket.parent().unwrap_or(Path::new("/"))).map_err(failed)?;
        folder.lock().map_err(failed)?;
        held.lock = Some(folder);

        let server = Pane { id: String::new(), socket };
        let show = ["show-options", "-g", "destroy-unattached", ";", "show-options", "-g", "window-size"];
        for setting in server.run(environment, &show)?.lines() {
            let (option, harmless_value) = match setting.split_once(' ') {
                // It would end a new session while the user's `after-new-session` hook still runs.
                Some((option @ "destroy-unattached", value)) if value != "off" => (option, "off"),
                // The server of tmux 3.3 crashes on any new window.
                Some((option @ "window-size", "manual")) => (option, "latest"),
                _ => continue,
            };
            held.run_at_end(&format!("set-option -g {setting}")).map_err(failed)?;
            server.run(environment, &["set-option", "-g", option, harmless_value])?;
        }
        Ok(held)
    }

    fn read_socket(&mut self) -> io::Result<PathBuf> {
        let output = self.client.stdout.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        for line in BufReader::new(output).lines() {
            if let Some(socket) = line?.strip_prefix(SOCKET_MARK) {
                return Ok(socket.into());
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }

    fn run_at_end(&mut self, command: &str) -> io::Result<()> {
        let input = self.client.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        writeln!(input, "{command}")
    }
}

impl Drop for HeldServer {
    fn drop(&mut self) {
        // Waiting closes its input first. The lock goes afterwards.
        let _ = self.client.wait();
    }
}

/// Adds to `tmux` the commands that let `session` go on with nobody attached. They cannot wait for a
/// call of their own, since tmux ends such a session whenever a client leaves.
fn keep_running_unattached(tmux: &mut Command, session: &str) {
    let keep_session = [";", "set-option", "-t", session, "destroy-unattached", "off"];
    tmux.args([";", "set-option", "-s", "exit-unattached", "off"]).args(keep_session);

    // A user's hook may turn it on for each new or attached session. Such hooks run while this waits.
    tmux.args([";", "run-shell", "true"]).args(keep_session);
}

/// Runs `tmux`, and gives the pane that it printed. Its status does not tell whether it opened one:
/// that is also a failure if one of the user's hooks fails afterwards.
fn opened_pane(mut tmux: Command) -> Result<Pane> {
    // A server that this starts must not keep the caller's folder in use.
    tmux.stdin(Stdio::null()).current_dir("/");
    let output = tmux.output().map_err(|cause| Error::io("run tmux", cause))?;

    Pane::parse(&String::from_utf8_lossy(&output.stdout)).ok_or_else(|| {
        let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr), 300);
        Error::system(format!("tmux opened no window ({}): {complaint}", output.status))
            .hint("check your tmux settings, or use `clawteam spawn subprocess`")
    })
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

        if self.can_switch_caller(environment) {
            tmux.args(["switch-client", "-t", &self.id]);
        } else {
            // With it, tmux refuses to attach from inside a session.
            tmux.env_remove("TMUX");
            tmux.args(["attach-session", "-t", &self.id]);
        }
        keep_running_unattached(&mut tmux, &self.id);
        tmux
    }

    /// Whether the caller is in a session of this pane's server, and that outlasts being left.
    fn can_switch_caller(&self, environment: &Environment) -> bool {
        let server = format!("{},", self.socket.display());
        if !environment.get("TMUX").is_some_and(|inside| inside.starts_with(&server)) {
            return false;
        }
        // With no target, tmux answers for the caller's session. The word differs between its versions.
        let answer = self.run(environment, &["display-message", "-p", "#{destroy-unattached}"]);
        answer.is_ok_and(|answer| matches!(answer.lines().next(), Some("0" | "off")))
    }

    /// Reads what tmux has printed for [`PANE_FORMAT`], among what the user's hooks may print.
    fn parse(answer: &str) -> Option<Self> {
        let line = answer.lines().find(|line| line.starts_with('%'))?;
        let (id, socket) = line.split_once(' ')?;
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
