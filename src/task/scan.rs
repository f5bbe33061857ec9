//! Reading a whole board, which is most of the cost of a claim or a list.
//!
//! Any file may have been changed by the Python ClawTeam or by hand, so each is looked at every
//! time. But one whose `stat` is as the [`Index`] has it need not be opened.

use std::fs::File;
use std::thread;
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};

use super::index::{Index, Stamp};
use super::store::{Store, Stored, file_name};
use crate::{Error, Result};

const FILES_WORTH_A_THREAD: usize = 400;
const MAX_THREADS: usize = 4;
/// A task that one read of this much does not give whole is read the plain way, and not indexed.
const USUAL_BYTES: usize = 8192;

struct Found {
    task: Stored,
    /// Set if it can be indexed.
    stamp: Option<Stamp>,
    was_indexed: bool,
}

impl Store {
    /// Every task, by id. Call it with the board locked.
    pub fn read_all(&self) -> Result<impl Iterator<Item = (String, Stored)> + use<>> {
        let ids = self.ids()?;
        let found = if ids.is_empty() { Vec::new() } else { self.look_up(&ids)? };
        Ok(ids.into_iter().zip(found.into_iter().map(|found| found.task)))
    }

    fn look_up(&self, ids: &[String]) -> Result<Vec<Found>> {
        let dir = File::open(&self.dir)
            .map_err(|cause| Error::io(format!("read {}", self.dir.display()), cause))?;
        let (index, now) = (Index::open(&self.dir, &dir, ids.len()), SystemTime::now());
        let entries = index.as_ref().map(Index::entries).unwrap_or_default();
        let found = on_several_cores(ids, |ids| {
            let mut buffer = [0; USUAL_BYTES];
            let find = |id: &String| {
                let name = file_name(id);
                // Taken first: if the file changes before it is read, this stamp is never met again.
                let stamp = index.as_ref().and_then(|_| Stamp::of(&dir, &name, now));
                if let Some(task) = stamp.and_then(|stamp| entries.get(id, stamp)) {
                    return Found { task: Ok(Some(task)), stamp, was_indexed: true };
                }
                let file = rustix::fs::openat(&dir, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
                let length = file.and_then(|file| rustix::io::read(file, &mut buffer)).unwrap_or_default();
                match self.parse(id, &buffer[..length]) {
                    Ok(task) if length < USUAL_BYTES => {
                        Found { task: Ok(Some(task)), stamp, was_indexed: false }
                    }
                    _ => Found { task: self.read(id), stamp: None, was_indexed: false },
                }
            };
            ids.iter().map(find).collect()
        });
        let indexable =
            found.iter().filter_map(|found| Some((found.task.as_ref().ok()?.as_deref()?, found.stamp?)));
        let lacking = found.iter().filter(|found| found.stamp.is_some() && !found.was_indexed).count();
        if let Some(index) = index.as_ref().filter(|_| entries.is_due(ids, lacking)) {
            index.save(indexable);
        }
        Ok(found)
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
