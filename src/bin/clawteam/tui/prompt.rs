//! What a person is asked at the bottom of the screen before an [`Action`] is taken: a line, or a yes.

use super::action::Action;
use super::detail::diff::Place;
use crate::render::lines::safe;

#[derive(Clone)]
pub struct Prompt {
    pub label: String,
    pub typed: String,
    pub purpose: Purpose,
}

#[derive(Clone, PartialEq)]
pub enum Purpose {
    /// The line goes with this action.
    Words(Action),
    /// The action is taken on `y`, and dropped on any other key.
    Confirmation(Action),
    /// The line is typed at the agent whose screen is open.
    Typing,
    /// The line is a comment on this line of the diff that is open.
    Comment(Place),
}

impl Prompt {
    pub fn new(label: &str, purpose: Purpose) -> Self {
        Self { label: safe(label), typed: String::new(), purpose }
    }

    pub fn words(label: &str, action: Action) -> Self {
        Self::new(label, Purpose::Words(action))
    }

    pub fn confirmation(question: &str, action: Action) -> Self {
        Self::new(question, Purpose::Confirmation(action))
    }

    pub fn is_confirmation(&self) -> bool {
        matches!(self.purpose, Purpose::Confirmation(_))
    }

    pub fn paste(&mut self, pasted: &str) {
        // Terminals send a pasted line break as a carriage return.
        self.typed += &pasted.replace("\r\n", "\n").replace('\r', "\n");
    }
}
