//! Tools for teams and their members.

use clawteam::team::{AddMember, NewTeam};
use clawteam::{Clawteam, Identity, Name, Result};
use serde_json::json;

use super::tool::{Call, with_damage};

tools! {
    /// List the teams.
    reads team_list(call) {
        let (mut teams, mut damaged) = (Vec::new(), Vec::new());
        for (_, roster) in call.clawteam.teams()? {
            match roster.map(|roster| roster.config) {
                Ok(team) => teams.push(json!({
                    "name": team.name,
                    "description": team.description,
                    "leadAgentId": team.lead_agent_id,
                    "memberCount": team.members.len(),
                })),
                Err(error) => damaged.push(error),
            }
        }
        with_damage(teams, damaged)
    }

    /// Show a team's description, members and budget.
    reads team_get(call, team_name: Name) {
        call.team(&team_name)?.roster()?.config
    }

    /// List a team's members.
    reads team_members_list(call, team_name: Name) {
        call.team(&team_name)?.roster()?.config.members
    }

    /// Create a team, with its leader.
    writes team_create(
        call,
        team_name: Name,
        leader_name: Option<Name>,
        leader_id: Option<String>,
        description: Option<String>,
        /// The person that the leader works for
        user: Option<Name>,
        leader_agent_type: Option<String>,
    ) {
        let new = NewTeam::named(team_name);
        let leader = AddMember {
            name: leader_name.unwrap_or(new.leader.name),
            agent_type: leader_agent_type.unwrap_or(new.leader.agent_type),
            agent_id: leader_id,
        };
        let new = NewTeam { name: new.name, description: description.unwrap_or_default(), leader };
        working_for(call, user)?.create_team(new)?.roster()?.config
    }

    /// Add a member who lives on this host.
    writes team_member_add(
        call,
        team_name: Name,
        member_name: Name,
        agent_id: Option<String>,
        agent_type: Option<String>,
        /// The person that it works for
        user: Option<Name>,
    ) {
        let agent_type = agent_type.unwrap_or_else(|| Identity::DEFAULT_TYPE.into());
        working_for(call, user)?.team(&team_name)?.run(AddMember { name: member_name, agent_type, agent_id })?
    }
}

fn working_for(call: &Call, user: Option<Name>) -> Result<Clawteam> {
    let Some(user) = user else { return Ok(call.clawteam.clone()) };
    Clawteam::open(call.clawteam.environment().clone().with("CLAWTEAM_USER", user.as_str()))
}
