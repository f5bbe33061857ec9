//! What can go wrong. An I/O error always names what was being done, and to which file.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file system refused.
    #[error("cannot {action} {}: {source}", path.display())]
    Io {
        /// What was being done.
        action: &'static str,
        /// To which file.
        path: PathBuf,
        /// The system's answer.
        source: io::Error,
    },
    /// A file does not contain what it should.
    #[error("{} is damaged: {cause}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A name that is not safe as a file name.
    #[error("{0:?} is not a valid inbox name")]
    BadName(String),
    /// A body over [`MAX_LETTER_BYTES`](crate::MAX_LETTER_BYTES).
    #[error("a letter of {0} bytes is over the limit of 100 MiB")]
    TooLarge(usize),
    /// No node is running, and this caller may not start one.
    #[error("the node is not running")]
    NoNode,
    /// The node could not start, or stopped answering.
    #[error(transparent)]
    Node(#[from] NodeError),
    /// A call to another host failed.
    #[error(transparent)]
    Call(#[from] CallError),
}

/// What is wrong with this host's node.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NodeError {
    /// It could not open its port.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The last address that it tried.
        address: SocketAddr,
        /// The system's answer.
        source: io::Error,
    },
    /// Another node has the folder's lock, and neither serves nor ends.
    #[error("another node is stuck")]
    AnotherIsStuck,
    /// It was launched, but does not serve.
    #[error("the node did not start")]
    DidNotStart,
    /// It survived being killed, or its process is not known.
    #[error("the node will not stop")]
    WillNotStop,
    /// It died or fell silent, and nothing was changed.
    #[error("the node stopped answering")]
    StoppedAnswering,
    /// It died or fell silent after it took a request for another host.
    #[error("the node stopped answering, but may have passed the request on")]
    Unconfirmed,
}

/// Why a call to another host gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum CallError {
    /// The call was not run, and will not be.
    #[error("the host cannot be reached")]
    Unreachable,
    /// The call may have run. It will not start from now on.
    #[error("the host stopped answering")]
    Unconfirmed,
}

impl Error {
    pub(crate) fn is_io(&self, kind: io::ErrorKind) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == kind)
    }
}

/// Names the action and the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.to_owned(), source: source.into() })
    }
}

/// Turns "no such file", and only that, into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
