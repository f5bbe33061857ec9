//! The terminal that this process was started in: a tmux pane, or a block of Wave Terminal.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, OptionalActions, QueueSelector, Termios, Winsize};

use crate::base::{Error, Result};

/// This process's terminal, set to pass every key on as it is typed.
pub struct Window {
    /// It never blocks.
    terminal: OwnedFd,
    original_modes: Termios,
}

impl Window {
    /// Takes the terminal over for the rest of this process's life.
    pub fn take() -> Result<Self> {
        Self::open_raw().map_err(|cause| Error::io("use the window's terminal", cause.into()))
    }

    fn open_raw() -> rustix::io::Result<Self> {
        // Opened anew, so that standard error goes on blocking as its writers expect.
        let path = termios::ttyname(io::stdin(), Vec::new())?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let terminal = rustix::fs::open(path, flags, Mode::empty())?;

        let original_modes = termios::tcgetattr(&terminal)?;
        let mut raw = original_modes.clone();
        raw.make_raw();
        termios::tcsetattr(&terminal, OptionalActions::Now, &raw)?;
        Ok(Self { terminal, original_modes })
    }

    /// The modes that it had before it was taken, which a program expects of its own terminal.
    pub fn original_modes(&self) -> &Termios {
        &self.original_modes
    }

    /// `None` once it has been closed.
    pub fn size(&self) -> Option<Winsize> {
        termios::tcgetwinsize(&self.terminal).ok()
    }

    /// Drops the keys that were typed while no program was there to get them.
    pub fn discard_keys(&self) {
        let _ = termios::tcflush(&self.terminal, QueueSelector::IFlush);
    }
}

impl AsFd for Window {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.terminal.as_fd()
    }
}
