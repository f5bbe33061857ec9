//! Who is calling.

use super::settings::{Settings, parse_flag};
use super::{Environment, Name, Result};

/// Claude Code's own teams set the same variables under the second.
const PREFIXES: [&str; 2] = ["CLAWTEAM_", "CLAUDE_CODE_"];

/// Who is calling, from `CLAWTEAM_AGENT_NAME` and its kin.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The agent's name, if it has one.
    pub name: Option<Name>,
    /// The agent's id, if it has one.
    pub agent_id: Option<String>,
    /// Its role.
    pub agent_type: String,
    /// The person that it works for, where several share a team.
    pub user: Option<Name>,
    /// The team that it was started in.
    pub team: Option<String>,
    /// Whether it was started as the leader. Rights come from the roster, not from this.
    pub is_leader: bool,
    /// Whether it was told to have its plans approved.
    pub plan_mode_required: bool,
}

impl Identity {
    /// The role of an agent that was given none.
    pub const DEFAULT_TYPE: &str = "general-purpose";
    /// The role of an agent that a pool has started for one task.
    pub const POOL_TYPE: &str = "pool";

    pub(crate) fn read(environment: &Environment, settings: &Settings) -> Result<Self> {
        let get =
            |suffix: &str| PREFIXES.iter().find_map(|prefix| environment.get(&format!("{prefix}{suffix}")));
        let flag = |suffix| get(suffix).is_some_and(|value| parse_flag(&value) == Some(true));
        let name = match get("AGENT_NAME") {
            Some(typed) => {
                Some(typed.parse::<Name>().map_err(|error| error.hint("correct CLAWTEAM_AGENT_NAME"))?)
            }
            None => None,
        };
        Ok(Self {
            name,
            agent_id: get("AGENT_ID"),
            agent_type: get("AGENT_TYPE").unwrap_or_else(|| Self::DEFAULT_TYPE.into()),
            user: settings.parsed("user")?,
            team: get("TEAM_NAME"),
            is_leader: flag("AGENT_LEADER"),
            plan_mode_required: flag("PLAN_MODE_REQUIRED"),
        })
    }

    /// The name, or `human` for a caller that has none.
    pub fn name_or_default(&self) -> Name {
        self.name.clone().unwrap_or_else(Name::person)
    }
}
