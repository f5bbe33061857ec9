//! A window in the tmux session `clawteam-<team>`.
//!
//! A pane is addressed by its id and its server's socket: names match by prefix, and change.

use std::ffi::OsStr;
use std::process::Command;

use super::{Place, Screen, SpawnBackend, answer_of, require_program};
use crate::agent::Liveness;
use crate::agent::registry::Entry;
use crate::settings::Backend;
use crate::{Environment, Error, Name, Result, Team};

/// The pane option that names its agent. Programs set a pane's title as they please.
const LABEL: &str = "@clawteam_agent";

const WHERE: &str = "#{pane_id} #{socket_path}";

pub struct Tmux;

impl Place {
    fn tmux(&self, environment: &Environment) -> Command {
        let mut tmux = environment.command("tmux");
        // Without -u, and a UTF-8 locale, tmux prints `_` for all but ASCII.
        tmux.arg("-u");
        if !self.tmux_socket.as_os_str().is_empty() {
            tmux.arg("-S").arg(&self.tmux_socket);
        }
        tmux
    }

    /// The same, at what tmux has printed for [`WHERE`].
    fn at(self, answer: &str) -> Self {
        let (pane, socket) = answer.trim_end_matches('\n').split_once(' ').unwrap_or_default();
        Self { tmux_pane: pane.to_owned(), tmux_socket: socket.into(), ..self }
    }

    fn describe(&self, environment: &Environment, format: &str) -> Result<String> {
        let answer =
            answer_of(self.tmux(environment).args(["display-message", "-p", "-t", &self.tmux_pane, format]));
        Ok(answer?.trim_end().to_owned())
    }
}

impl Entry {
    /// Its place, with its pane's id. The Python ClawTeam records only the pane's process.
    pub(crate) fn located(&self, environment: &Environment) -> Place {
        let mut place = self.place.clone();
        if place.backend() == Backend::Tmux && place.tmux_pane.is_empty() {
            let (format, filter) =
                (["list-panes", "-a", "-F", WHERE], format!("#{{==:#{{pane_pid}},{}}}", self.pid));
            let found = answer_of(place.tmux(environment).args(format).args(["-f", &filter]));
            place = place.at(&found.unwrap_or_default());
        }
        place
    }
}

impl SpawnBackend for Tmux {
    fn check(&self, environment: &Environment) -> Result<()> {
        require_program(environment, "tmux", "install it, or use `clawteam spawn subprocess`")
    }

    fn start(
        &self,
        environment: &Environment,
        team: &Name,
        agent: &Name,
        command: &[&OsStr],
    ) -> Result<Place> {
        // tmux would make the same change, and then not know the name.
        let session = format!("clawteam-{}", team.replace('.', "_"));
        let open = |how: &[&str]| {
            let mut tmux = Place::default().tmux(environment);
            tmux.args(how).args(["-d", "-n", agent, "-P", "-F", WHERE, "--"]);
            answer_of(tmux.args(command))
        };
        let target = format!("={session}:");
        let either = || {
            open(&["new-window", "-t", &target])
                .or_else(|_| open(&["new-session", "-s", &session, "-x", "160", "-y", "48"]))
        };
        // Another spawn may create the session, or the server may be leaving, between the two.
        let answer = either().or_else(|_| either())?;
        Ok(Place { tmux_target: format!("{session}:{agent}"), ..Place::of(Backend::Tmux) }.at(&answer))
    }

    fn screen(&self, environment: &Environment, place: &Place, history: usize) -> Option<Screen> {
        // An empty target would be some other pane.
        let pane = Some(&place.tmux_pane).filter(|pane| !pane.is_empty())?;
        let mut tmux = place.tmux(environment);
        tmux.args([
            "display-message",
            "-p",
            "-t",
            pane,
            "#{cursor_y}",
            ";",
            "capture-pane",
            "-p",
            "-t",
            pane,
        ]);
        if history > 0 {
            tmux.args(["-J", "-S", &format!("-{history}")]);
        }
        let answer = answer_of(&mut tmux).ok()?;
        let (row, text) = answer.split_once('\n')?;
        let text = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
        Some(Screen { text, cursor_row: row.parse().ok().filter(|_| history == 0) })
    }

