//! Telling that a CLI is at a usage limit, or that its provider is failing.
//!
//! A CLI's own records come first. Its screen tells what they do not: that it is in the middle of its own
//! retries, or waits at a menu. Errors that no wait would mend, such as a wrong key, are no outage.

#[cfg(test)]
mod tests;

use jiff::{Timestamp, ZonedDateTime};
use serde_json::Value;

use crate::base::text;
use crate::process::screen::Screen;

const MAX_REASON_CHARACTERS: usize = 200;
/// What providers say of a limit, in lower case.
const LIMIT_WORDS: [&str; 4] = ["429", "too many requests", "limit", "quota"];

/// How one CLI shows a limit or an outage.
pub trait OutageSigns: Sync {
    /// Reads one line of its records.
    fn read_record(&self, line: &Value, now: Timestamp) -> Option<Sign>;

    /// What it is retrying after, if the screen of a turn under way shows that.
    fn read_retry(&self, _screen: &Screen) -> Option<Fault> {
        None
    }

    /// Reads a screen that asks something, which may be a menu about an outage.
    fn read_menu(&self, _screen: &Screen, _now: &ZonedDateTime) -> Option<Menu> {
        None
    }

    /// What made it exit with the status `code`, where its records do not tell.
    fn read_exit(&self, _code: i32, _last_output: &str) -> Option<Fault> {
        None
    }

    /// Whether it drops a prompt from its conversation if the model does not answer that.
    fn drops_unanswered_prompts(&self) -> bool {
        false
    }
}

/// One thing that a CLI has shown.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    /// Its model has answered.
    Answered,
    /// A request has failed, and it will try again by itself.
    Retrying(Fault),
    /// It has given up, and does nothing more unless it is told to.
    Failed(Fault),
    /// Its allowance is used up until then. Its turn may yet go on.
    UsedUpUntil(Timestamp),
}

/// Why a model does not answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    /// When it ends, if that is known.
    pub until: Option<Timestamp>,
    /// In the CLI's words.
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// A usage limit or a rate limit.
    Limit,
    /// A server's error, or no connection.
    Failure,
}

/// A menu that holds a turn up.
#[derive(Clone, Debug, PartialEq)]
pub struct Menu {
    pub fault: Fault,
    /// The next key on the way out of it.
    pub key: &'static str,
    /// Whether that key has the CLI try again. If none does, the way leads to its prompt.
    pub is_try: bool,
}

impl Fault {
    pub fn new(kind: FaultKind, reason: &str) -> Self {
        Self { kind, until: None, reason: text::one_line(reason, MAX_REASON_CHARACTERS) }
    }

    /// `None` for an HTTP status that no wait would change.
    pub fn of_status(status: u64, reason: &str) -> Option<Self> {
        match status {
            429 => Some(Self::new(FaultKind::Limit, reason)),
            500.. => Some(Self::new(FaultKind::Failure, reason)),
            _ => None,
        }
    }

    /// For a fault of which there are only words.
    pub fn of_words(reason: &str) -> Self {
        let words = reason.to_lowercase();
        let is_limit = LIMIT_WORDS.iter().any(|word| words.contains(word));
        Self::new(if is_limit { FaultKind::Limit } else { FaultKind::Failure }, reason)
    }
}

/// Reads a number of seconds since 1970.
pub fn time_in_seconds(value: &Value) -> Option<Timestamp> {
    Timestamp::from_second(value.as_i64()?).ok()
}
