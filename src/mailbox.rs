//! A team's mail: the only layer that reads what the transport carries.

mod inbox;
mod records;
mod send;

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
    /// A team that spans hosts always has outboxes. In file mode they wait for a node.
    fn transport(&self, roster: &Roster) -> Box<dyn Transport> {
        match &roster.fabric {
            Some(fabric) => Box::new(self.p2p_transport(fabric)),
            None => Box::new(self.files()),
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
