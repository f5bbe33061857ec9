//! Wakes the processes that wait on a folder, each through a named pipe in its `.waiting/`.
//!
//! The system's notifications would do, but a process that has used inotify takes over 10 ms to
//! exit, and a user may run only 128 of them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::thread;

use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::error::At;
use crate::{Result, Waker, durable, random_hex};

const WAITING: &str = ".waiting";

/// Wakes every [`Watch`](crate::Watch) that has `dir` as a [`rung_folder`](crate::Watch::rung_folder).
pub fn ring(dir: &Path) {
    let waiting = dir.join(WAITING);
    for name in durable::list(&waiting).unwrap_or_default().iter().filter(|name| !name.starts_with('.')) {
        let path = waiting.join(name);
        // A ring that fails costs only time, since a watch also looks by itself.
        let _ = match open_pipe(&path, false) {
            Ok(mut pipe) => pipe.write_all(&[0]),
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NXIO) => fs::remove_file(path),
            Err(error) => Err(error),
        };
    }
}

/// Hears one folder's rings until it is dropped.
pub(crate) struct Ear {
    path: PathBuf,
    /// Keeps the pipe from reporting an end, which is what stops the thread.
    _writer: File,
}

impl Ear {
    pub fn at(dir: &Path, waker: Waker) -> Result<Self> {
        let (waiting, name) = (dir.join(WAITING), random_hex::<6>());
        let (hidden, path) = (waiting.join(format!("{}{name}", durable::TEMPORARY)), waiting.join(name));
        let mut private = fs::DirBuilder::new();
        let _ = std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700).create(&waiting);
        make_pipe(&hidden)?;
        // Shown only once it has a reader, or a ringer would take it for a dead process's.
        let open = || {
            Ok::<_, io::Error>((open_pipe(&hidden, true)?, File::open(&hidden)?, fs::rename(&hidden, &path)?))
        };
        let (_writer, mut reader, ()) = open().at("open", &hidden)?;
        thread::spawn(move || {
            while reader.read(&mut [0; 256]).is_ok_and(|rings| rings > 0) {
                waker.wake();
            }
        });
        Ok(Self { path, _writer })
    }
}

impl Drop for Ear {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) fn make_pipe(path: &Path) -> Result<()> {
    nix::unistd::mkfifo(path, nix::sys::stat::Mode::from_bits_truncate(0o600)).at("create", path)
}

/// Opens a pipe for writing without waiting, which fails unless it has a reader or is `read_too`.
pub(crate) fn open_pipe(path: &Path, read_too: bool) -> io::Result<File> {
    OpenOptions::new().write(true).read(read_too).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)
}
