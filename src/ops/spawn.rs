//! The one way in which an agent is started: all or nothing.
//!
//! A request is checked, then the team, the worktree and the member are made as needed, and
//! a backend starts a supervisor, which starts the agent. Each step is noted in [`changes`], so that a
//! failure undoes what this spawn made and nothing else.

mod changes;
mod check;
mod environment;
mod lost;
mod permissions;
mod prompt;
mod record;
mod request;
mod resume;
mod start;

pub use self::environment::anonymous;
pub use self::lost::{Lost, restart};
pub use self::request::Spawn;
pub use self::start::{Spawned, check, spawn, spawn_at};
