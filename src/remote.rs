//! Teams that span hosts: inviting, joining and leaving, and the rules behind this host's node.

mod code;
mod delegate;
mod departure;
mod dispatch;
mod hosts;
mod invite;
mod join;

use clawteam_transport::p2p::{Exit, Node};
pub use code::InviteCode;
pub use departure::Revoked;
pub use hosts::HostStatus;
pub use invite::Invite;
pub use join::Join;

use crate::settings::Bind;
use crate::{Clawteam, Result};

impl Clawteam {
    /// Runs this data dir's node on the calling thread. One started `on_demand` ends when no team
    /// needs it.
    pub fn run_node(&self, on_demand: bool) -> Result<Exit> {
        let bind = self.settings().parsed::<Bind>("p2p_bind")?.map(|bind| bind.0);
        self.prepare_data_dir()?;
        Ok(Node { dir: self.node_dir(), bind, leaves_when_idle: on_demand }
            .run(delegate::Rules::new(self.clone()))?)
    }
}
