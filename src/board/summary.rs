//! What a board needs from the history, without reading all of it each time.
//!
//! Entries arrive out of name order, from hosts whose clocks differ, and old ones are pruned. So
//! the summary remembers which names it has read, not how far it got.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, SystemTime};

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::timeline::{self, Entry};
use crate::message::Kind;
use crate::{Error, Result, Team};

const RECENT: usize = 200;
/// Reading less than this is quicker than writing the summary.
const ENTRIES_WORTH_SAVING: usize = 500;
const BYTES_WORTH_SAVING: usize = 4 << 20;
const SAVE_ANYWAY_AFTER: Duration = Duration::from_secs(30);
/// A change this soon after another may leave the folder's time as it was.
const FOLDER_TIME_GRAIN: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Summary {
    /// When the history's folder last changed, if no change can be hiding behind that.
    complete_at: Option<SystemTime>,
    /// The hashes of the names that have been read: sorted, and eight bytes each.
    #[serde(with = "serde_bytes")]
    seen: Vec<u8>,
    turns: Vec<Turn>,
    /// The latest entries by name, oldest first.
    recent: Vec<(String, Entry)>,
    pub count: usize,
    pub damaged: Vec<Error>,
}

/// A plan or a join request, or the answer to one.
#[derive(Serialize, Deserialize)]
struct Turn {
    name: String,
    /// The kind of the request.
    topic: Kind,
    request_id: String,
    is_answer: bool,
}

impl Turn {
    fn of(name: &str, entry: &Entry) -> Option<Self> {
        let (topic, is_answer) = match entry.message.kind {
            kind @ (Kind::PlanApprovalRequest | Kind::JoinRequest) => (kind, false),
            Kind::PlanApproved | Kind::PlanRejected => (Kind::PlanApprovalRequest, true),
            Kind::JoinApproved | Kind::JoinRejected => (Kind::JoinRequest, true),
            _ => return None,
        };
        let request_id = crate::text::folded(entry.message.request_id.as_ref()?);
        Some(Self { name: name.to_owned(), topic, request_id, is_answer })
    }
}

impl Summary {
    /// The summary of the history as it is now.
    pub fn of(team: &Team) -> Result<Self> {
        let (history, cache) = (team.files().history(), Cache::of(team, "history"));
        let mut summary: Self = cache.load().unwrap_or_default();
        let changed_at = history.dir().metadata().and_then(|dir| dir.modified()).ok();
        // Damage is looked at again each time, since a repair leaves the folder's time alone.
        if changed_at.is_some() && changed_at == summary.complete_at && summary.damaged.is_empty() {
            return Ok(summary);
        }
        summary.complete_at = changed_at.filter(|at| at.elapsed().is_ok_and(|age| age > FOLDER_TIME_GRAIN));
        let (entries, bytes) = summary.catch_up(history.dir())?;
        let is_due = cache.age().is_some_and(|age| summary.complete_at.is_some() || age > SAVE_ANYWAY_AFTER);
        if entries >= ENTRIES_WORTH_SAVING || bytes >= BYTES_WORTH_SAVING || is_due {
            cache.save(&summary);
        }
        Ok(summary)
    }

    /// Reads what is new, forgets what has gone, and says how many entries and bytes it read.
    fn catch_up(&mut self, dir: &Path) -> Result<(usize, usize)> {
        let names = timeline::names(dir)?;
        let mut present: Vec<_> = names.iter().map(|name| (hash(name), name.as_str())).collect();
        present.sort_unstable_by_key(|(hash, _)| *hash);
        self.turns.retain(|turn| present.binary_search_by_key(&hash(&turn.name), |(hash, _)| *hash).is_ok());
        let latest = timeline::latest(names.iter().map(String::as_str).collect(), RECENT);
        self.recent.retain(|(name, _)| latest.binary_search(&name.as_str()).is_ok());
        // These may have been read before, when they were too old to keep.
        let wanted: HashSet<_> = {
            let lacking = latest.iter().filter(|name| self.recent.iter().all(|(kept, _)| kept != *name));
            lacking.map(|name| hash(name)).collect()
        };
        let before = std::mem::take(&mut self.seen);
        let mut before = before.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes)).peekable();
        let (mut entries, mut bytes) = (0, 0);
        self.damaged.clear();
        for (hash, name) in present {
            while before.next_if(|earlier| *earlier < hash).is_some() {}
            let (is_new, is_wanted) = (before.peek() != Some(&hash), wanted.contains(&hash));
            if is_new || is_wanted {
                let path = dir.join(name);
                let Some(body) = durable::read(&path)? else { continue };
                (entries, bytes) = (entries + 1, bytes + body.len());
                match Entry::parse(&path, &body) {
                    Ok(entry) => {
                        self.turns.extend(Turn::of(name, &entry).filter(|_| is_new));
                        self.recent.extend(is_wanted.then(|| (name.to_owned(), entry.abridged())));
                    }
                    Err(error) => {
                        self.damaged.push(error);
                        continue;
                    }
                }
            }
            self.seen.extend(hash.to_le_bytes());
        }
        self.recent.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        self.count = names.len();
        Ok((entries, bytes))
    }

    /// The plans and join requests that have no answer, whole and oldest first.
    pub fn open_requests(&self, team: &Team) -> impl Iterator<Item = Result<Entry>> {
        let answers = self.turns.iter().filter(|turn| turn.is_answer);
        let answered: HashSet<_> = answers.map(|turn| (turn.topic, &turn.request_id)).collect();
        let open = self.turns.iter().filter(|turn| !answered.contains(&(turn.topic, &turn.request_id)));
        let mut paths: Vec<_> = open.map(|turn| team.files().history().dir().join(&turn.name)).collect();
        paths.sort_unstable();
        paths.dedup();
        paths.into_iter().filter_map(|path| Entry::read(&path).transpose())
    }

    pub fn take_recent(&mut self) -> Vec<Entry> {
        self.recent.drain(..).map(|(_, entry)| entry).collect()
    }
}

/// If a later compiler hashes differently, every name is merely read once more.
fn hash(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish()
}
