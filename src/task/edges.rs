//! Whether each task's `blocks` can be trusted to list all that wait for it.
//!
//! We write both ends of a dependency, but the Python ClawTeam writes only one. It replaces a file to
//! change it, which sets the folder's time. So a time that no clock would give, one nanosecond past
//! a second, says that only we have written since the whole board was checked.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Task;
use super::index::has_fresh_stat;

const MARK_NANOS: u32 = 1;

pub(super) fn are_all_listed<'a>(tasks: impl Iterator<Item = &'a Task> + Clone) -> bool {
    let edges = |task: &'a Task| task.blocks.iter().map(move |dependent| (&task.id, dependent));
    let listed: HashSet<_> = tasks.clone().flat_map(edges).collect();
    tasks.into_iter().all(|task| task.blocked_by.iter().all(|blocker| listed.contains(&(blocker, &task.id))))
}

pub(super) fn is_marked(dir: &Path) -> bool {
    dir.metadata().is_ok_and(|dir| dir.mtime_nsec() == i64::from(MARK_NANOS))
}

/// Call it with the board locked. If it fails, the next completion merely looks at every task.
pub(super) fn mark(dir: &Path) {
    let second = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    if let Some(dir) = File::open(dir).ok().filter(has_fresh_stat) {
        let _ = dir.set_modified(SystemTime::UNIX_EPOCH + Duration::new(second, MARK_NANOS));
    }
}
