//! The record of all mail. An entry is a hard link to its letter's file, so it costs no second
//! write, and outlives the letter's removal from its inbox.
//!
//! It is also how a repeat is recognised: a letter from elsewhere has been received if and only if
//! its entry exists.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Tag;
use crate::{Result, durable};

/// The record of every letter: `evt-<tag>.json`, or `evt-<tag>@<origin>.json` if another host sent it.
#[derive(Clone, Debug)]
pub struct History {
    dir: PathBuf,
}

impl History {
    /// How many of each origin's latest entries are never pruned. An origin must not repeat a letter
    /// from further back.
    pub(crate) const KEPT_PER_ORIGIN: usize = 1280;

    pub(super) fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// Its folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn path_of_sent(&self, tag: &Tag) -> PathBuf {
        self.dir.join(format!("evt-{tag}.json"))
    }

    pub(crate) fn path_of_received(&self, tag: &Tag, origin: &str) -> PathBuf {
        self.dir.join(format!("evt-{tag}@{origin}.json"))
    }

    /// The host that sent the entry of this name. `None` if it was sent from here.
    pub fn origin_of(name: &str) -> Option<&str> {
        let (_, origin) = name.strip_suffix(".json")?.split_once('@')?;
        Some(origin)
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
        let read = move |name: String| {
            let path = dir.join(name);
            match durable::read(&path) {
                Ok(Some(body)) => Some(Ok((path, body))),
                // It has been pruned since the listing.
                Ok(None) => None,
                Err(error) => Some(Err(error)),
            }
        };
        Ok(self.names()?.into_iter().rev().filter_map(read))
    }

    /// Removes the entries written more than `age` ago, and returns their number. It spares those
    /// named in `kept`, and each other host's latest, which that host may yet send again.
    pub fn prune(&self, age: Duration, kept: &HashSet<String>) -> Result<usize> {
        let entries = self.youngest_first()?;
        let mut seen_by_origin = HashMap::<&str, usize>::new();
        let mut removed = 0;
        for (entry_age, name) in &entries {
            if let Some(origin) = Self::origin_of(name) {
                let seen = seen_by_origin.entry(origin).or_default();
                *seen += 1;
                if *seen <= Self::KEPT_PER_ORIGIN {
                    continue;
                }
            }
            if *entry_age > age && !kept.contains(name) && durable::unlink(&self.dir.join(name))? {
                removed += 1;
            }
        }

        if removed > 0 {
            durable::sync_dir(&self.dir)?;
        }
        Ok(removed)
    }

    /// Each entry's age and name. The age is the file's, since a name shows its sender's clock.
    fn youngest_first(&self) -> Result<Vec<(Duration, String)>> {
        let mut entries = Vec::new();
        for name in self.names()? {
            if let Some(age) = durable::age(&self.dir.join(&name))? {
                entries.push((age, name));
            }
        }
        entries.sort_unstable();
        Ok(entries)
    }
}
