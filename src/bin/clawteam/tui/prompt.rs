//! The line that a person types at the bottom of the screen, and what is done with it.

use clawteam::{Name, Result, Team, text};

use crate::render::lines::safe;

pub struct Prompt {
    pub label: String,
    pub typed: String,
    action: Action,
}

enum Action {
    Send { to: Name },
    Broadcast,
    Answer { request: String, approved: bool },
}

impl Prompt {
    fn new(label: String, action: Action) -> Self {
        Self { label, typed: String::new(), action }
    }

    pub fn message(to: Name) -> Self {
        Self::new(format!("To {to}"), Action::Send { to })
    }

    pub fn broadcast() -> Self {
        Self::new("To everyone".into(), Action::Broadcast)
    }

    /// For the feedback that goes with the answer to a plan or a join request.
    pub fn answer(request: String, title: &str, approved: bool) -> Self {
        let verb = if approved { "Approve" } else { "Reject" };
        Self::new(format!("{verb} ({}), saying", safe(title)), Action::Answer { request, approved })
    }

    pub fn is_answer(&self) -> bool {
        matches!(self.action, Action::Answer { .. })
    }

    pub fn paste(&mut self, pasted: &str) {
        // Terminals send a pasted line break as a carriage return.
        self.typed += &pasted.replace("\r\n", "\n").replace('\r', "\n");
    }

    /// Does what it was opened for, and says so. This may wait for another host.
    pub fn submit(self, team: &Team) -> Result<String> {
        match self.action {
            Action::Send { to } => say(team, Some(&to), &self.typed),
            Action::Broadcast => say(team, None, &self.typed),
            Action::Answer { request, approved } => {
                team.decide(&request, approved, &self.typed)?;
                Ok(if approved { "Approved." } else { "Rejected." }.into())
            }
        }
    }
}

fn say(team: &Team, to: Option<&str>, words: &str) -> Result<String> {
    let copies = team.say(to, words)?;

    let recipients = match to {
        Some(to) => to.to_owned(),
        None => text::count(copies.len(), "member"),
    };
    let state = if copies.iter().any(|sent| sent.queued) { "On its way to" } else { "Sent to" };
    Ok(format!("{state} {recipients}."))
}
