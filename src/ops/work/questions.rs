//! The agents at work that wait for a person to answer them.

use std::time::{Duration, Instant};

use super::outlook::{Need, NeedKind};
use super::progress::Progress;
use super::stage::Stage;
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

    /// Adds a need for each such agent.
    pub fn add_to(&mut self, team: &TeamScope, progress: &mut Progress) {
        if self.looked_at.elapsed() >= PAUSE && progress.count(Stage::Working) > 0 {
            // If this fails, the next look may not.
            self.asking = agents::list(team).unwrap_or_default();
            self.asking.retain(|status| status.state == AgentState::NeedsInput);
            self.looked_at = Instant::now();
        }

        for AgentStatus { name, question, host, .. } in &self.asking {
            let agent = Some(Actor::from(name));
            if progress.tasks.iter().any(|task| task.stage == Stage::Working && task.agent == agent) {
                let command = format!("clawteam agent attach {} {name}", team.name());
                let screen = question.as_deref().unwrap_or_default();
                let need = Need::new(NeedKind::Question, format!("{name} needs input"), screen, command);
                progress.needs.push(Need { host: host.clone(), ..need });
            }
        }
    }
}
