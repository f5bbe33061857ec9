use std::fmt::Display;
use std::io;
use std::path::Path;

use clawteam_transport as transport;
use serde::{Deserialize, Serialize};

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A cause and, where there is one, the next step. It crosses hosts unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What kind of failure this is.
    pub kind: ErrorKind,
    /// What went wrong.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

/// What a program can tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is malformed, or past a limit.
    Invalid,
    /// No such team, member, task or file.
    NotFound,
    /// The present state, or a rule, does not allow it.
    Refused,
    /// A file does not hold what it should.
    Damaged,
    /// Another host, or this host's node, cannot be reached.
    Unavailable,
    /// The system, or another program, failed.
    System,
}

impl Error {
    /// An error with no hint.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    /// An [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// An [`ErrorKind::NotFound`].
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// An [`ErrorKind::Refused`].
    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    /// An [`ErrorKind::Damaged`] that names the file.
    pub fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("{} is damaged: {cause}", path.display()))
            .hint("repair that file, or restore it from a backup")
    }

    /// A failure to do `action`, such as "read /etc/hosts".
    pub fn io(action: impl Display, cause: io::Error) -> Self {
        let error = Self::new(ErrorKind::System, format!("cannot {action}: {cause}"));
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                error.hint("free some space, then try again")
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                error.hint("check its owner and permissions")
            }
            _ => error,
        }
    }

    /// Sets the next step.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the nearest of `known`, or else lists them.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        match crate::text::nearest(typed, &known) {
            Some(near) => self.hint(format!("did you mean '{near}'?")),
            None if known.is_empty() => self,
            None => self.hint(format!("choose from: {}", crate::text::brief_list(&known, ", "))),
        }
    }
}

impl From<transport::Error> for Error {
    fn from(error: transport::Error) -> Self {
        use transport::Error as Cause;
        let unavailable = Self::new(ErrorKind::Unavailable, error.to_string());
        match error {
            Cause::Io { action, path, source } => Self::io(format!("{action} {}", path.display()), source),
            Cause::Damaged { path, cause } => Self::damaged(&path, cause),
            Cause::NoNode => unavailable.hint(crate::context::HOW_TO_SELECT_P2P),
            Cause::Node(_) => unavailable.hint("`clawteam node run` runs it in the foreground and shows why"),
            Cause::Call(_) => unavailable,
            other => Self::invalid(other.to_string()),
        }
    }
}
