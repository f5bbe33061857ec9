//! An agent's state in words, the same wherever it is shown.

use clawteam::agent::{AgentState, AgentStatus};
use clawteam::time;

use crate::render::clock::Clock;
use crate::render::plain::spaced;

pub fn state(status: &AgentStatus, clock: &Clock) -> String {
    let until = status.outage.as_ref().and_then(|outage| time::brief(outage.until.as_ref()?, clock.zone()));
    match (status.state, until) {
        (AgentState::Limited, Some(until)) => format!("limited until {until}"),
        // Unread mail is known wherever the host can be reached.
        (AgentState::Unknown, _) if status.unread.is_some() => "not spawned".into(),
        (state, _) => spaced(state),
    }
}
