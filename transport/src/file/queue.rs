//! A folder of letters whose names sort in the order they were put there.
//!
//! The file `.order` holds the last stamp given out, so a sender need not list the folder. Its
//! lock also keeps a listing from seeing a later letter while missing an earlier one.

use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::durable::{self, Lock};
use crate::error::{At, if_present};
use crate::{MAX_LETTER_BYTES, Result, clock, random_hex};

/// `.order` is not synced, so it is believed only while the wall clock keeps its distance from
/// the boot clock, which a reboot changes.
const CLOCK_JITTER_MICROS: u64 = 10_000;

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
    fn from_file_name(mut name: String) -> Option<Self> {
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

    fn millis(&self) -> Option<u64> {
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
        Ok(durable::list(&self.dir)?.into_iter().filter_map(Entry::from_file_name).count())
    }

    /// Stops at the first letter, so it is cheap however many there are.
    pub fn is_empty(&self) -> Result<bool> {
        for entry in if_present(fs::read_dir(&self.dir)).at("list", &self.dir)?.into_iter().flatten() {
            let name = entry.at("list", &self.dir)?.file_name().into_string();
            if name.ok().and_then(Entry::from_file_name).is_some() {
                return Ok(false);
            }
        }
        Ok(true)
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
                let mut body = Vec::with_capacity(1024);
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
        let now = clock::since_epoch().as_micros() as u64;
        let booted = now.wrapping_sub(clock::uptime().as_micros() as u64);
        let mut record = [[0; 8]; 2];
        lock.file().read_at(record.as_flattened_mut(), 0).at("read", &path)?;
        let [mut last, booted_then] = record.map(u64::from_le_bytes);
        if booted.abs_diff(booted_then) > CLOCK_JITTER_MICROS {
            let entries = in_order(durable::list(&self.dir)?);
            last = entries.iter().filter_map(Entry::millis).max().map_or(0, |millis| millis * 1000 + 999);
        }
        let stamp = now.max(last.saturating_add(1));
        let record = [stamp.saturating_add(count as u64), booted].map(u64::to_le_bytes);
        lock.file().write_all_at(record.as_flattened(), 0).at("write", &path)?;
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
