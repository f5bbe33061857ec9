//! The agents that wait for a person to answer them, or to allow something.

use std::time::{Duration, Instant};

use super::outlook::{Need, NeedKind};
use crate::base::{Actor, Name, text};
use crate::ops::agents::{self, AgentStatus};
use crate::ops::scope::TeamScope;
use crate::store::permissions::PermissionRequest;
use crate::store::runs::AgentState;

/// Every host is asked, so this is not done at each change of the board.
const PAUSE: Duration = Duration::from_secs(4);
const MAX_TOOL_CHARACTERS: usize = 60;

pub struct Questions {
    asking: Vec<AgentStatus>,
    looked_at: Instant,
}

impl Questions {
    pub fn new() -> Self {
        Self { asking: Vec::new(), looked_at: Instant::now() }
    }

    /// A need for each permission request, and for each other question of an agent that is `working` on a task.
    pub fn among(&mut self, team: &TeamScope, working: &[Actor]) -> Vec<Need> {
        if self.looked_at.elapsed() >= PAUSE {
            // If this fails, the next look may not.
            self.asking = agents::list(team).unwrap_or_default();
            self.asking.retain(|status| status.state == AgentState::NeedsInput);
            self.looked_at = Instant::now();
        }

        let mut needs = Vec::new();
        for status in &self.asking {
            let AgentStatus { name, question, host, requests, .. } = status;
            // An agent may have to ask before it can even claim its task.
            needs.extend(requests.iter().map(|request| permission_need(team.name(), status, request)));

            if requests.is_empty() && working.contains(&Actor::from(name)) {
                let command = format!("clawteam agent attach {} {name}", team.name());
                let screen = question.as_deref().unwrap_or_default();
                let need = Need::new(NeedKind::Question, format!("{name} needs input"), screen, command);
                needs.push(Need { host: host.clone(), ..need });
            }
        }
        needs
    }
}

/// A request of `agent`, with exactly what it asks for as the detail.
pub fn permission_need(team: &Name, agent: &AgentStatus, request: &PermissionRequest) -> Need {
    // Another host may have chosen these words, and the id goes into a command that a person may paste.
    let tool = text::one_line(&request.tool, MAX_TOOL_CHARACTERS);
    let quoted_id = text::shell_word(&request.id);

    // Whoever follows the work tells one need from another by its title.
    let title = format!("{} asks to use {tool} ({quoted_id})", agent.name);
    let command = format!("clawteam permission allow {team} {quoted_id}");
    Need {
        host: agent.host.clone(),
        ..Need::new(NeedKind::Question, title, &request.visible_command(), command)
    }
}
