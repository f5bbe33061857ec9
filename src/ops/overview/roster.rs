//! The parts of an overview that come from the roster, of which every host has a copy.

use serde::{Deserialize, Serialize};

use crate::base::Name;
use crate::ops::agents::AgentStatus;
use crate::store::roster::Roster;

/// A team's name, purpose and leader.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct TeamHeader {
    pub name: Name,
    pub description: String,
    pub lead_agent_id: String,
    pub leader_name: String,
    pub created_at: String,
    pub budget_cents: f64,
}

/// A member, and what its agent is doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct MemberStatus {
    #[serde(flatten)]
    pub status: AgentStatus,
    pub agent_id: String,
    pub agent_type: String,
    pub user: String,
    pub joined_at: String,
    /// The Python ClawTeam's other word for `inbox_name`.
    pub member_key: String,
    pub inbox_name: String,
    /// The unread mail, or 0 if that is not known.
    pub inbox_count: usize,
}

pub fn team_header(roster: &Roster) -> TeamHeader {
    let config = &roster.config;
    TeamHeader {
        name: config.name.clone(),
        description: config.description.clone(),
        lead_agent_id: config.lead_agent_id.clone(),
        leader_name: roster.leader().map(|leader| leader.name.to_string()).unwrap_or_default(),
        created_at: config.created_at.clone(),
        budget_cents: config.budget_cents,
    }
}

/// Every member with its status, in the order that they joined.
pub fn member_statuses(roster: &Roster, mut statuses: Vec<AgentStatus>) -> Vec<MemberStatus> {
    let mut members = Vec::new();
    for member in &roster.config.members {
        // A status is used only once, since two users' members may share a name.
        let status = match statuses.iter().position(|status| status.name == member.name) {
            Some(index) => statuses.remove(index),
            None => AgentStatus::unknown(member.name.clone()),
        };
        members.push(MemberStatus {
            inbox_count: status.unread.unwrap_or_default(),
            status,
            agent_id: member.agent_id.clone(),
            agent_type: member.agent_type.clone(),
            user: member.user.clone(),
            joined_at: member.joined_at.clone(),
            member_key: member.inbox(),
            inbox_name: member.inbox(),
        });
    }
    members
}
