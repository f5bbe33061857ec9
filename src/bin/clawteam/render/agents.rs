//! An agent's state in words, the same wherever it is shown.

use clawteam::agent::{AgentState, AgentStatus};

use crate::render::plain::spaced;

pub fn state(status: &AgentStatus) -> String {
    match status.state {
        // Unread mail is known wherever the host can be reached.
        AgentState::Unknown if status.unread.is_some() => "not spawned".into(),
        state => spaced(state),
    }
}
