//! Packs: files that carry commits to another clone, less the objects that it has already.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::ids::{self, CommitId};
use super::memory;
use super::repository::Repository;
use crate::base::{Error, Result};

/// A pack below both of these is taken apart, as `git fetch` does, so that small packs do not pile up.
const FEW_OBJECTS: u32 = 100;
const FEW_BYTES: u64 = 8 << 20;

/// Writes to `file` what `wanted` hold and `shared` do not. This repository must have all of both.
pub fn write(repository: &Repository, wanted: &[CommitId], shared: &[CommitId], file: File) -> Result<()> {
    let revisions = ids::as_lines("", wanted) + &ids::as_lines("^", shared);
    let arguments = ["pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout"];
    memory::bounded(repository).git.print_to(&arguments, revisions.as_bytes(), file)
}

/// Takes in the objects of the pack in `file`, and syncs them. No ref moves.
///
/// With `--strict`, git checks that each object is well formed, and stores none before all that it refers
/// to. So a repository that has a commit has its whole history, even after a failure here.
pub fn read(repository: &Repository, file: File) -> Result<()> {
    let unreadable = |cause| Error::io("read the commits that have arrived", cause);
    let bytes = file.metadata().map_err(unreadable)?.len();
    // The number of objects follows a signature and a version.
    let mut objects = [0; 4];
    file.read_exact_at(&mut objects, 8).map_err(unreadable)?;

    let arguments: &[&str] = if u32::from_be_bytes(objects) < FEW_OBJECTS && bytes < FEW_BYTES {
        &["unpack-objects", "-q", "--strict"]
    } else {
        &["index-pack", "--stdin", "--fix-thin", "--strict"]
    };
    memory::bounded(repository).durable().git.read_from(arguments, file)
}

/// A commit with no parent that `tip` descends from. Every full clone of a repository gives the same.
pub fn root_of(repository: &Repository, tip: &CommitId) -> Result<CommitId> {
    let arguments = ["rev-list", "--first-parent", "--max-parents=0", tip.as_str(), "--"];
    Ok(CommitId(repository.git.text(&arguments)?))
}
