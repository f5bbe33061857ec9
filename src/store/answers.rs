//! The record of each request's one answer, and the lock under which it is given.
//!
//! The answer itself is mail. The record outlasts that in the history, which may be pruned. It is written
//! as `.sending` before the mail, and renamed after, so a crash between the two shows.

use std::path::PathBuf;

use clawteam_transport::durable::{self, Lock};
use serde::{Deserialize, Serialize};

use super::TeamPaths;
use crate::base::{Result, json, text};

/// How a request was answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub by: String,
    pub is_approved: bool,
}

pub struct AnswerStore {
    paths: TeamPaths,
}

/// The sole right to answer one request.
pub struct AnswerLock {
    sending: PathBuf,
    sent: PathBuf,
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
        Ok(AnswerLock {
            sending: stem.with_extension("sending"),
            sent: stem.with_extension("json"),
            _lock: lock,
        })
    }
}

impl AnswerLock {
    /// The answer that has been sent, if there is a record of one.
    pub fn verdict(&self) -> Result<Option<Verdict>> {
        json::read(&self.sent)
    }

    /// Whether an earlier answer may have stopped half way.
    pub fn was_cut_short(&self) -> bool {
        self.sending.exists()
    }

    /// Runs `send`, and makes `verdict` the record once that has succeeded.
    pub fn while_sending<T>(&self, verdict: &Verdict, send: impl FnOnce() -> Result<T>) -> Result<T> {
        json::write(&self.sending, verdict)?;
        let sent = send()?;
        durable::relocate(&self.sending, &self.sent)?;
        Ok(sent)
    }
}
