//! Going back to a snapshot.
//!
//! Mail and history are only added to: accepted mail is never lost, and the history is how a
//! repeat from another host is recognised. Hosts, invites and outboxes are no part of a snapshot.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use clawteam_transport::durable::{self, Lock, Replacement};
use clawteam_transport::{Transport, random_hex};
use serde::Serialize;

use super::{Archive, read_snapshot};
use crate::agent::Liveness;
use crate::message::Message;
use crate::task::{Status, Task};
use crate::team::{Member, TeamConfig};
use crate::{Clawteam, Error, ErrorKind, Name, Result, Team, json};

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

type Files = Vec<(PathBuf, Vec<u8>)>;

impl Clawteam {
    /// Takes a snapshot of the present, then puts the members, tasks, sessions and costs back as
    /// they were, and the mail that was unread then. It can bring back a team that was removed. If
    /// it is cut short, running it again finishes it.
    pub fn restore(&self, team: &Name, id: &str, dry_run: bool) -> Result<Restored> {
        let team = self.team_with_snapshots(team)?;
        team.require_home("takes and restores snapshots")?;
        let path = team.find_snapshot(id)?;
        let mut archive: Archive = read_snapshot(&path)?;
        let Some(config) =
            archive.config.take().map(|config| TeamConfig { name: team.name().clone(), ..config })
        else {
            return Err(Error::damaged(&path, "it lacks the team's members").hint("restore another snapshot"));
        };
        let file_stems = archive
            .tasks
            .iter()
            .map(|task| task.id.as_str())
            .chain(archive.sessions.iter().map(|session| session.agent_name.as_str()));
        file_stems
            .into_iter()
            .try_for_each(|stem| stem.parse::<Name>().map(drop))
            .map_err(|cause| Error::damaged(&path, cause))?;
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
        let (_teams, exists) = (self.lock_teams()?, team.config_path().exists());
        if !exists {
            self.require_unused(team.name())?;
        }
        let locks = (team.freeze_board()?, Lock::exclusive(&team.costs_lock())?);
        restored.backup_id =
            exists.then(|| team.write_snapshot("before-restore")).transpose()?.map(|backup| backup.id);
        team.put_back(config, archive).map_err(|error| match &restored.backup_id {
            Some(backup) => error.hint(format!("restore it again to finish, or restore {backup} to go back")),
            None => error,
        })?;
        drop(locks);
        team.announce();
        Ok(restored)
    }
}

impl Team {
    fn put_back(&self, config: TeamConfig, mut archive: Archive) -> Result<()> {
        let away = self.remote_members()?;
        // Their host has left or been revoked. Brought back, they would count as living here.
        let departed: Vec<_> = archive.remote_members.iter().filter(|name| !away.contains(name)).collect();
        self.restore_members(config, &away, &departed)?;
        for task in archive.tasks.iter_mut().filter(|task| task.status == Status::InProgress) {
            if departed.iter().any(|name| ***name == *task.holder_name())
                || self.liveness(task.holder_name())? == Liveness::Dead
            {
                release(task);
            }
        }
        self.replace_records("tasks", "task-", &archive.tasks, |task| format!("task-{}.json", task.id))?;
        self.replace_records("sessions", "", &archive.sessions, |session| {
            format!("{}.json", session.agent_name)
        })?;
        self.replace_records("costs", "cost-", &archive.costs, |cost| cost.file_name())?;

        let mail = self.files();
        let history = self.history()?.filter_map(Result::ok);
        add_missing(mail.history().dir(), &archive.events, history, |at, message| {
            let sent = message.timestamp.parse().map_or(0, jiff::Timestamp::as_millisecond);
            format!("evt-{:013}-{at:08}{}.json", sent.max(0), random_hex::<4>())
        })?;
        let roster = self.roster()?;
        let is_away = |inbox: &str| {
            roster.config.members.iter().any(|member| member.inbox() == inbox && away.contains(&member.name))
        };
        for (inbox, unread) in archive.inboxes.iter().filter(|(inbox, _)| !is_away(inbox)) {
            let present = mail.peek(inbox, usize::MAX)?;
            let present = present.iter().filter_map(|bytes| Message::parse(bytes).ok());
            // Named so as to be read before all that has come since.
            let name = |at, _: &Message| format!("msg-{:013}-{at:08}{}.json", 0, random_hex::<4>());
            add_missing(&self.dir().join("inboxes").join(inbox), unread, present, name)?;
            mail.rescan(inbox)?;
        }
        Ok(())
    }

    /// A member that has joined since stays if it is running, lives on another host, or has mail.
    fn restore_members(&self, mut config: TeamConfig, away: &[Name], departed: &[&Name]) -> Result<()> {
        config.members.retain(|member| !away.contains(&member.name) && !departed.contains(&&member.name));
        if self.roster().is_err_and(|error| matches!(error.kind, ErrorKind::NotFound | ErrorKind::Damaged)) {
            let strangers = away.iter().map(|name| {
                crate::team::AddMember::named(name.clone()).into_member(self.identity().user.as_ref())
            });
            let members = config.members.iter().cloned().chain(strangers).collect();
            json::write(&self.config_path(), &TeamConfig { members, ..config.clone() })?;
        }
        self.edit_roster(|roster| {
            let then: BTreeSet<_> = config.members.iter().map(Member::inbox).collect();
            for member in roster.config.members.iter().filter(|member| !then.contains(&member.inbox())) {
                let is_active = self.liveness(&member.name)? == Liveness::Alive
                    || self.files().count(&member.inbox())? > 0;
                if is_active || roster.remote_host(&member.name).is_some() {
                    config.members.push(member.clone());
                }
            }
            roster.config = config;
            Ok(())
        })
    }

    fn replace_records<T: Serialize>(
        &self,
        area: &str,
        prefix: &str,
        records: &[T],
        name: impl Fn(&T) -> String,
    ) -> Result<()> {
        let dir = self.area(area);
        let files = records.iter().map(|record| Ok((dir.join(name(record)), json::to_bytes(record)?)));
        let files = files.collect::<Result<Files>>()?;
        durable::create_dir(&dir)?;
        let (staged, kept) =
            (Replacement::stage(&dir, &files)?, files.iter().map(|(path, _)| path).collect::<HashSet<_>>());
        for path in self.records(area, prefix)?.iter().filter(|path| !kept.contains(path)) {
            durable::unlink(path)?;
        }
        Ok(staged.commit()?)
    }
}

fn release(task: &mut Task) {
    if std::mem::take(&mut task.owner_by_claim) {
        task.owner = None;
    }
    task.status = if task.blocked_by.is_empty() { Status::Pending } else { Status::Blocked };
    (task.holder, task.held_since) = Default::default();
}

fn add_missing(
    dir: &Path,
    wanted: &[Message],
    present: impl Iterator<Item = Message>,
    name: impl Fn(usize, &Message) -> String,
) -> Result<()> {
    // Not by id, which the Python ClawTeam leaves out of its messages and its snapshots.
    let identity = |message: &Message| {
        (message.timestamp.clone(), message.from.clone(), message.to.clone(), message.request_id.clone())
    };
    let present: HashSet<_> = present.map(|message| identity(&message)).collect();
    let missing = wanted.iter().enumerate().filter(|(_, message)| !present.contains(&identity(message)));
    let files = missing.map(|(at, message)| Ok((dir.join(name(at, message)), json::to_bytes(message)?)));
    let files = files.collect::<Result<Files>>()?;
    if files.is_empty() { Ok(()) } else { Ok(Replacement::stage(dir, &files)?.commit()?) }
}
