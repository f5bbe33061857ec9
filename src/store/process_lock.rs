//! A lock that one background process holds for as long as it runs, with its id inside.

use std::io::Write;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use clawteam_transport::durable::{self, Lock};
use rustix::process::Pid;

use crate::base::{Error, Result};

const PAUSE_FOR_A_LOOK: Duration = Duration::from_millis(1);

pub struct ProcessLock {
    path: PathBuf,
}

impl ProcessLock {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// Takes it for this process, until the result is dropped. `None` if another has it.
    pub fn try_take(&self) -> Result<Option<Lock>> {
        // Whoever asks if it is held has the lock for a moment too, and must not be taken for its holder.
        let lock = loop {
            match Lock::try_exclusive(&self.path)? {
                Some(lock) => break lock,
                None if self.is_held()? => return Ok(None),
                None => sleep(PAUSE_FOR_A_LOOK),
            }
        };
        let written = lock.file().set_len(0).and_then(|()| write!(lock.file(), "{}", std::process::id()));
        written.map_err(|cause| Error::io(format!("write {}", self.path.display()), cause))?;
        Ok(Some(lock))
    }

    pub fn is_held(&self) -> Result<bool> {
        Ok(Lock::is_held(&self.path)?)
    }

    /// The process that has it, if one does.
    pub fn holder(&self) -> Result<Option<Pid>> {
        if !self.is_held()? {
            return Ok(None);
        }
        let written = durable::read(&self.path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&written).parse().ok().and_then(Pid::from_raw))
    }
}
