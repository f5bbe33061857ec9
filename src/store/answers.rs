//! The lock under which a request gets its one answer.
//!
//! The answer itself is mail, and is found in the history. But a letter enters the history just before it
//! enters its inbox, so a crash can leave an answer on record that nobody has received. A note beside the
//! lock shows that.

use std::path::PathBuf;

use clawteam_transport::durable::{self, Lock};

use super::TeamPaths;
use crate::base::{Result, text};

pub struct AnswerStore {
    paths: TeamPaths,
}

/// The sole right to answer one request.
pub struct AnswerLock {
    note: PathBuf,
    _lock: Lock,
}

impl AnswerStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { paths: paths.clone() }
    }

    /// Each request has a lock of its own, since sending an answer runs hooks, which may answer others.
    pub fn lock(&self, request_id: &str) -> Result<AnswerLock> {
        self.paths.require_dir()?;
        // An id is any text that its sender chose, so it is no file name.
        let name = text::fingerprint(text::folded(request_id).as_bytes());
        let stem = self.paths.dir().join("answers").join(name);
        let lock = Lock::exclusive(&stem.with_extension("lock"))?;
        Ok(AnswerLock { note: stem.with_extension("sending"), _lock: lock })
    }
}

impl AnswerLock {
    /// Whether an earlier answer may have stopped half way.
    pub fn was_cut_short(&self) -> bool {
        self.note.exists()
    }

    /// Runs `send`, with the note in place until it has succeeded.
    pub fn while_sending<T>(&self, send: impl FnOnce() -> Result<T>) -> Result<T> {
        durable::replace(&self.note, b"")?;
        let sent = send()?;
        durable::remove(&self.note)?;
        Ok(sent)
    }
}
