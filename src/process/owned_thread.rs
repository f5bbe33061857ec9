//! Threads that end with their owner: dropping one tells it to stop, and waits until it has.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// A thread that is stopped and joined on drop.
pub struct OwnedThread {
    stop: Option<Box<dyn FnOnce()>>,
    thread: Option<JoinHandle<()>>,
}

/// Reads and writes that give up once the thread's owner has dropped it.
pub struct StoppableIo {
    /// The owner holds the other end, and closes it.
    stop: PipeReader,
}

impl OwnedThread {
    /// Runs `work`, which must return soon after `stop` has been called.
    pub fn spawn(work: impl FnOnce() + Send + 'static, stop: impl FnOnce() + 'static) -> Self {
        Self { stop: Some(Box::new(stop)), thread: Some(thread::spawn(work)) }
    }

    /// Runs `work`, which must wait for files only through the [`StoppableIo`] that it is given.
    pub fn spawn_for_io(work: impl FnOnce(StoppableIo) + Send + 'static) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self::spawn(move || work(StoppableIo { stop: reader }), move || drop(writer)))
    }
}

impl Drop for OwnedThread {
    fn drop(&mut self) {
        if let Some(stop) = self.stop.take() {
            stop();
        }
        if let Some(thread) = self.thread.take() {
            // A panic there has already been printed.
            let _ = thread.join();
        }
    }
}

impl StoppableIo {
    /// The next bytes of `file`. `None` at its end, if it fails, or if the thread is to stop.
    pub fn read<'a>(&self, file: impl AsFd, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        loop {
            self.wait_for(&file, PollFlags::IN, None).ok()?;
            match rustix::io::read(&file, &mut *buffer) {
                Err(Errno::AGAIN | Errno::INTR) => {}
                Ok(0) | Err(_) => return None,
                Ok(length) => return Some(&buffer[..length]),
            }
        }
    }

    /// Writes `bytes` to `file`, which must not block, however long its reader takes.
    pub fn write_all(&self, file: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match rustix::io::write(&file, bytes) {
                Ok(length) => bytes = &bytes[length..],
                Err(Errno::AGAIN | Errno::INTR) => {
                    // A terminal whose other side has closed wakes us, but never has room again.
                    if !self.wait_for(&file, PollFlags::OUT, None)?.contains(PollFlags::OUT) {
                        return Err(io::ErrorKind::BrokenPipe.into());
                    }
                }
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(())
    }

    /// Whether `file` comes to have something to read within `limit`. It fails if the thread is to stop.
    pub fn is_readable_within(&self, file: impl AsFd, limit: Option<Duration>) -> io::Result<bool> {
        Ok(!self.wait_for(file, PollFlags::IN, limit)?.is_empty())
    }

    /// Sleeps until `file` is ready for `wanted` or has closed, or `limit` has passed, and says which.
    fn wait_for(&self, file: impl AsFd, wanted: PollFlags, limit: Option<Duration>) -> io::Result<PollFlags> {
        let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
        let mut both = [PollFd::new(&self.stop, PollFlags::IN), PollFd::new(&file, wanted)];
        rustix::io::retry_on_intr(|| poll(&mut both, limit.as_ref()))?;

        let [stop, file] = both;
        if !stop.revents().is_empty() {
            return Err(io::Error::other("the thread is to stop"));
        }
        Ok(file.revents())
    }
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::sync::mpsc;

    use super::OwnedThread;

    #[test]
    fn a_drop_ends_a_thread_that_waits_to_read_or_to_write() {
        let (silent, _its_writer) = io::pipe().unwrap();
        let (_its_reader, full) = io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&full, true).unwrap();
        let (sender, gave_up) = mpsc::channel();

        let thread = OwnedThread::spawn_for_io(move |io| {
            sender.send(io.write_all(&full, &vec![0; 4 << 20]).is_err()).unwrap();
            sender.send(io.read(&silent, &mut [0]).is_none()).unwrap();
        });
        drop(thread.unwrap());
        assert_eq!(gave_up.try_iter().collect::<Vec<_>>(), [true, true]);
    }
}
