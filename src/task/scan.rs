//! Reading a whole board, which is most of the cost of a claim or a list.
//!
//! Any file may have been changed by the Python ClawTeam or by hand, so each is looked at every
//! time. But one whose `stat` is as the [`Index`] has it need not be opened.

use std::fs::File;
use std::thread;
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};

use super::index::{Entries, Index, Stamp};
use super::store::{Store, Stored, file_name};
use crate::{Error, Result};

const FILES_WORTH_A_THREAD: usize = 400;
const MAX_THREADS: usize = 4;
/// A task that one read of this much does not give whole is read the plain way, and not indexed.
const USUAL_BYTES: usize = 8192;

enum Found {
    /// The index is right about it. `None` if it is not wanted.
    Indexed(Option<Stored>),
    /// It was read from its file, and has a stamp if it can be indexed.
    Read(Stored, Option<Stamp>),
}

struct Scan<'a> {
    store: &'a Store,
    dir: File,
    entries: Option<Entries<'a>>,
    waiting_for: Option<&'a str>,
    started: SystemTime,
}

impl Store {
    /// Every task by its id, or at least those that are `waiting_for` one. The board must be locked.
    pub fn scan(&self, waiting_for: Option<&str>) -> Result<Vec<(String, Stored)>> {
        let ids = self.ids()?;
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let dir = File::open(&self.dir)
            .map_err(|cause| Error::io(format!("read {}", self.dir.display()), cause))?;
        let index = Index::open(&self.dir, &dir, ids.len());
        let entries = index.as_ref().map(Index::entries);
        let scan = Scan { store: self, dir, entries, waiting_for, started: SystemTime::now() };
        let found = on_several_cores(&ids, |ids| {
            let mut buffer = [0; USUAL_BYTES];
            ids.iter().map(|id| scan.find(id, &mut buffer)).collect()
        });
        if let Some((index, entries)) = index.as_ref().zip(scan.entries) {
            let read = found.iter().filter_map(|found| match found {
                Found::Read(Ok(Some(task)), Some(stamp)) => Some((&**task, *stamp)),
                _ => None,
            });
            index.renew_if_due(entries, &ids, read.collect());
        }
        let wanted = ids.into_iter().zip(found).filter_map(|(id, found)| match found {
            Found::Indexed(task) => Some((id, task?)),
            Found::Read(task, _) => Some((id, task)),
        });
        Ok(wanted.collect())
    }
}

impl Scan<'_> {
    fn find(&self, id: &str, buffer: &mut [u8]) -> Found {
        let name = file_name(id);
        // Taken first: if the file changes before it is read, this stamp is never met again.
        let stamp = self.entries.as_ref().and_then(|_| Stamp::of(&self.dir, &name, self.started));
        if let Some(entry) = self.entries.as_ref().zip(stamp).and_then(|(all, stamp)| all.get(id, stamp)) {
            if self.waiting_for.is_some_and(|blocker| !entry.blocked_by.contains(&blocker)) {
                return Found::Indexed(None);
            }
            if let Some(task) = entry.task() {
                return Found::Indexed(Some(Ok(Some(task))));
            }
        }
        let file = rustix::fs::openat(&self.dir, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        let length = file.and_then(|file| rustix::io::read(file, &mut *buffer)).unwrap_or_default();
        match self.store.parse(id, &buffer[..length]) {
            Ok(task) if length < buffer.len() => Found::Read(Ok(Some(task)), stamp),
            _ => Found::Read(self.store.read(id), None),
        }
    }
}

fn on_several_cores<R: Send>(ids: &[String], work: impl Fn(&[String]) -> Vec<R> + Sync) -> Vec<R> {
    let threads = match ids.len() / FILES_WORTH_A_THREAD {
        0 | 1 => 1,
        worth => worth.min(MAX_THREADS).min(thread::available_parallelism().map_or(1, usize::from)),
    };
    let mut shares = ids.chunks(ids.len().div_ceil(threads));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let mut results = work(own);
        others.into_iter().for_each(|other| results.extend(other.join().expect("reading does not panic")));
        results
    })
}
