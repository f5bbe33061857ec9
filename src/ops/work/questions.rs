//! The agents at work that wait for a person to answer them.

use std::time::{Duration, Instant};

use super::outlook::{Need, NeedKind};
use crate::base::Actor;
use crate::ops::agents::{self, AgentStatus};
use crate::ops::scope::TeamScope;
use crate::store::runs::AgentState;

/// Every host is asked, so this is not done at each change of the board.
const PAUSE: Duration = Duration::from_secs(4);

pub struct Questions {
    asking: Vec<AgentStatus>,
    looked_at: Instant,
}

impl Questions {
    pub fn new() -> Self {
        Self { asking: Vec::new(), looked_at: Instant::now() }
    }

    /// A need for each such agent among those that are `working` on a task.
    pub fn among(&mut self, team: &TeamScope, working: &[Actor]) -> Vec<Need> {
        if self.looked_at.elapsed() >= PAUSE && !working.is_empty() {
            // If this fails, the next look may not.
            self.asking = agents::list(team).unwrap_or_default();
            self.asking.retain(|status| status.state == AgentState::NeedsInput);
            self.looked_at = Instant::now();
        }

        let mut needs = Vec::new();
        for AgentStatus { name, question, host, .. } in &self.asking {
            if working.contains(&Actor::from(name)) {
                let command = format!("clawteam agent attach {} {name}", team.name());
                let screen = question.as_deref().unwrap_or_default();
                let need = Need::new(NeedKind::Question, format!("{name} needs input"), screen, command);
                needs.push(Need { host: host.clone(), ..need });
            }
        }
        needs
    }
}
