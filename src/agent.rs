//! Agents that were spawned: whether they live, what they are doing, and how they end.
//!
//! Each runs under a supervisor, which holds a lock for as long as the agent lives. That lock is
//! liveness, so a reused process id misleads nobody.
//!
//! | In the team's folder | What it holds |
//! |---|---|
//! | `spawn_registry.json` | Where each agent runs, and how it ended |
//! | `activity/<agent>` | What its screen last showed it to be doing |
//! | `agents/<agent>/` | Its locks, its log, and the notices that it has yet to see |

pub(crate) mod backend;
mod ending;
mod output;
pub(crate) mod processes;
pub(crate) mod registry;
mod status;
pub(crate) mod wake;

use std::path::PathBuf;

use clawteam_transport::durable::{self, Lock};
pub use ending::Zombie;
pub(crate) use output::{PlainText, last_lines};
pub use registry::Exit;
pub(crate) use status::Activity;
pub use status::{AgentState, AgentStatus};
pub use wake::Notice;

use crate::operation::{Handler, handler};
use crate::{Name, Result, Team};

pub(crate) const OF_HOME: &[Handler] = &[handler::<status::TeamAgents>()];
pub(crate) const BY_HOME: &[Handler] = &[handler::<status::HostAgents>()];

pub use crate::ops::liveness::Liveness;

/// The files that are kept for one agent.
pub(crate) struct AgentFiles {
    pub dir: PathBuf,
    pub activity: PathBuf,
}

impl AgentFiles {
    /// Held by the supervisor.
    pub fn alive(&self) -> PathBuf {
        self.dir.join("alive.lock")
    }

    /// Held while the agent's end is reported, and while a new run takes its place.
    pub fn reporting(&self) -> PathBuf {
        self.dir.join("report.lock")
    }

    /// Written each time that the agent asks for work.
    pub fn checked_in(&self) -> PathBuf {
        self.dir.join("checked-in")
    }

    pub fn log(&self) -> PathBuf {
        self.dir.join("log/output")
    }

    /// What the log held before it was last full.
    pub fn older_log(&self) -> PathBuf {
        self.log().with_added_extension("1")
    }

    /// Makes room for the log of a new run.
    pub fn set_log_aside(&self) -> Result<()> {
        self.move_folder("log", "previous-log")
    }

    pub fn bring_log_back(&self) -> Result<()> {
        self.move_folder("previous-log", "log")
    }

    fn move_folder(&self, from: &str, to: &str) -> Result<()> {
        let (from, to) = (self.dir.join(from), self.dir.join(to));
        durable::remove_dir(&to)?;
        Ok(if from.exists() { durable::relocate(&from, &to) } else { Ok(()) }?)
    }
}

impl Team {
    pub(crate) fn agent_files(&self, agent: &Name) -> AgentFiles {
        AgentFiles { dir: self.dir().join("agents").join(agent), activity: self.activity_dir().join(agent) }
    }

    fn activity_dir(&self) -> PathBuf {
        self.dir().join("activity")
    }

    /// The name that the roster spells `typed` with, if that member lives on this host.
    fn local_member(&self, typed: &Name) -> Result<Name> {
        self.inbox(Some(typed))?.agent().parse()
    }

    /// Whether `agent` is asleep in [`Team::next`] on this host.
    pub fn is_waiting(&self, agent: &Name) -> Result<bool> {
        Ok(Lock::is_held(&self.waiting_path(agent))?)
    }

    /// Shows `agent` as waiting until the result is dropped.
    pub(crate) fn mark_waiting(&self, agent: &Name) -> Result<Option<Lock>> {
        Ok(Lock::try_exclusive(&self.waiting_path(agent))?)
    }

    fn waiting_path(&self, agent: &Name) -> PathBuf {
        self.dir().join("waiting").join(agent)
    }
}
