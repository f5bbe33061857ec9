//! Why a task is back on the board. Each reason is a value in its metadata.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::base::{Actor, Error};

pub(super) const RETURNED: &str = "returned";
pub(super) const WITHHELD: &str = "withheld";
/// The holder whose run ended before it had completed the task.
pub(super) const ABANDONED_BY: &str = "abandoned_by";

/// What a task that asks for a plan is to plan.
pub const GOAL: &str = "clawteam_goal";

/// Why finished work was sent back to its author.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Returned {
    /// What found fault with it.
    pub reason: ReturnReason,
    /// What is wrong.
    pub text: String,
}

/// What can send work back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReturnReason {
    /// Someone reopened the task.
    Review,
    /// It failed the check, once merged with what had landed.
    Check,
    /// It conflicts with what has landed.
    Conflict,
}

/// Why a task was not handed to an agent that asked for it: the code that it needs could not be had.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Withheld {
    /// The agent.
    pub from: Actor,
    /// The other agents that it was kept from before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Actor>,
    /// The cause, and what to do about it.
    pub error: Error,
    /// When this first happened.
    pub since: String,
}

impl Task {
    /// Why it was sent back, until it is completed again.
    pub fn returned(&self) -> Option<Returned> {
        self.note(RETURNED)
    }

    /// Why it was last kept from an agent, until one gets it.
    pub fn withheld(&self) -> Option<Withheld> {
        self.note(WITHHELD)
    }

    pub(crate) fn withheld_from(&self, actor: &Actor) -> Option<Withheld> {
        self.withheld().filter(|withheld| withheld.from == *actor || withheld.earlier.contains(actor))
    }

    /// Whether its result is a plan for other tasks, and no code.
    pub fn is_goal(&self) -> bool {
        self.metadata.contains_key(GOAL)
    }

    /// The agent that last ended while it held the task.
    pub fn abandoned_by(&self) -> Option<Actor> {
        self.note(ABANDONED_BY)
    }

    pub(super) fn forget_why_it_came_back(&mut self) {
        if self.returned().is_some() {
            self.metadata.shift_remove(RETURNED);
        }
        self.forget_withholding();
        self.metadata.shift_remove(ABANDONED_BY);
    }

    pub(crate) fn forget_withholding(&mut self) {
        if self.withheld().is_some() {
            self.metadata.shift_remove(WITHHELD);
        }
    }

    /// Anyone may put anything in the metadata, so a value of another shape is not ours.
    pub(super) fn note<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.metadata.get(key)?).ok()
    }

    pub(super) fn set_note(&mut self, key: &str, value: &impl Serialize) {
        self.metadata.insert(key.into(), serde_json::json!(value));
    }
}
