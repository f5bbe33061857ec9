//! Lending git-crypt's keys, which it looks for in each worktree's own git folder.
//!
//! Each key gets a link of its own. A copy would outlive the user's `git-crypt lock`. And through a link to the
//! whole folder, that command in the worktree would delete the user's key, which may be the only one.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::base::{Error, Result, files};

pub const FOLDER: &str = "git-crypt";
const KEYS: &str = "git-crypt/keys";

pub fn has_keys(git_dir: &Path) -> bool {
    git_dir.join(KEYS).read_dir().is_ok_and(|mut keys| keys.next().is_some())
}

/// Gives the new git folder `to` the keys of the git folder `from`, if that has any.
pub fn lend_keys(from: &Path, to: &Path) -> Result<()> {
    let Ok(keys) = from.join(KEYS).read_dir() else { return Ok(()) };
    let links = to.join(KEYS);
    let unwritable = |cause| Error::io(format!("write in {}", links.display()), cause);

    for key in keys.flatten() {
        // It may itself be a link, in a worktree that goes sooner than the new one.
        let Ok(original) = key.path().canonicalize() else { continue };
        fs::create_dir_all(&links).map_err(unwritable)?;
        symlink(original, links.join(key.file_name())).map_err(unwritable)?;
    }
    Ok(())
}

/// Removes those links. A key that was made or unlocked in `git_dir` itself stays, and so does what cannot be removed.
pub fn take_back_keys(git_dir: &Path) {
    if !files::look_under(git_dir, Path::new(KEYS)).is_some_and(|found| found.is_dir()) {
        return;
    }
    let Ok(keys) = git_dir.join(KEYS).read_dir() else { return };
    for key in keys.flatten().filter(|key| key.path().is_symlink()) {
        let _ = fs::remove_file(key.path());
    }
    let _ = fs::remove_dir(git_dir.join(KEYS));
    let _ = fs::remove_dir(git_dir.join(FOLDER));
}
