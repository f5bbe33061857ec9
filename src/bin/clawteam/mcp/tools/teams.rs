//! Tools for teams and their members.

use clawteam::team::{AddMember, NewTeam};
use clawteam::{Clawteam, Identity, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::mcp::arguments::NameArgument;
use crate::mcp::call::Call;
use crate::mcp::tool::{Tool, answer, answer_with_damage};
use crate::render::teams::TeamList;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("team_list", list),
        Tool::reads("team_get", get),
        Tool::reads("team_members_list", list_members),
        Tool::writes("team_create", create),
        Tool::writes("team_member_add", add_member),
    ]
}

/// List the teams.
#[derive(Deserialize, JsonSchema)]
struct ListArgs {}

fn list(call: &Call, _: ListArgs) -> Result<Value> {
    let list = TeamList::of(&call.clawteam)?;
    answer_with_damage(list.teams, list.damaged)
}

/// Show a team's description, members and budget.
#[derive(Deserialize, JsonSchema)]
struct GetArgs {
    team_name: NameArgument,
}

fn get(call: &Call, args: GetArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.roster()?.config)
}

/// List a team's members.
#[derive(Deserialize, JsonSchema)]
struct ListMembersArgs {
    team_name: NameArgument,
}

fn list_members(call: &Call, args: ListMembersArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.roster()?.config.members)
}

/// Create a team, with its leader.
#[derive(Deserialize, JsonSchema)]
struct CreateArgs {
    team_name: NameArgument,
    leader_name: Option<NameArgument>,
    leader_id: Option<String>,
    description: Option<String>,
    /// The person that the leader works for
    user: Option<NameArgument>,
    leader_agent_type: Option<String>,
}

fn create(call: &Call, args: CreateArgs) -> Result<Value> {
    let mut new_team = NewTeam::named(args.team_name.into());
    new_team.description = args.description.unwrap_or_default();
    new_team.leader.agent_id = args.leader_id;
    if let Some(name) = args.leader_name {
        new_team.leader.name = name.into();
    }
    if let Some(agent_type) = args.leader_agent_type {
        new_team.leader.agent_type = agent_type;
    }

    let team = working_for(call, args.user)?.create_team(new_team)?;
    answer(team.roster()?.config)
}

/// Add a member who lives on this host.
#[derive(Deserialize, JsonSchema)]
struct AddMemberArgs {
    team_name: NameArgument,
    member_name: NameArgument,
    agent_id: Option<String>,
    agent_type: Option<String>,
    /// The person that it works for
    user: Option<NameArgument>,
}

fn add_member(call: &Call, args: AddMemberArgs) -> Result<Value> {
    let team = working_for(call, args.user)?.team(&args.team_name)?;
    let member = team.run(AddMember {
        name: args.member_name.into(),
        agent_type: args.agent_type.unwrap_or_else(|| Identity::DEFAULT_TYPE.into()),
        agent_id: args.agent_id,
    })?;
    answer(member)
}

/// A new member works for the user in the settings, so another user takes another environment.
fn working_for(call: &Call, user: Option<NameArgument>) -> Result<Clawteam> {
    let Some(user) = user else { return Ok(call.clawteam.clone()) };
    let environment = call.clawteam.environment().clone().with("CLAWTEAM_USER", user.as_str());
    Clawteam::open(environment)
}
