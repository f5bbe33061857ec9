//! `.index`: a copy of the tasks, each good only while its file's `stat` is unchanged. It only saves
//! work, so one that cannot be read or written is as good as none.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clawteam_transport::durable;
use rustix::fs::AtFlags;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::Task;
use super::store::Store;
use crate::operation;

/// Opening fewer files than this is quicker than writing the index.
const WORTH_SAVING: usize = 32;
/// Of a large board, one file in this many is opened before the index is written again.
const TOLERATED_SHARE: usize = 32;
/// A change this soon after another may leave a file's time as it was.
const TIME_GRAIN: Duration = Duration::from_millis(50);

/// A file's inode, its length, and the time of its last change, which no program can set.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, u64, u64);

impl Stamp {
    /// `None` unless every change after `now` is sure to give another.
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    pub fn of(dir: &File, name: &str, now: SystemTime) -> Option<Self> {
        let file = rustix::fs::statat(dir, name, AtFlags::empty()).ok()?;
        let changed = Duration::new(file.st_ctime.try_into().ok()?, file.st_ctime_nsec.try_into().ok()?);
        let counts_whole_seconds = changed.subsec_nanos() == 0;
        (!counts_whole_seconds && SystemTime::UNIX_EPOCH + changed + TIME_GRAIN < now).then_some(Self(
            file.st_ino as u64,
            file.st_size as u64,
            changed.as_nanos() as u64,
        ))
    }
}

pub(super) struct Index {
    path: PathBuf,
    bytes: Vec<u8>,
}

/// Each task is still encoded, so that several cores can share that work.
pub(super) struct Entries<'a>(HashMap<&'a str, (Stamp, &'a Bytes)>);

impl Index {
    /// `None` where an index would be of no use to a board of so many `tasks`.
    pub fn open(store: &Store, dir: &File, tasks: usize) -> Option<Self> {
        let path = store.index_path();
        (tasks >= WORTH_SAVING && has_fresh_stat(dir))
            .then(|| Self { bytes: std::fs::read(&path).unwrap_or_default(), path })
    }

    pub fn entries(&self) -> Entries<'_> {
        Entries(rmp_serde::from_slice(&self.bytes).unwrap_or_default())
    }

    /// Adds the tasks that had to be `read`, if they are many, and then keeps only those among `ids`.
    pub fn renew_if_due(&self, Entries(mut old): Entries, ids: &[String], read: Vec<(&Task, Stamp)>) {
        if read.len() < WORTH_SAVING.max(ids.len() / TOLERATED_SHARE) {
            return;
        }
        let encoded: Vec<_> = read.iter().map(|(task, _)| operation::encode(task)).collect();
        let mut entries: HashMap<_, _> = ids.iter().filter_map(|id| old.remove_entry(id.as_str())).collect();
        for ((task, stamp), encoded) in read.into_iter().zip(&encoded) {
            entries.insert(&task.id, (stamp, Bytes::new(encoded)));
        }
        let bytes = rmp_serde::to_vec(&entries).expect("entries have a MessagePack form");
        // Synced, since a task that a power loss had garbled here would be written back to its file.
        durable::replace_cache(&self.path, &bytes, File::sync_all)
            .unwrap_or_else(|error| tracing::debug!("{error}"));
    }
}

impl Entries<'_> {
    pub fn get(&self, id: &str, stamp: Stamp) -> Option<Box<Task>> {
        operation::decode(self.0.get(id).filter(|(then, _)| *then == stamp)?.1).ok()
    }
}

/// A network file system answers `stat` from a cache, and so could give a task two holders.
#[cfg(target_os = "linux")]
pub(super) fn has_fresh_stat(dir: &File) -> bool {
    // ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
    const LOCAL: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x2fc1_2fc1, 0x0102_1994, 0x794c_7630];
    rustix::fs::fstatfs(dir).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn has_fresh_stat(_: &File) -> bool {
    false
}
