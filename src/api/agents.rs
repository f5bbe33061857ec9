//! The public modules for spawning agents and looking after them.

/// Agents that were spawned: whether they live, what they are doing, and how they end.
///
/// Each runs under a supervisor, which holds a lock for as long as the agent lives. That lock is
/// liveness, so a reused process id misleads nobody.
pub mod agent {
    pub use crate::ops::agents::{AgentStatus, Notice, Zombie};
    pub use crate::ops::liveness::Liveness;
    pub(crate) use crate::shims::agents::{BY_HOME, OF_HOME};
    pub use crate::store::runs::{AgentState, Exit};
}

/// The skill that teaches agents this tool.
pub mod skill {
    pub use crate::ops::skill::{FILES, install};
}

/// The one way in which an agent is started: all or nothing.
///
/// A request is checked, then the team, the worktree and the member are made as needed, and a
/// backend starts a supervisor, which starts the agent. A failure undoes what this spawn made.
pub mod spawn {
    pub use crate::ops::spawn::{Spawn, Spawned};
    pub use crate::ops::supervise::supervise;
}
