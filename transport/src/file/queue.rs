//! A folder of letters whose names sort in the order they were put there.
//!
//! The file `.order` holds the last stamp given out, so a sender need not list the folder. Its
//! lock also keeps a listing from seeing a later letter while missing an earlier one.

use std::fmt;
use std::fs::{self, File};
use std::io::Read;

use std::path::{Path, PathBuf};

use super::note;
use crate::durable::{self, Lock};
use crate::error::{At, if_present};
use crate::{MAX_LETTER_BYTES, Result, clock, random_hex};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Queue {
    dir: PathBuf,
}

/// `<milliseconds>-<microseconds><random>`: a letter's place in a queue, and its identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tag(String);

/// A letter's file name without its extension: `msg-<tag>` or `msg-<tag>@<label>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Entry(String);

/// The right to add letters to a queue.
pub(crate) struct Tail<'a> {
    queue: &'a Queue,
    stamp: u64,
    _lock: Lock,
}

impl Tag {
    /// Checks a tag that another host sent.
    pub fn parse(text: &str) -> Option<Self> {
        let (millis, rest) = text.split_once('-')?;
        let digits = |part: &str, radix| part.chars().all(|digit| digit.is_digit(radix));
        (millis.len() == 13 && digits(millis, 10) && rest.len() <= 32 && digits(rest, 16))
            .then(|| Self(text.to_owned()))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Entry {
    pub fn from_file_name(mut name: String) -> Option<Self> {
        let stem = name.strip_suffix(".json").or_else(|| name.strip_suffix(".consumed"))?;
        name.truncate(stem.len());
        name.starts_with("msg-").then_some(Self(name))
    }

    pub fn tag_and_label(&self) -> Option<(Tag, &str)> {
        let (tag, label) = self.0.strip_prefix("msg-")?.split_once('@')?;
        Some((Tag::parse(tag)?, label))
    }

    pub fn file_name(&self) -> String {
        format!("{}.json", self.0)
    }

    pub fn millis(&self) -> Option<u64> {
        self.0.split('-').nth(1).filter(|digits| digits.len() == 13)?.parse().ok()
    }
}

impl Queue {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where a letter may be. The Python ClawTeam renames the first to the second to claim it,
    /// and never back, so trying them in this order misses nothing.
    pub fn paths(&self, entry: &Entry) -> [PathBuf; 2] {
        [self.dir.join(entry.file_name()), self.dir.join(format!("{}.consumed", entry.0))]
    }

    pub fn len(&self) -> Result<usize> {
        self.len_up_to(usize::MAX)
    }

    /// Stops at `most` letters, so it is cheap however many there are.
    pub fn len_up_to(&self, most: usize) -> Result<usize> {
        let mut entries =
            durable::names(&self.dir)?.filter_map(|name| name.map(Entry::from_file_name).transpose());
        entries.by_ref().take(most).try_fold(0, |count, entry| entry.map(|_| count + 1))
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len_up_to(1)? == 0)
    }

    /// The letters, oldest first, for a caller that only looks.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        Ok(in_order(self.list()?))
    }

    /// The letters, oldest first, for a caller that will remove some. Tidies up on the way.
    pub fn entries_to_take(&self) -> Result<Vec<Entry>> {
        let names = self.list()?;
        durable::sweep(&self.dir, &names)?;
        Ok(in_order(names))
    }

    fn list(&self) -> Result<Vec<String>> {
        let order = self.order_path();
        loop {
            let lock = Lock::shared(&order)?;
            let names = durable::list(&self.dir)?;
            // Without a lock, the listing holds only if no first sender came meanwhile.
            if lock.is_some() || !order.exists() {
                return Ok(names);
            }
        }
    }

    /// A letter's open file and bytes, unless it has gone.
    pub fn open(&self, entry: &Entry) -> Result<Option<(File, Vec<u8>)>> {
        for path in self.paths(entry) {
            if let Some(file) = if_present(File::open(&path)).at("read", &path)? {
                let length = file.metadata().at("read", &path)?.len();
                let mut body = Vec::with_capacity(length.min(MAX_LETTER_BYTES as u64) as usize);
                (&file).take(MAX_LETTER_BYTES as u64).read_to_end(&mut body).at("read", &path)?;
                return Ok(Some((file, body)));
            }
        }
        Ok(None)
    }

    /// Reserves stamps for `count` letters, later than any in the queue whatever the clock says.
    pub fn lock_tail(&self, count: usize) -> Result<Tail<'_>> {
        let path = self.order_path();
        let lock = Lock::exclusive(&path)?;
        let last = match note::read(lock.file()).at("read", &path)? {
            Some([last]) => last,
            None => {
                let entries = in_order(durable::list(&self.dir)?);
                entries.iter().filter_map(Entry::millis).max().map_or(0, |millis| millis * 1000 + 999)
            }
        };
        let stamp = (clock::since_epoch().as_micros() as u64).max(last.saturating_add(1));
        note::write(lock.file(), [stamp.saturating_add(count as u64)]).at("write", &path)?;
        Ok(Tail { queue: self, stamp, _lock: lock })
    }

    fn order_path(&self) -> PathBuf {
        self.dir.join(".order")
    }
}

impl Tail<'_> {
    pub fn next_tag(&mut self) -> Tag {
        self.stamp = self.stamp.saturating_add(1);
        Tag(format!("{:013}-{:03}{}", self.stamp / 1000, self.stamp % 1000, random_hex::<6>()))
    }

    /// Makes a synced file in this folder visible to readers. The caller syncs the folder.
    pub fn publish(&self, file: &Path, tag: &Tag, label: Option<&str>) -> Result<()> {
        let label = label.map(|label| format!("@{label}")).unwrap_or_default();
        let path = self.queue.dir.join(format!("msg-{tag}{label}.json"));
        fs::rename(file, &path).at("write", &path)
    }
}

impl Drop for Tail<'_> {
    fn drop(&mut self) {
        crate::ring(&self.queue.dir);
    }
}

fn in_order(names: Vec<String>) -> Vec<Entry> {
    let mut entries: Vec<_> = names.into_iter().filter_map(Entry::from_file_name).collect();
    entries.sort_unstable();
    entries.dedup();
    entries
}
