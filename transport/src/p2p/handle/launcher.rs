//! Starts a node's process, and no second one while that lives.

use std::process::Command;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use crate::error::At;
use crate::{Result, detach};

pub(super) struct Launcher {
    command: Box<dyn Fn() -> Command + Send + Sync>,
    /// The thread that waits for the node that was last launched, and so ends when that does. It is
    /// joined at the next launch. A drop leaves it to that end: the node is meant to outlive us, and
    /// with nobody waiting for it, it would stay a zombie in a caller that runs for long.
    reaper: Mutex<Option<JoinHandle<()>>>,
}

impl Launcher {
    pub fn new(command: impl Fn() -> Command + Send + Sync + 'static) -> Self {
        Self { command: Box::new(command), reaper: Mutex::default() }
    }

    /// Starts a node, unless the last one that this started is still there.
    pub fn launch(&self) -> Result<()> {
        // Locked throughout, so that of several threads only one starts a node.
        let mut reaper = self.reaper.lock();
        if let Some(finished) = reaper.take_if(|thread| thread.is_finished()) {
            let _ = finished.join();
        }
        if reaper.is_some() {
            return Ok(());
        }

        let mut command = (self.command)();
        let mut node = detach(&mut command).spawn().at("run", command.get_program().as_ref())?;
        *reaper = Some(thread::spawn(move || {
            let _ = node.wait();
        }));
        Ok(())
    }

    /// Whether no node that this started is alive.
    pub fn has_ended(&self) -> bool {
        self.reaper.lock().as_ref().is_none_or(JoinHandle::is_finished)
    }
}
