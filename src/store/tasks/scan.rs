//! Reading a whole board, which is most of the cost of a claim or a list.
//!
//! Any file may have been changed by the Python ClawTeam or by hand, so each is looked at every time.
//! But one whose `stat` is as the [`Index`] has it need not be opened.

use std::collections::HashMap;
use std::fs::File;
use std::thread;
use std::time::SystemTime;

use clawteam_transport::parallel_chunks;

use super::files::{Stored, TaskFiles, file_name};
use super::index::{Copies, Index};
use crate::base::files::Stamp;
use crate::base::{Error, Result, TaskId};

const FILES_WORTH_A_THREAD: usize = 400;
const MAX_THREADS: usize = 4;
/// A task with a larger file is left out of the index, which every scan reads whole.
const MAX_INDEXED_BYTES: u64 = 8192;

struct Scan<'a> {
    files: &'a TaskFiles,
    dir: File,
    copies: Option<Copies<'a>>,
    started: SystemTime,
}

struct Found {
    task: Stored,
    /// Set if the index lacks this task, and may have it.
    stamp: Option<Stamp>,
}

/// Every task, by its id. The board must be locked.
pub fn read_all(files: &TaskFiles) -> Result<HashMap<TaskId, Stored>> {
    let ids = files.ids()?;
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let dir = File::open(files.dir())
        .map_err(|cause| Error::io(format!("read {}", files.dir().display()), cause))?;
    let index = Index::open(files.index_path(), &dir, ids.len());
    let scan = Scan { files, dir, copies: index.as_ref().map(Index::copies), started: SystemTime::now() };

    let share = ids.len().div_ceil(threads_for(ids.len()));
    let shares = parallel_chunks(&ids, share, |ids| ids.iter().map(|id| scan.find(id)).collect::<Vec<_>>());

    if let (Some(index), Some(copies)) = (&index, scan.copies) {
        let opened = shares.iter().flatten().filter_map(|found| match (&found.task, found.stamp) {
            (Ok(Some(task)), Some(stamp)) => Some((&**task, stamp)),
            _ => None,
        });
        index.renew_if_due(copies, &ids, opened.collect());
    }

    let mut tasks = HashMap::with_capacity(ids.len());
    tasks.extend(ids.into_iter().zip(shares.into_iter().flatten().map(|found| found.task)));
    Ok(tasks)
}

impl Scan<'_> {
    fn find(&self, id: &TaskId) -> Found {
        let Some(copies) = &self.copies else { return Found { task: self.files.read(id), stamp: None } };

        // The stamp is taken first: if the file changes before it is read, this stamp is never met again.
        let stamp = Stamp::if_settled(&self.dir, &file_name(id), self.started);
        if let Some(copy) = stamp.and_then(|stamp| copies.get(id, stamp)) {
            return Found { task: Ok(Some(copy)), stamp: None };
        }
        Found { task: self.files.read(id), stamp: stamp.filter(|stamp| stamp.length < MAX_INDEXED_BYTES) }
    }
}

fn threads_for(files: usize) -> usize {
    match files / FILES_WORTH_A_THREAD {
        0 | 1 => 1,
        worth => worth.min(MAX_THREADS).min(thread::available_parallelism().map_or(1, usize::from)),
    }
}
