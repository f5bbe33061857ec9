//! Reading a whole board, which is most of the cost of a claim or a list.
//!
//! Any file may have been changed by the Python ClawTeam or by hand, so each is looked at every
//! time. But one whose `stat` is as the [`Index`] has it need not be opened.

use std::collections::HashMap;
use std::fs::File;
use std::thread;
use std::time::SystemTime;

use clawteam_transport::in_shares;
use rustix::fs::{Mode, OFlags};

use super::index::{Entries, Index, Stamp};
use super::store::{Store, Stored, file_name};
use crate::{Error, Result};

const FILES_WORTH_A_THREAD: usize = 400;
const MAX_THREADS: usize = 4;
/// A task that one read of this much does not give whole is read the plain way, and not indexed.
const USUAL_BYTES: usize = 8192;

/// A task, and its stamp if the index lacks it and may have it.
type Found = (Stored, Option<Stamp>);

struct Scan<'a> {
    store: &'a Store,
    dir: File,
    entries: Option<Entries<'a>>,
    started: SystemTime,
}

impl Store {
    /// Every task, by its id. The board must be locked.
    pub fn read_all(&self) -> Result<HashMap<String, Stored>> {
        let ids = self.ids()?;
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let dir = File::open(&self.dir)
            .map_err(|cause| Error::io(format!("read {}", self.dir.display()), cause))?;
        let index = Index::open(self, &dir, ids.len());
        let entries = index.as_ref().map(Index::entries);
        let scan = Scan { store: self, dir, entries, started: SystemTime::now() };
        let shares = in_shares(&ids, ids.len().div_ceil(threads_for(ids.len())), |ids| {
            let mut buffer = [0; USUAL_BYTES];
            Vec::from_iter(ids.iter().map(|id| scan.find(id, &mut buffer)))
        });
        if let Some((index, entries)) = index.as_ref().zip(scan.entries) {
            let read = shares
                .iter()
                .flatten()
                .filter_map(|(task, stamp)| task.as_ref().ok()?.as_deref().zip(*stamp));
            index.renew_if_due(entries, &ids, read.collect());
        }
        let mut tasks = HashMap::with_capacity(ids.len());
        tasks.extend(ids.into_iter().zip(shares.into_iter().flatten().map(|(task, _)| task)));
        Ok(tasks)
    }
}

impl Scan<'_> {
    fn find(&self, id: &str, buffer: &mut [u8]) -> Found {
        let name = file_name(id);
        // Taken first: if the file changes before it is read, this stamp is never met again.
        let stamp = self.entries.as_ref().and_then(|_| Stamp::of(&self.dir, &name, self.started));
        if let Some(task) = self.entries.as_ref().zip(stamp).and_then(|(all, stamp)| all.get(id, stamp)) {
            return (Ok(Some(task)), None);
        }
        let file = rustix::fs::openat(&self.dir, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        let length = file.and_then(|file| rustix::io::read(file, &mut *buffer)).unwrap_or_default();
        match self.store.parse(id, &buffer[..length]) {
            Ok(task) if length < buffer.len() => (Ok(Some(task)), stamp),
            _ => (self.store.read(id), None),
        }
    }
}

fn threads_for(files: usize) -> usize {
    match files / FILES_WORTH_A_THREAD {
        0 | 1 => 1,
        worth => worth.min(MAX_THREADS).min(thread::available_parallelism().map_or(1, usize::from)),
    }
}
