//! Mail between hosts.
//!
//! Commands live for milliseconds, so they only write files. One background [`Node`] a data dir
//! carries those to the other hosts of each [`Group`]:
//!
//! ```text
//! deliver ─► outbox ─► node ═ PUSH ═► PULL ═ node ─► inbox ─► claim
//!              ▲ removed on ack ◄═ PULL ◄═ PUSH ═╛ ack, once synced
//! ```
//!
//! From the wire up: `gate` owns the TCP connections, `pipe` is a PUSH and a PULL behind it,
//! `seal` makes that a Noise session, `link` decides what to send, and `peer` does as it says.

mod addresses;
mod control;
mod delegate;
mod dial;
mod discovery;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod handle;
mod intake;
mod keys;
mod link;
mod listener;
mod node;
mod outbox;
mod peer;
mod pipe;
mod seal;
mod wire;

use std::collections::BTreeSet;

pub use control::{NodeStatus, PeerStatus};
pub use delegate::{Census, Delegate, Event, Group, Parcel, Peer, Verdict};
pub use dial::Obstacle;
pub use handle::NodeHandle;
pub use keys::{HostId, HostKey};
pub use link::CallError;
pub use node::{Exit, Node};

use crate::file::{Posting, checked_name};
use crate::{Claims, Error, FileTransport, Letter, Result, Transport, Watch};

/// The most letters that a host may send again: those with no ack, and those whose removal from its
/// outbox is not yet synced.
pub(crate) const MAX_REPEATED_LETTERS: usize = (link::WINDOW + 1) * outbox::BATCH_LETTERS;

/// A [`FileTransport`] that also takes letters for `<inbox>@<host id>`. Those wait in a synced
/// outbox until that host has acked them, so a delivery never waits for the network.
#[derive(Clone)]
pub struct P2pTransport {
    files: FileTransport,
    node: NodeHandle,
    group: String,
    archive: Option<HostId>,
}

impl P2pTransport {
    /// The transport of the [`Group`] named `group`, whose folder `files` uses.
    pub fn new(files: FileTransport, node: NodeHandle, group: impl Into<String>) -> Self {
        Self { files, node, group: group.into(), archive: None }
    }

    /// Also copies every letter to the history on `host`.
    #[must_use]
    pub fn archived_at(mut self, host: Option<HostId>) -> Self {
        self.archive = host;
        self
    }

    /// The recipient that stands for `inbox` on `host`.
    pub fn address(inbox: &str, host: HostId) -> String {
        format!("{inbox}@{host}")
    }

    /// How many letters `host` has yet to ack.
    pub fn queued(&self, host: HostId) -> Result<usize> {
        outbox::queue(&self.files, host).len()
    }

    /// Sleeps until `hosts` have acked every letter. False if `watch` ends first.
    pub fn flush(&self, hosts: &[HostId], watch: &mut Watch) -> Result<bool> {
        for queue in hosts.iter().map(|host| outbox::queue(&self.files, *host)) {
            if !queue.is_empty()? {
                watch.folder(queue.dir());
                if watch.until(|| queue.is_empty().map(|empty| empty.then_some(())))?.is_none() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether any letter waits for any host.
    pub fn has_queued(&self) -> Result<bool> {
        outbox::hosts(&self.files)?
            .into_iter()
            .try_fold(false, |found, host| Ok(found || !outbox::queue(&self.files, host).is_empty()?))
    }
}

impl Transport for P2pTransport {
    fn deliver(&self, letters: &[Letter]) -> Result<()> {
        let (mut postings, mut hosts) = (Vec::new(), BTreeSet::new());
        for letter in letters {
            let mut queue_for = |host, inbox, in_history| {
                hosts.insert(host);
                Posting {
                    queue: outbox::queue(&self.files, host),
                    label: Some(inbox),
                    body: &letter.body,
                    in_history,
                }
            };
            let mut destination = None;
            postings.push(match letter.recipient.split_once('@') {
                None => self.files.posting(letter)?,
                Some((inbox, host)) => {
                    let host = host.parse().map_err(|_| Error::BadName(letter.recipient.clone()))?;
                    queue_for(*destination.insert(host), checked_name(inbox)?, true)
                }
            });
            if let Some(archive) = self.archive.filter(|archive| destination != Some(*archive)) {
                postings.push(queue_for(archive, "", false));
            }
        }
        self.files.post(&postings, || {
            self.node.wake();
            hosts.into_iter().for_each(|host| self.node.mail_queued(&self.group, host));
        })
    }

    fn claim<'a>(&'a self, recipient: &str, wanted: &'a dyn Fn(&[u8]) -> bool) -> Result<Claims<'a>> {
        // A reader that waits comes by here every few seconds, and so replaces a node that has died.
        self.node.wake();
        self.files.claim(recipient, wanted)
    }

    fn peek(&self, recipient: &str, limit: usize) -> Result<Vec<Vec<u8>>> {
        self.files.peek(recipient, limit)
    }

    fn count(&self, recipient: &str) -> Result<usize> {
        self.files.count(recipient)
    }

    fn count_up_to(&self, recipient: &str, most: usize) -> Result<usize> {
        self.files.count_up_to(recipient, most)
    }

    fn recipients(&self) -> Result<Vec<String>> {
        self.files.recipients()
    }

    fn watch(&self, recipient: &str, watch: &mut Watch) -> Result<()> {
        self.files.watch(recipient, watch)
    }
}
