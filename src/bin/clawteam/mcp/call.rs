//! What a tool is given: the teams, and a way to wait and to hand over mail that heeds cancellation.

use std::time::Duration;

use clawteam::mailbox::Delivery;
use clawteam::{Clawteam, Error, Name, Result, Team, Watch, text};
use rmcp::model::RequestId;

use super::arguments::NameArgument;
use super::open_calls::OpenCalls;
use crate::app::acting_as;

/// Under the minute that clients commonly allow a tool.
pub const DEFAULT_WAIT_SECONDS: f64 = 50.0;

/// One call of a tool.
pub struct Call {
    pub clawteam: Clawteam,
    open_calls: OpenCalls,
    id: RequestId,
}

impl Call {
    pub fn new(clawteam: Clawteam, open_calls: OpenCalls, id: RequestId) -> Self {
        Self { clawteam, open_calls, id }
    }

    pub fn team(&self, name: &Name) -> Result<Team> {
        self.clawteam.team(name)
    }

    /// The team, with `agent` as the caller if one is named.
    pub fn team_as(&self, name: &Name, agent: Option<NameArgument>) -> Result<Team> {
        Ok(acting_as(self.team(name)?, agent.map(Name::from)))
    }

    /// A watch that ends after so many seconds, or when the call is cancelled.
    pub fn watch(&self, seconds: f64) -> Result<Watch> {
        let timeout = Duration::try_from_secs_f64(seconds)
            .map_err(|cause| Error::invalid("the timeout must be 0 or more seconds").caused_by(cause))?;

        let watch = Watch::new(Some(timeout));
        self.open_calls.note_waiting(&self.id, watch.waker());
        Ok(watch)
    }

    /// Has `delivery` acked once the answer has reached the client.
    pub fn hand_over(&self, delivery: Delivery) {
        if delivery.quarantined > 0 {
            tracing::warn!("set aside {}", text::count(delivery.quarantined, "damaged letter"));
        }
        self.open_calls.hold_mail(&self.id, delivery);
    }
}
