//! Showing agents' windows to a person.

use std::process::Command;

use super::find;
use crate::base::settings::Backend;
use crate::base::{Error, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::process::tmux::{self, LabelledPane};
use crate::store::runs::RunStore;

/// Gathers the agents' panes in one window, each under its name.
pub fn tile_panes(team: &TeamScope) -> Result<()> {
    tmux::tile(team.local().environment(), &live_panes(team)?)
}

/// The command that shows `agent`, or else the team's first pane, in the caller's terminal.
pub fn attach_command(team: &TeamScope, agent: Option<&Name>) -> Result<Command> {
    let panes = live_panes(team)?;
    let agent = match agent {
        Some(typed) => find::local_member(team, Some(typed))?,
        None => panes[0].label.clone(),
    };
    match panes.iter().find(|pane| pane.label == agent) {
        Some(LabelledPane { pane, .. }) => Ok(pane.attach_command(team.local().environment())),
        None => Err(Error::not_found(format!("'{agent}' is not running in tmux"))
            .hint(format!("`clawteam agent logs {} {agent}` shows its output", team.name()))),
    }
}

/// How a person gets to see an agent that runs under `backend`.
pub fn how_to_watch(backend: Backend, team: &Name, agent: &Name) -> String {
    match backend {
        Backend::Tmux => format!("`clawteam agent attach {team} {agent}`"),
        Backend::Subprocess => format!("`clawteam agent logs {team} {agent} -f`"),
        Backend::Wsh => format!("the Wave block '{team}/{agent}'"),
    }
}

/// The panes of the live agents in tmux, the oldest first. Fails if there is none.
fn live_panes(team: &TeamScope) -> Result<Vec<LabelledPane>> {
    let store = RunStore::new(team.paths());
    let mut runs = store.all()?;
    runs.sort_by(|(_, one), (_, other)| one.spawned_at.total_cmp(&other.spawned_at));

    let mut panes = Vec::new();
    for (agent, run) in runs {
        if liveness::of_run(team, &agent, &run)? == Liveness::Alive
            && let Some(pane) = store.place_of(&agent, &run)?.pane(team.local().environment(), run.pid)
        {
            panes.push(LabelledPane { label: agent, pane });
        }
    }
    if panes.is_empty() {
        let team = team.name();
        return Err(Error::not_found(format!("no agent of team '{team}' runs in tmux on this host"))
            .hint(format!("`clawteam agent list {team}` shows where they are")));
    }
    Ok(panes)
}
