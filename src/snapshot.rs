//! A team's members, tasks, mail, sessions and costs in one file, which outlives the team.

mod restore;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::Transport;
use clawteam_transport::durable::{self, Lock};
pub use restore::Restored;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cost::CostEvent;
use crate::message::Message;
use crate::session::Session;
use crate::task::{Task, TaskStats};
use crate::team::TeamConfig;
use crate::{Clawteam, Error, Name, Result, Team, json, text, time};

const MAX_TAG_CHARACTERS: usize = 40;

/// What a snapshot holds, in numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Snapshot {
    pub id: String,
    pub team_name: String,
    pub tag: String,
    pub created_at: String,
    pub member_count: usize,
    pub task_count: usize,
    pub event_count: usize,
    pub session_count: usize,
    pub cost_event_count: usize,
}

/// `snap-<id>.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Archive {
    meta: Snapshot,
    config: Option<TeamConfig>,
    tasks: Vec<Task>,
    events: Vec<Message>,
    sessions: Vec<Session>,
    costs: Vec<CostEvent>,
    inboxes: BTreeMap<String, Vec<Message>>,
    /// The members that lived on other hosts.
    remote_members: Vec<Name>,
    /// Files that could not be understood, in Base64, by path.
    damaged: BTreeMap<String, String>,
}

impl Archive {
    /// Damage must not stop a snapshot: a restore, which is the cure, starts with one.
    fn read<T>(&mut self, paths: &[PathBuf], parse: impl Fn(&Path, &[u8]) -> Result<T>) -> Result<Vec<T>> {
        let mut records = Vec::new();
        for path in paths {
            if let Some(bytes) = durable::read(path)? {
                records.extend(self.or_damaged(path, &bytes, parse(path, &bytes)));
            }
        }
        Ok(records)
    }

    fn or_damaged<T>(&mut self, path: &Path, bytes: &[u8], parsed: Result<T>) -> Option<T> {
        let keep = |error| {
            tracing::warn!("{error}; the snapshot has its bytes under \"damaged\"");
            self.damaged.insert(path.display().to_string(), data_encoding::BASE64.encode(bytes));
        };
        parsed.map_err(keep).ok()
    }
}

fn parse_message(path: &Path, bytes: &[u8]) -> Result<Message> {
    Message::parse(bytes).map_err(|cause| Error::damaged(path, cause))
}

impl Team {
    /// Takes a snapshot while agents go on working. Only the team's home has all that it needs.
    pub fn snapshot(&self, tag: &str) -> Result<Snapshot> {
        self.require_home("takes and restores snapshots")?;
        let _board = self.freeze_board()?;
        self.write_snapshot(tag)
    }

    /// Deletes history that is older than `age`, and gives the number of entries. Unread mail stays,
    /// and so does what is needed to recognise a message that another host sends again.
    pub fn prune(&self, age: Duration) -> Result<usize> {
        Ok(self.files().history().prune(age)?)
    }

    fn freeze_board(&self) -> Result<Lock> {
        let dir = self.area("tasks");
        loop {
            let lock = Lock::exclusive(&dir.join(".tasks.lock"))?;
            if !dir.join(".journal").exists() {
                return Ok(lock);
            }
            drop(lock);
            // Any reader finishes the change that a crash cut short.
            self.run(TaskStats)?;
        }
    }

