//! Files that are in no commit, and that a change to a worktree would overwrite.
//!
//! Git looks out for edited and untracked files, but overwrites ignored ones without a word.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::diff::{Change, Kind};
use super::worktree::Worktree;
use crate::base::{Error, Result, files, text};

/// Fails, and names the files, if `changes` would touch one that is edited, deleted, untracked or ignored.
pub fn require_none(worktree: &Worktree, changes: &[Change]) -> Result<()> {
    let changed: HashSet<&PathBuf> = changes.iter().map(|change| &change.path).collect();
    let mut obstacles = untracked_in_the_way(worktree.dir(), changes);
    obstacles.extend(worktree.uncommitted_files()?.into_iter().filter(|file| changed.contains(file)));
    if obstacles.is_empty() {
        return Ok(());
    }

    let obstacles: Vec<_> = obstacles.iter().map(|file| file.to_string_lossy()).collect();
    Err(Error::refused(format!(
        "the merge would overwrite uncommitted changes in {}: {}",
        worktree.dir().display(),
        text::brief_list(&obstacles, ", ")
    ))
    .hint("commit or stash them, then merge again"))
}

/// What lies where a new file is to go, in a folder of that name, or where it needs a folder.
fn untracked_in_the_way(top: &Path, changes: &[Change]) -> BTreeSet<PathBuf> {
    // Tracked files make way. They are known by inode, since a file system may take two spellings for one.
    let mut tracked = HashSet::new();
    for change in changes.iter().filter(|change| change.before == Kind::File) {
        tracked.extend(files::look_under(top, &change.path).map(|metadata| metadata.ino()));
    }
    let is_untracked_file = |path: &Path| {
        files::look_under(top, path).is_some_and(|found| !found.is_dir() && !tracked.contains(&found.ino()))
    };

    let mut obstacles = BTreeSet::new();
    for Change { path, after, .. } in changes.iter().filter(|change| change.after != Kind::Absent) {
        obstacles.extend(path.ancestors().filter(|path| is_untracked_file(path)).map(Path::to_owned));

        let replaces_folder =
            *after == Kind::File && files::look_under(top, path).is_some_and(|found| found.is_dir());
        if replaces_folder {
            let holds_only_tracked_files = WalkDir::new(top.join(path)).into_iter().all(|entry| {
                let found = entry.and_then(|entry| entry.metadata());
                found.is_ok_and(|found| found.is_dir() || tracked.contains(&found.ino()))
            });
            if !holds_only_tracked_files {
                obstacles.insert(path.clone());
            }
        }
    }
    obstacles
}
