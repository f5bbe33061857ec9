//! Going back to a snapshot.
//!
//! Members, tasks, sessions and costs are put back as they were. Mail and history are only added to:
//! accepted mail is never lost, and the history is how a repeat from another host is recognised.
//! Hosts, invites and outboxes are no part of a snapshot.
//!
//! Each step may be done twice, so a restore that is cut short is finished by running it again.

use std::collections::BTreeSet;

use serde::Serialize;

use super::take::take_with_board;
use super::{open_even_if_removed, remote_members, require_home};
use crate::base::{Actor, ErrorKind, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::members::AddMember;
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::{network, tasks, teams};
use crate::store::costs::{CostStore, LockedCosts};
use crate::store::mail::MailStore;
use crate::store::roster::{Member, RosterStore, TeamConfig};
use crate::store::sessions::SessionStore;
use crate::store::snapshots::{Archive, SnapshotStore};
use crate::store::tasks::{Board, TaskStore, verbs};

/// What a restore did or, in a dry run, would do.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "the numbers are those of the snapshot")]
pub struct Restored {
    pub snapshot_id: String,
    pub dry_run: bool,
    pub config: bool,
    pub tasks: usize,
    pub events: usize,
    pub sessions: usize,
    pub costs: usize,
    /// Unread messages.
    pub inboxes: usize,
    /// The snapshot of the state that was replaced.
    pub backup_id: Option<String>,
}

/// Takes a snapshot of the present, and then restores the one with this `id`. It can bring back a
/// team that was removed.
pub fn restore(local: &LocalHost, team: &Name, id: &str, dry_run: bool) -> Result<Restored> {
    let team = open_even_if_removed(local, team)?;
    require_home(&team)?;
    let (config, archive) = SnapshotStore::new(team.paths()).read_to_restore(id)?;
    let mut restored = Restored {
        snapshot_id: archive.meta.id.clone(),
        dry_run,
        config: true,
        tasks: archive.tasks.len(),
        events: archive.events.len(),
        sessions: archive.sessions.len(),
        costs: archive.costs.len(),
        inboxes: archive.inboxes.values().map(Vec::len).sum(),
        backup_id: None,
    };
    if dry_run {
        return Ok(restored);
    }

    // Nobody may create or remove the team meanwhile.
    let _teams_lock = teams::lock(local)?;
    let team_exists = team.exists();
    if !team_exists {
        teams::require_unused(local, team.name())?;
    }

    // Both locks are taken before the backup, so that no task or cost is replaced that it lacks.
    let mut board = TaskStore::new(team.paths()).lock()?;
    let cost_store = CostStore::new(team.paths());
    let costs = cost_store.lock()?;
    if team_exists {
        restored.backup_id = Some(take_with_board(&team, &board, "before-restore")?.id);
    }

    if let Err(error) = put_back(&team, &mut board, &costs, config, archive) {
        return Err(match &restored.backup_id {
            Some(backup) => error.hint(format!("restore it again to finish, or restore {backup} to go back")),
            None => error,
        });
    }
    drop(board);
    drop(costs);
    network::announce(&team);
    Ok(restored)
}

fn put_back(
    team: &TeamScope,
    board: &mut Board,
    costs: &LockedCosts,
    mut config: TeamConfig,
    archive: Archive,
) -> Result<()> {
    let remote = remote_members(team)?;
    // Their host has left or been revoked. Brought back, they would count as living here.
    let departed: Vec<_> = archive.remote_members.iter().filter(|name| !remote.contains(name)).collect();
    // The members of other hosts are as the present roster has them, not as the snapshot does.
    config.members.retain(|member| !remote.contains(&member.name) && !departed.contains(&&member.name));
    restore_members(team, config, &remote)?;

    let is_dead = |holder: &Actor| {
        let has_departed = departed.iter().any(|name| Actor::from(*name) == *holder);
        Ok(has_departed || tasks::is_dead(team, holder)?)
    };
    verbs::restore(board, archive.tasks, &is_dead)?;
    SessionStore::new(team.paths()).replace_all(&archive.sessions)?;
    costs.replace_all(&archive.costs)?;

    let mail = MailStore::new(team.paths());
    mail.restore_history(&archive.events)?;
    let members = team.roster()?.config.members;
    for (inbox, unread) in &archive.inboxes {
        // The inbox of another host's member is on that host, and nobody would read one here.
        let is_remote =
            members.iter().any(|member| member.inbox() == *inbox && remote.contains(&member.name));
        if !is_remote {
            mail.restore_unread(inbox, unread)?;
        }
    }
    Ok(())
}

/// A member that has joined since stays if it is running, lives on another host, or has mail.
fn restore_members(team: &TeamScope, mut config: TeamConfig, remote: &[Name]) -> Result<()> {
    let is_roster_lost =
        team.roster().is_err_and(|error| matches!(error.kind, ErrorKind::NotFound | ErrorKind::Damaged));
    if is_roster_lost {
        replace_lost_roster(team, config.clone(), remote)?;
    }

    let mail = MailStore::new(team.paths());
    team.edit_roster(|roster| {
        let in_snapshot: BTreeSet<_> = config.members.iter().map(Member::inbox).collect();
        for member in roster.config.members.iter().filter(|member| !in_snapshot.contains(&member.inbox())) {
            let stays = liveness::of(team, &member.name)? == Liveness::Alive
                || mail.unread_count(&member.inbox())? > 0
                || !roster.lives_here(&member.name);
            if stays {
                config.members.push(member.clone());
            }
        }
        roster.config = config;
        Ok(())
    })
}

/// Writes a roster that can be edited. Of the other hosts' members, only the names are still known.
fn replace_lost_roster(team: &TeamScope, mut config: TeamConfig, remote: &[Name]) -> Result<()> {
    for name in remote {
        config.members.push(AddMember::named(name.clone()).into_member(team.identity().user.as_ref()));
    }
    RosterStore::new(team.paths()).overwrite_config(&config)
}
