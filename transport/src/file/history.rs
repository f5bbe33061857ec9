use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Tag;
use crate::p2p::{HostId, MAX_REPEATED_LETTERS};
use crate::{Result, durable};

/// The record of every letter: `evt-<tag>.json`, or `evt-<tag>@<host>.json` if another host sent
/// it. An entry is a hard link to the letter's file, and is also how a repeat is recognised.
#[derive(Clone, Debug)]
pub struct History {
    dir: PathBuf,
}

impl History {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// The folder that holds it.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn path(&self, tag: &Tag, origin: Option<HostId>) -> PathBuf {
        let origin = origin.map(|host| format!("@{host}")).unwrap_or_default();
        self.dir.join(format!("evt-{tag}{origin}.json"))
    }

    /// The entries' file names, oldest first by their senders' clocks.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = durable::list(&self.dir)?;
        names.retain(|name| name.starts_with("evt-") && name.ends_with(".json"));
        names.sort_unstable();
        Ok(names)
    }

    /// Each entry's path and bytes, read as the iterator reaches it.
    pub fn newest_first(&self) -> Result<impl Iterator<Item = Result<(PathBuf, Vec<u8>)>> + use<>> {
        let dir = self.dir.clone();
        Ok(self.names()?.into_iter().rev().filter_map(move |name| {
            let path = dir.join(name);
            durable::read(&path).map(|body| body.map(|body| (path, body))).transpose()
        }))
    }

    /// Removes the entries written more than `age` ago, and returns their number. It spares each
    /// other host's latest, which that host may yet send again.
    pub fn prune(&self, age: Duration) -> Result<usize> {
        let mut entries = Vec::new();
        for name in self.names()? {
            entries.extend(durable::age(&self.dir.join(&name))?.map(|age| (age, name)));
        }
        entries.sort_unstable();
        let (mut seen, mut removed) = (HashMap::new(), 0);
        for (written, name) in &entries {
            let may_recur = name.split_once('@').is_some_and(|(_, host)| {
                *seen.entry(host).and_modify(|count| *count += 1).or_insert(1) <= MAX_REPEATED_LETTERS
            });
            if *written > age && !may_recur {
                removed += usize::from(durable::unlink(&self.dir.join(name))?);
            }
        }
        if removed > 0 {
            durable::sync_dir(&self.dir)?;
        }
        Ok(removed)
    }
}
