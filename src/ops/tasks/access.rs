//! Getting at the board on home: its lock, who is calling, and who must hear of a change.

use crate::base::{Actor, Error, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::ops::{members, network};
use crate::store::roster::{Roster, RosterStore};
use crate::store::tasks::verbs::Caller;
use crate::store::tasks::{Board, TaskStore};

/// Runs `change` alone on the board, and commits what it did if it succeeds.
pub fn change_board<R>(team: &TeamScope, change: impl FnOnce(&mut Board, &Roster) -> Result<R>) -> Result<R> {
    // Taking the lock would bring the folder of a removed team back.
    RosterStore::new(team.paths()).require_exists()?;
    let tasks = TaskStore::new(team.paths());
    let mut board = tasks.lock()?;
    team.require_in_time()?;

    // It is read under the lock, so that a host that has just been revoked takes nothing more.
    let roster = team.roster()?;
    if let Some(origin) = team.origin()
        && roster.fabric.as_ref().is_none_or(|fabric| fabric.hosts.get(origin).is_none())
    {
        return Err(Error::refused(format!("this host is no longer in team '{}'", team.name())));
    }

    let result = change(&mut board, &roster)?;
    // Watchers are woken once the lock is free, since they go straight for it.
    if board.commit()? {
        tasks.wake_watchers();
        network::announce(team);
    }
    Ok(result)
}

/// The caller, as the board's verbs need to know it.
pub fn caller(team: &TeamScope, roster: &Roster) -> Caller {
    let actor = members::calling_actor(team, roster);
    let member = roster.find(actor.as_str(), None).ok();
    Caller {
        member_name: member.map_or(actor.clone(), |member| Actor::from(&member.name)),
        is_leader: roster.leader().is_ok_and(|leader| roster.actor(leader) == actor),
        is_named: team.identity().name.is_some(),
        actor,
    }
}

/// Whether `holder` is known to have ended.
pub fn is_dead(team: &TeamScope, holder: &Actor) -> Result<bool> {
    Ok(liveness::of(team, holder.as_str())? == Liveness::Dead)
}
