//! Lets a folder's writers wake the processes that wait on it. Each of those keeps a named pipe in
//! the folder's `.waiting/`, and a writer puts a byte into every pipe there.
//!
//! The system's notifications would do, but a process that has used inotify takes over 10 ms to
//! exit, and a user may run only 128 of them.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use super::Waker;
use crate::error::At;
use crate::{Result, durable, fifo, random_hex};

const WAITING: &str = ".waiting";

/// Wakes every [`Watch`](crate::Watch) that was given `dir` as a
/// [`folder_with_wakeups`](crate::Watch::folder_with_wakeups).
pub fn wake_watchers(dir: &Path) {
    let waiting = dir.join(WAITING);
    for name in durable::list(&waiting).unwrap_or_default() {
        let is_being_made = name.starts_with('.');
        if !is_being_made {
            // A wakeup that fails costs only time, since a watch also looks by itself.
            let _ = wake_or_remove(&waiting.join(name));
        }
    }
}

fn wake_or_remove(pipe: &Path) -> io::Result<()> {
    // The folder itself may be a link to one that holds other files.
    if !fs::symlink_metadata(pipe)?.file_type().is_fifo() {
        return Ok(());
    }
    match fifo::open_writer(pipe) {
        Ok(mut writer) => writer.write_all(&[0]),
        // Its process was killed.
        Err(error) if fifo::means_no_reader(&error) => fs::remove_file(pipe),
        Err(error) => Err(error),
    }
}

/// One pipe in `.waiting/`, and the thread that reads it. Dropping this removes the one and joins
/// the other.
pub(super) struct WakeupListener {
    path: PathBuf,
    /// Keeps the pipe from reporting an end, and wakes the thread when it is to stop.
    writer: File,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl WakeupListener {
    pub fn start(dir: &Path, waker: Waker) -> Result<Self> {
        let waiting = dir.join(WAITING);
        // Usually it exists. Any other failure shows when the pipe is made.
        let _ = DirBuilder::new().mode(0o700).create(&waiting);

        // The pipe is hidden until it has a reader, or a writer would remove it as a dead process's.
        let name = random_hex::<6>();
        let hidden = waiting.join(format!("{}{name}", durable::TEMPORARY_PREFIX));
        fifo::create(&hidden)?;
        let writer = fifo::open_both_ends(&hidden).at("open", &hidden)?;
        let blocking_reader = File::open(&hidden).at("open", &hidden)?;
        let path = waiting.join(name);
        fs::rename(&hidden, &path).at("open", &hidden)?;

        let stop = Arc::new(AtomicBool::new(false));
        let thread = thread::spawn({
            let stop = stop.clone();
            move || forward_wakeups(blocking_reader, &waker, &stop)
        });
        Ok(Self { path, writer, stop, thread: Some(thread) })
    }
}

fn forward_wakeups(mut pipe: File, waker: &Waker, stop: &AtomicBool) {
    let mut wakeups = [0; 256];
    while let Ok(1..) = pipe.read(&mut wakeups) {
        if stop.load(Ordering::SeqCst) {
            return;
        }
        waker.wake();
    }
}

impl Drop for WakeupListener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);

        // Closing our end would not stop the thread while another process has the pipe open. If the
        // pipe is too full for this byte, the thread has others to read, and sees the flag then.
        self.stop.store(true, Ordering::SeqCst);
        let _ = self.writer.write_all(&[0]);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_listener_ends_its_thread_though_a_writer_has_its_pipe_open() {
        let dir = tempfile::tempdir().unwrap();
        let listener = WakeupListener::start(dir.path(), Waker::default()).unwrap();
        let mut writer = fifo::open_writer(&listener.path).unwrap();
        let stop = listener.stop.clone();
        writer.write_all(&[0]).unwrap();

        drop(listener);

        assert_eq!(Arc::strong_count(&stop), 1, "the thread still has its flag");
        assert!(durable::list(&dir.path().join(WAITING)).unwrap().is_empty());
    }
}
