//! What follows when a task changes hands: the old holder is told, and the new owner may not be there.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Actor, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::mail;
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;
use crate::store::mail::Draft;
use crate::store::tasks::Task;

/// Tells `holder` that `task` has been taken from it. The board has changed by now, so a failure is only
/// logged; the holder then learns of it when it tries to complete the task.
pub fn tell_old_holder(team: &TeamScope, task: &Task, holder: &Actor) {
    let notice = format!("Task {} is no longer yours. Commit what you have, and stop work on it.", task.id);
    let sent = mail::send(&team.without_origin(), holder.as_str(), Draft::notice("reassigned", notice));
    if let Err(error) = sent {
        tracing::warn!("'{holder}' has not been told that it lost task {}: {error}", task.id);
    }
}

/// Whether `owner` is known to have been spawned and to have ended, so that its tasks wait for nobody.
pub fn has_exited(team: &TeamScope, owner: &Actor) -> Result<bool> {
    let roster = team.roster()?;
    let Ok(member) = roster.find(owner.as_str(), None) else { return Ok(false) };
    let question = HasExited { agent: member.name.clone() };
    match roster.remote_host(&member.name) {
        Some(host) => network::call(team, host, question, Duration::ZERO),
        None => question.apply(team),
    }
}

/// Home asks this of the host that an agent lives on.
#[derive(Serialize, Deserialize)]
pub struct HasExited {
    agent: Name,
}

impl Operation for HasExited {
    const NAME: &'static str = "agent.exited";
    type Output = bool;

    fn apply(self, team: &TeamScope) -> Result<bool> {
        Ok(liveness::of(team, &self.agent)? == Liveness::Dead)
    }
}
