//! Locks that git has left behind because it was killed, or its machine went down.
//!
//! Git's lock is a file that names no owner, and stops every later command until someone deletes it. One counts as
//! abandoned if it has not changed for a while, and no git that was running when it was made still runs where it
//! could have made it. Call this only from outside any sandbox, where all of the user's processes can be seen.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use clawteam_transport::durable;
use walkdir::WalkDir;

use super::repository::Repository;
use super::{links, trust};
use crate::base::Result;
use crate::base::files::Stamp;
use crate::process::tree;

/// Time enough for a program that is not git, such as an editor with a git library, to finish with a lock.
const LEAST_AGE: Duration = Duration::from_secs(3);
/// An older lock that may still have an owner is not waited for.
const MOST_AGE_AWAITED: Duration = Duration::from_secs(8);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Deleting any ref takes these. Git makes the first while it holds the second, and will not write over it.
const LOCKS_ON_ALL_REFS: [&str; 3] = ["packed-refs.new", "packed-refs.lock", "reftable/tables.list.lock"];

/// Removes the abandoned locks that keep the refs in `folders` from being written. The caller must not hold the
/// repository's lock.
pub fn clear_for_refs(repository: &Repository, folders: &[&str]) -> Result<()> {
    let common_dir = repository.common_dir()?;
    let mut locks = LOCKS_ON_ALL_REFS.map(|lock| common_dir.join(lock)).to_vec();
    for folder in folders {
        locks.extend(locks_in(&common_dir.join(folder)));
    }

    let places = || {
        let records = common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        let worktrees = records.filter_map(|record| links::worktree_of(&record.path()));
        worktrees.chain([repository.root().to_owned(), common_dir.clone()]).collect()
    };
    clear(repository, &locks, places)
}

/// The same for the index and the `HEAD` of the linked worktree at `dir`, if there is one.
pub fn clear_for_worktree(repository: &Repository, dir: &Path) -> Result<()> {
    let Ok(record) = trust::record_of(dir, &repository.common_dir()?) else { return Ok(()) };
    clear(repository, &locks_in(&record), || vec![dir.to_owned(), record.clone()])
}

/// No link is followed, since an agent may have made it.
fn locks_in(folder: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(folder).follow_root_links(false).into_iter();
    let files = walk.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.filter(|path| path.extension().is_some_and(|ending| ending == "lock")).collect()
}

/// `places` gives the folders in which the owner of one of these `locks` would be at work.
fn clear(repository: &Repository, locks: &[PathBuf], places: impl Fn() -> Vec<PathBuf>) -> Result<()> {
    let stamp_of = |lock: &Path| lock.symlink_metadata().ok().map(|metadata| Stamp::of(&metadata));

    for lock in locks {
        let Ok(metadata) = lock.symlink_metadata() else { continue };
        let stamp = Some(Stamp::of(&metadata));
        // If the clock has been set back, only the time for which we have seen it counts.
        let age_when_found = metadata.modified().ok().and_then(|at| at.elapsed().ok()).unwrap_or_default();
        let found_at = Instant::now();

        while stamp_of(lock) == stamp {
            let age = age_when_found + found_at.elapsed();
            if age >= LEAST_AGE && !may_have_owner(age, &places()) {
                // Without this, another of us could remove it first, and we the lock of a git that came next.
                let _repository_lock = repository.lock()?;
                if stamp_of(lock) == stamp {
                    durable::unlink(lock)?;
                    tracing::warn!("removed {}, which a git that was killed had left", lock.display());
                }
                break;
            }
            if age >= MOST_AGE_AWAITED {
                break;
            }
            sleep(LOOK_EVERY);
        }
    }
    Ok(())
}

fn may_have_owner(age: Duration, places: &[PathBuf]) -> bool {
    let places: Vec<PathBuf> = places.iter().filter_map(|place| place.canonicalize().ok()).collect();
    let is_near = |dir: &PathBuf| places.iter().any(|place| dir.starts_with(place));
    // One whose folder cannot be seen may be anywhere.
    tree::working_dirs_of("git", age).iter().any(|dir| dir.as_ref().is_none_or(is_near))
}
