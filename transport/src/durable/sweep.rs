//! Removes the temporary files that killed writers leave.
//!
//! A file counts as abandoned once its folder has changed ten minutes after the file did. Both
//! times are the file system's, whose clock need not be ours.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{list, modified, unlink};
use crate::Result;

/// Starts the name of any temporary file, the Python ClawTeam's too.
pub(crate) const TEMPORARY_PREFIX: &str = ".tmp-";
/// Writers sweep only these, since they also write in folders that are the user's.
pub(super) const OWN_TEMPORARY_PREFIX: &str = ".tmp-clawteam-";
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// Removes the temporary files among `names` that a killed writer left in `dir`, and counts them.
pub fn sweep(dir: &Path, names: &[String]) -> Result<usize> {
    remove_abandoned(dir, names.iter().filter(|name| name.starts_with(TEMPORARY_PREFIX)))
}

/// Removes those of `names` that are abandoned, and counts them.
pub(crate) fn remove_abandoned(dir: &Path, names: impl IntoIterator<Item: AsRef<Path>>) -> Result<usize> {
    let mut removed = 0;
    for name in names {
        let path = dir.join(name);
        if is_abandoned(&path, dir)? && unlink(&path)? {
            removed += 1;
        }
    }
    Ok(removed)
}

fn is_abandoned(path: &Path, dir: &Path) -> Result<bool> {
    match (modified(path)?, modified(dir)?) {
        (Some(file_written), Some(dir_changed)) => Ok(file_written + ABANDONED_AFTER < dir_changed),
        _ => Ok(false),
    }
}

/// Makes the first write to a folder in each ten minutes sweep it. So any folder that is in use
/// gets cleared, and other writes cost the same however many files are there.
pub(super) struct PeriodicSweep<'a> {
    dir: &'a Path,
    period_before: Option<u64>,
}

impl<'a> PeriodicSweep<'a> {
    pub fn before_writing(dir: &'a Path) -> Self {
        Self { dir, period_before: period_of_last_change(dir) }
    }

    /// Call this after the write. A sweep that fails is left to a later one.
    pub fn run_if_due(self) {
        let existed = self.period_before.is_some();
        if existed && self.period_before != period_of_last_change(self.dir) {
            let mut names = list(self.dir).unwrap_or_default();
            names.retain(|name| name.starts_with(OWN_TEMPORARY_PREFIX));
            let _ = remove_abandoned(self.dir, names);
        }
    }
}

/// Which ten minutes of its file system's clock `dir` last changed in.
fn period_of_last_change(dir: &Path) -> Option<u64> {
    let changed = modified(dir).ok().flatten()?;
    let since_epoch = changed.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(since_epoch.as_secs() / ABANDONED_AFTER.as_secs())
}
