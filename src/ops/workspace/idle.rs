//! Making sure that no agent is in a worktree, and that none arrives.

use clawteam_transport::durable::Lock;

use crate::base::{Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::store::runs::RunStore;

/// Keeps `agent` from being spawned until the result is dropped. `None` if it is starting or running.
pub fn lock_if_idle(team: &TeamScope, agent: &Name) -> Result<Option<Lock>> {
    // A spawn holds this lock until its agent shows as alive, so the lock must come first.
    let Some(lock) = RunStore::new(team.paths()).try_lock_spawn(agent)? else { return Ok(None) };
    if liveness::of(team, agent)? == Liveness::Alive {
        return Ok(None);
    }
    Ok(Some(lock))
}
