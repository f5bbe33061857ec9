//! The library's methods for spawning agents and looking after them.

use std::process::Command;
use std::time::Duration;

use clawteam_transport::Watch;

use crate::base::{Name, Result, TaskId};
use crate::ops::agents::{self, AgentStatus, HostAgents, Notice, TeamAgents, Zombie};
use crate::ops::liveness::{self, Liveness};
use crate::ops::network::{Handler, handler};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::spawn::{self, Spawn, Spawned};
use crate::store::mail::Message;
use crate::store::runs::RunStore;

pub(crate) const OF_HOME: &[Handler] = &[handler::<TeamAgents>()];
pub(crate) const BY_HOME: &[Handler] = &[handler::<HostAgents>()];

impl LocalHost {
    /// Fails as [`Self::spawn`] would, as far as that can be known beforehand. Changes nothing.
    pub fn check_spawn(&self, request: &Spawn) -> Result<()> {
        spawn::check(self, request)
    }

    /// Starts an agent, and returns once it is under way.
    pub fn spawn(&self, request: Spawn) -> Result<Spawned> {
        spawn::spawn(self, request)
    }
}

impl TeamScope {
    /// Every member, in the roster's order. Those on a host that is not online are unknown.
    pub fn agents(&self) -> Result<Vec<AgentStatus>> {
        agents::list(self)
    }

    /// Whether `agent` runs, as far as this host can tell. It waits for no lock.
    pub fn liveness(&self, agent: &str) -> Result<Liveness> {
        liveness::of(self, agent)
    }

    /// Whether `agent` is asleep in [`Self::next`] on this host.
    pub fn is_waiting(&self, agent: &Name) -> Result<bool> {
        RunStore::new(self.paths()).is_waiting(agent)
    }

    /// The end of what `agent`, which was spawned on this host, has printed.
    pub fn agent_output(&self, agent: &Name, max_bytes: usize) -> Result<String> {
        agents::output(self, agent, max_bytes)
    }

    /// Hands over the same, then whatever `agent` prints, until it ends or `watch` does.
    pub fn follow_agent_output(
        &self,
        agent: &Name,
        max_bytes: usize,
        watch: &mut Watch,
        handle: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        agents::follow_output(self, agent, max_bytes, watch, handle)
    }

    /// Gathers the agents' panes in one window, each under its name. Those for which there is no
    /// room keep their own.
    pub fn tile_panes(&self) -> Result<()> {
        agents::tile_panes(self)
    }

    /// The command that shows `agent`, or else the team's first pane, in the caller's terminal.
    pub fn attach_command(&self, agent: Option<&Name>) -> Result<Command> {
        agents::attach_command(self, agent)
    }

    /// Sleeps until the caller is idle and has news, and gives the line to show it. For a CLI's
    /// hook. `None` if another hook already waits, or `watch` ends.
    pub fn wait_for_news(&self, watch: &mut Watch) -> Result<Option<String>> {
        agents::wait_for_news(self, watch)
    }

    /// Has `notice` put before `agent` as soon as that is idle.
    pub fn inject(&self, agent: &Name, notice: &Notice) -> Result<()> {
        agents::inject(self, agent, notice)
    }

    /// Hands over each message that wakes `agent`, or the caller, and leaves it unread for them.
    pub fn observe_wakes(
        &self,
        agent: Option<&str>,
        watch: &mut Watch,
        handle: impl FnMut(&Message) -> Result<()>,
    ) -> Result<()> {
        agents::observe_wakes(self, agent, watch, handle)
    }

    /// Ends `agent` with every process that it started, and makes sure of that. False if it was
    /// not running.
    pub fn stop_agent(&self, agent: &Name) -> Result<bool> {
        agents::stop(self, agent)
    }

    /// Stops this host's agents, all at once, and names them. An agent that asks this is spared,
    /// or it could not go on.
    pub fn stop_agents(&self) -> Result<Vec<Name>> {
        agents::stop_all(self)
    }

    /// Takes note that `agent` has ended, where no supervisor was there to see it. Gives the tasks
    /// that this returned to the board.
    pub fn agent_ended(&self, agent: &Name, crashed: bool) -> Result<Vec<TaskId>> {
        agents::note_end(self, agent, crashed)
    }

    /// Reports any end that has gone unnoticed, and lists the agents that have run past `limit`.
    pub fn check_zombies(&self, limit: Duration) -> Result<Vec<Zombie>> {
        agents::check_zombies(self, limit)
    }
}

impl TeamScope {
    pub(crate) fn report_ended_agents(&self) -> Result<()> {
        agents::report_pending_ends(self)
    }

    pub(crate) fn report_unseen_ends(&self) {
        agents::report_unseen_ends(self);
    }

    pub(crate) fn check_in(&self, agent: &Name) {
        agents::check_in(self, agent);
    }
}
