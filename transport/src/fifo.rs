//! Named pipes, by which one process wakes another.
//!
//! A pipe cannot be opened for writing unless it has a reader, so opening one also tells whether
//! the process behind it is alive. Neither the opens here nor the files that they give ever block.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::sys::stat::Mode;
use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::Result;
use crate::error::At;

/// A link in a pipe's place could lead our writes to any file.
const FLAGS: i32 = OFlags::NONBLOCK.union(OFlags::NOFOLLOW).bits() as i32;

pub(crate) fn create(path: &Path) -> Result<()> {
    nix::unistd::mkfifo(path, Mode::from_bits_truncate(0o600)).at("create", path)
}

/// Fails if the pipe has no reader.
pub(crate) fn open_writer(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).custom_flags(FLAGS).open(path)
}

/// Opens a pipe as its reader, and as a writer too, so that it does not report an end each time
/// that another writer leaves.
pub(crate) fn open_both_ends(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).custom_flags(FLAGS).open(path)
}

/// Whether this is how [`open_writer`] fails for want of a reader.
pub(crate) fn means_no_reader(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::NXIO)
}