    fn close(&self, environment: &Environment, place: &Place) {
        // After a restart of the server, the id may be that of somebody else's pane.
        if place
            .describe(environment, "#{pane_start_command}")
            .is_ok_and(|command| command.contains(" supervise "))
        {
            let _ = answer_of(place.tmux(environment).args(["kill-pane", "-t", &place.tmux_pane]));
        }
    }
}

impl Team {
    /// The live agents in tmux, the oldest first.
    fn panes(&self) -> Result<Vec<(Name, Place)>> {
        let (mut entries, mut panes) = (self.entries()?, Vec::new());
        entries.sort_by(|(_, one), (_, other)| one.spawned_at.total_cmp(&other.spawned_at));
        for (agent, entry) in entries {
            if self.liveness_of(&agent, &entry)? == Liveness::Alive {
                let place = entry.located(self.clawteam().environment());
                panes.extend((!place.tmux_pane.is_empty()).then_some((agent, place)));
            }
        }
        if panes.is_empty() {
            return Err(Error::not_found(format!(
                "no agent of team '{}' runs in tmux on this host",
                self.name()
            ))
            .hint(format!("`clawteam agent list {}` shows where they are", self.name())));
        }
        Ok(panes)
    }

    /// Gathers the agents' panes in one window, each under its name. Those for which there is no
    /// room keep their own.
    pub fn tile_panes(&self) -> Result<()> {
        let (panes, environment) = (self.panes()?, self.clawteam().environment());
        let home = &panes[0].1;
        let first = home.tmux_pane.as_str();
        let window = home.describe(environment, "#{window_id}")?;
        let run = |arguments: &[&str]| answer_of(home.tmux(environment).args(arguments));
        let tile = ["select-layout", "-t", first, "tiled"];
        for (agent, place) in panes.iter().filter(|(_, place)| place.tmux_socket == home.tmux_socket) {
            let pane = place.tmux_pane.as_str();
            let gather = || {
                run(&["set-option", "-p", "-t", pane, LABEL, agent])?;
                if place.describe(environment, "#{window_id}")? != window {
                    run(&[&["join-pane", "-d", "-s", pane, "-t", first, ";"], &tile[..]].concat())?;
                }
                Ok::<_, Error>(())
            };
            if let Err(error) = gather() {
                tracing::warn!("'{agent}' stays in its own window: {error}");
            }
        }
        run(&["set-option", "-w", "-t", first, "pane-border-status", "top"])?;
        run(&["set-option", "-w", "-t", first, "pane-border-format", &format!(" #{{{LABEL}}} ")])?;
        run(&tile).map(drop)
    }

    /// The command that shows `agent`, or else the team's first pane, in the caller's terminal.
    pub fn attach_command(&self, agent: Option<&Name>) -> Result<Command> {
        let (panes, environment) = (self.panes()?, self.clawteam().environment());
        let agent = agent.map(|agent| self.local_member(agent)).transpose()?.unwrap_or(panes[0].0.clone());
        let (_, place) = panes.iter().find(|(name, _)| *name == agent).ok_or_else(|| {
            Error::not_found(format!("'{agent}' is not running in tmux"))
                .hint(format!("`clawteam agent logs {} {agent}` shows its output", self.name()))
        })?;
        let (pane, mut tmux) = (place.tmux_pane.as_str(), place.tmux(environment));
        let is_inside = environment
            .get("TMUX")
            .is_some_and(|server| server.starts_with(&*place.tmux_socket.to_string_lossy()));
        tmux.args(["select-window", "-t", pane, ";", "select-pane", "-t", pane, ";"]);
        if !is_inside {
            tmux.env_remove("TMUX");
        }
        tmux.args([if is_inside { "switch-client" } else { "attach-session" }, "-t", pane]);
        Ok(tmux)
    }
}
