//! The files in which git notes a path, such as the `.git` file of a linked worktree.

use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use super::command::to_path;
use crate::base::{Result, files};

pub const LINK_PREFIX: &str = "gitdir: ";
const LONGEST_LINK_BYTES: u64 = 16 << 10;

/// The git folder that the `.git` file in `dir` names. It may not exist.
pub fn git_dir_of(dir: &Path) -> Option<PathBuf> {
    read_path(&dir.join(".git"), LINK_PREFIX)
}

/// A path in one of git's files is relative to the folder of that file.
pub fn read_path(file: &Path, prefix: &str) -> Option<PathBuf> {
    let mut line = Vec::new();
    files::open_plain_file(file)?.take(LONGEST_LINK_BYTES).read_to_end(&mut line).ok()?;
    let path = line.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    Some(file.parent()?.join(to_path(path)))
}

pub fn write_path(file: &Path, prefix: &str, path: &Path) -> Result<()> {
    let line = [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat();
    // Writing in place would follow a link.
    Ok(durable::replace(file, &line)?)
}
