//! What every command is given: the environment to open teams in, and the place to print.

use clawteam::{Clawteam, Environment, Name, Result, Team};

use crate::output::Output;

pub struct App {
    pub environment: Environment,
    pub out: Output,
}

impl App {
    pub fn open(&self) -> Result<Clawteam> {
        Clawteam::open(self.environment.clone())
    }

    pub fn team(&self, name: &Name) -> Result<Team> {
        self.open()?.team(name)
    }

    /// The team, with `agent` as the caller if one is named.
    pub fn team_as(&self, name: &Name, agent: Option<Name>) -> Result<Team> {
        Ok(acting_as(self.team(name)?, agent))
    }
}

/// The team, with `agent` as the caller if one is named.
pub fn acting_as(team: Team, agent: Option<Name>) -> Team {
    match agent {
        Some(agent) => team.acting_as(agent),
        None => team,
    }
}

/// Refuses a name that is no member's, for calls that would take any name.
pub fn require_member(team: &Team, agent: &Name) -> Result<()> {
    let user = team.clawteam().identity().user.as_ref();
    team.roster()?.find(agent, user)?;
    Ok(())
}
