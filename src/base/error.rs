//! One error type: what went wrong, and what to do about it.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::sync::Arc;

use clawteam_transport as transport;
use serde::{Deserialize, Serialize};

use super::{Remedy, text};

pub const HOW_TO_SELECT_P2P: &str =
    "turn on p2p with `export CLAWTEAM_TRANSPORT=p2p` or `clawteam config set transport p2p`";

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A cause and, where there is one, the next step. All but its source crosses hosts unchanged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    /// What kind of failure this is.
    pub kind: ErrorKind,
    /// What went wrong, in full: it already has the words of its source.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The same as a value, where a front end has its own words for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Box<Remedy>>,
    #[serde(skip)]
    pub(crate) source: Option<Arc<dyn std::error::Error + Send + Sync>>,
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
        Self { kind, message: message.into(), hint: None, remedy: None, source: None }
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

    /// An [`ErrorKind::Unavailable`].
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// An [`ErrorKind::System`].
    pub fn system(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::System, message)
    }

    /// An [`ErrorKind::Damaged`] that names the file. `cause` is an error, or plain text.
    pub fn damaged(path: &Path, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let cause = cause.into();
        Self::new(ErrorKind::Damaged, format!("{} is damaged: {cause}", path.display()))
            .hint("repair that file, or restore it from a backup")
            .caused_by(cause)
    }

    /// A failure to do `action`, such as "read /etc/hosts".
    pub fn io(action: impl Display, cause: io::Error) -> Self {
        let error = Self::system(format!("cannot {action}: {cause}"));
        let error = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                error.hint("free some space, then try again")
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                error.hint("check its owner and permissions")
            }
            _ => error,
        };
        error.caused_by(cause)
    }

    /// Whether another host, or the node, could not be reached, so that it may work later.
    pub fn is_unavailable(&self) -> bool {
        self.kind == ErrorKind::Unavailable
    }

    /// Sets the next step.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self.remedy = None;
        self
    }

    /// Sets a next step that each front end words in its own way.
    #[must_use]
    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.hint = Some(remedy.to_string());
        self.remedy = Some(Box::new(remedy));
        self
    }

    /// Hints at the nearest of `known`, or else lists them. With none, the hint stays as it is.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        match text::nearest(typed, &known) {
            Some(near) => self.hint(format!("did you mean '{near}'?")),
            None if known.is_empty() => self,
            None => self.hint(format!("choose from: {}", text::brief_list(&known, ", "))),
        }
    }

    /// Keeps `cause` as its [source](std::error::Error::source).
    #[must_use]
    pub fn caused_by(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.source = Some(cause.into().into());
        self
    }

    /// Says where it happened: the message becomes `<place>: <message>`.
    #[must_use]
    pub fn prefixed(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Adds `more` to the end of the message, as it is.
    #[must_use]
    pub fn noting(mut self, more: impl Display) -> Self {
        self.message = format!("{}{more}", self.message);
        self
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let source = self.source.as_deref()?;
        Some(source)
    }
}

impl From<transport::Error> for Error {
    fn from(cause: transport::Error) -> Self {
        use transport::Error as Cause;

        let message = cause.to_string();
        let error = match cause {
            Cause::Io { action, path, source } => {
                return Self::io(format!("{action} {}", path.display()), source);
            }
            Cause::Damaged { path, cause } => return Self::damaged(&path, cause),
            Cause::NoNode => Self::unavailable(message).hint(HOW_TO_SELECT_P2P),
            Cause::Node(_) => {
                Self::unavailable(message).hint("`clawteam node run` runs it in the foreground and shows why")
            }
            Cause::Call(_) => Self::unavailable(message),
            _ => Self::invalid(message),
        };
        error.caused_by(cause)
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io;

    use super::Error;

    #[test]
    fn an_error_keeps_its_source_through_added_words() {
        let error = Error::io("write a file", io::ErrorKind::StorageFull.into()).prefixed("task 2");
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::StorageFull);
        assert!(error.message.starts_with("task 2: cannot write a file"));
    }
}
