//! A team's mail: the only layer that reads what the transport carries.

mod inbox;
mod records;
mod send;

use std::sync::Arc;

use clawteam_transport::p2p::NodeHandle;
use clawteam_transport::{P2pTransport, Transport};
pub use inbox::{Delivery, Inbox};
pub use records::Listing;
pub use send::Sent;

use crate::Team;
use crate::team::{Fabric, Roster};

/// Someone who has asked to join is answered in the inbox of this and its name.
pub(crate) const APPLICANT_PREFIX: &str = "_pending_";

impl Team {
    /// The same team, with its mail sent and read through `transport`. The history and dead
    /// letters are still looked for in [`Team::dir`].
    #[must_use]
    pub fn with_transport(mut self, transport: Arc<dyn Transport>) -> Self {
        self.custom_transport = Some(transport);
        self
    }

    /// A team that spans hosts always has outboxes. In file mode they wait for a node.
    fn transport(&self, roster: &Roster) -> Arc<dyn Transport> {
        match (&self.custom_transport, &roster.fabric) {
            (Some(custom), _) => custom.clone(),
            (None, Some(fabric)) => Arc::new(self.p2p_transport(fabric)),
            (None, None) => Arc::new(self.files()),
        }
    }

    /// Home's history gets a copy of everything, so that it can show the whole team's.
    pub(crate) fn p2p_transport(&self, fabric: &Fabric) -> P2pTransport {
        let home = (!fabric.is_home() && !fabric.excluded).then(|| fabric.hosts.home.id());
        // With no other host, there is nothing to start a node for.
        let node = fabric
            .peers()
            .next()
            .map_or_else(|| NodeHandle::new(self.clawteam().node_dir()), |_| self.clawteam().node().clone());
        P2pTransport::new(self.files(), node, self.name().as_str()).archived_at(home)
    }
}
