//! Measuring what an agent spends, while its program runs.

use crate::base::{Environment, Result};
use crate::clis::{self, Invocation};
use crate::ops::scope::TeamScope;
use crate::store::runs::RunStore;

/// It is started before the program, and dropped once that has ended.
pub struct Metering;

impl Metering {
    /// `conversation` is the id of the program's conversation, if that is known yet.
    pub fn start(
        team: &TeamScope,
        invocation: &Invocation,
        _environment: &Environment,
        _conversation: Option<&str>,
    ) -> Result<Option<Self>> {
        RunStore::new(team.paths()).records(&invocation.agent).all()?;
        Ok(clis::of(&invocation.command).meter().map(|_| Self))
    }
}