    /// The caller holds the board. Whatever a task can refer to is read after it, so is there too.
    fn write_snapshot(&self, tag: &str) -> Result<Snapshot> {
        let (mut archive, mail) = (Archive::default(), self.files());
        archive.tasks = archive.read(&self.records("tasks", "task-")?, json::parse)?;
        for inbox in mail.recipients()? {
            let mut unread = Vec::new();
            for (at, bytes) in mail.peek(&inbox, usize::MAX)?.iter().enumerate() {
                let place = self.dir().join(format!("inboxes/{inbox}/#{}", at + 1));
                unread.extend(archive.or_damaged(&place, bytes, parse_message(&place, bytes)));
            }
            archive.inboxes.extend((!unread.is_empty()).then_some((inbox, unread)));
        }
        archive.events = archive.read(&self.history_files()?, parse_message)?;
        archive.sessions = archive.read(&self.session_files()?, json::parse)?;
        archive.costs = archive.read(&self.cost_files()?, json::parse)?;
        archive.config = archive.read(&[self.config_path()], json::parse)?.pop();
        archive.remote_members = self.remote_members()?;

        let now = jiff::Timestamp::now();
        let plain =
            |letter: char| if letter.is_ascii_alphanumeric() || "._".contains(letter) { letter } else { '-' };
        let suffix: String = tag.trim().chars().take(MAX_TAG_CHARACTERS).map(plain).collect();
        let usual = format!("{}-{suffix}", now.strftime("%Y%m%dT%H%M%S")).trim_end_matches('-').to_owned();
        let mut id = usual.clone();
        for number in 2.. {
            if !self.snapshot_path(&id).exists() {
                break;
            }
            id = format!("{usual}-{number}");
        }
        archive.meta = Snapshot {
            id,
            team_name: self.name().to_string(),
            tag: tag.trim().into(),
            created_at: time::write(now),
            member_count: archive.config.as_ref().map_or(0, |config| config.members.len()),
            task_count: archive.tasks.len(),
            event_count: archive.events.len(),
            session_count: archive.sessions.len(),
            cost_event_count: archive.costs.len(),
        };
        json::write(&self.snapshot_path(&archive.meta.id), &archive)?;
        Ok(archive.meta)
    }

    fn remote_members(&self) -> Result<Vec<Name>> {
        Ok(self
            .fabric()?
            .into_iter()
            .flat_map(|fabric| fabric.hosts.all)
            .flat_map(|host| host.agents)
            .collect())
    }

    fn history_files(&self) -> Result<Vec<PathBuf>> {
        let history = self.files().history();
        Ok(history.names()?.iter().map(|name| history.dir().join(name)).collect())
    }

    /// The files `<prefix>*.json` in the team's part of `area`, by name.
    pub(crate) fn records(&self, area: &str, prefix: &str) -> Result<Vec<PathBuf>> {
        let dir = self.area(area);
        let mut names = durable::list(&dir)?;
        names.retain(|name| name.starts_with(prefix) && name.ends_with(".json") && !name.starts_with('.'));
        names.sort_unstable();
        Ok(names.iter().map(|name| dir.join(name)).collect())
    }

    fn snapshot_path(&self, id: &str) -> PathBuf {
        self.area("snapshots").join(format!("snap-{id}.json"))
    }

    fn find_snapshot(&self, id: &str) -> Result<PathBuf> {
        let paths = self.records("snapshots", "snap-")?;
        let ids: Vec<_> =
            paths.iter().filter_map(|path| path.file_stem()?.to_str()?.strip_prefix("snap-")).collect();
        let alike = ids.iter().filter(|known| text::same_word(known, id)).min_by_key(|known| **known != id);
        alike.map(|id| self.snapshot_path(id)).ok_or_else(|| {
            Error::not_found(format!("team '{}' has no snapshot '{}'", self.name(), text::one_line(id, 70)))
                .suggest(id, ids.iter().copied())
        })
    }
}

fn read_snapshot<T: DeserializeOwned>(path: &Path) -> Result<T> {
    json::read(path)?.ok_or_else(|| Error::not_found(format!("{} has just been deleted", path.display())))
}

impl Clawteam {
    /// A team's snapshots, newest first, and an error for each that cannot be read.
    pub fn snapshots(&self, team: &Name) -> Result<(Vec<Snapshot>, Vec<Error>)> {
        #[derive(Deserialize)]
        struct Heading {
            meta: Snapshot,
        }
        let (mut snapshots, mut damaged) = (Vec::new(), Vec::new());
        for path in self.team_with_snapshots(team)?.records("snapshots", "snap-")? {
            match read_snapshot(&path) {
                Ok(Heading { meta }) => snapshots.push(meta),
                Err(error) => damaged.push(error),
            }
        }
        snapshots.sort_by(|one, other| other.created_at.cmp(&one.created_at));
        Ok((snapshots, damaged))
    }

    /// Deletes one snapshot.
    pub fn delete_snapshot(&self, team: &Name, id: &str) -> Result<()> {
        Ok(durable::remove(&self.team_with_snapshots(team)?.find_snapshot(id)?).map(drop)?)
    }

    /// A team that exists, or of which only snapshots are left.
    fn team_with_snapshots(&self, name: &Name) -> Result<Team> {
        let team = self.team_at(name.clone());
        if team.area("snapshots").exists() { Ok(team) } else { self.team(name) }
    }
}
