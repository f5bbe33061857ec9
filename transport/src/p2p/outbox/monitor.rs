//! Notices, for the cost of a `stat`, letters whose sender was killed before it told the node.

use crate::FileTransport;
use crate::durable::{self, FolderVersion};
use crate::file::Queue;
use crate::p2p::{Group, HostId};

pub(in crate::p2p) struct OutboxMonitor {
    queue: Queue,
    last_version: Option<FolderVersion>,
    version_before_last: Option<FolderVersion>,
}

impl OutboxMonitor {
    pub fn new(group: &Group, host: HostId) -> Self {
        let queue = super::queue(&FileTransport::new(&group.dir), host);
        Self { queue, last_version: None, version_before_last: None }
    }

    /// An outbox that cannot be listed may have mail, and whoever reads it will meet the error.
    pub fn has_mail(&self) -> bool {
        !self.queue.is_empty().unwrap_or(false)
    }

    pub fn has_new_mail(&mut self) -> bool {
        // A folder's clock is coarse, so a letter that came just after the last look may have left
        // its version the same. Comparing with the look before reports each change twice.
        let version = durable::version(self.queue.dir());
        let has_changed = version != self.version_before_last;
        self.version_before_last = self.last_version;
        self.last_version = version;

        has_changed && self.has_mail()
    }
}
