//! Every team of the data dir, in a line each.

use clawteam_transport::parallel_map;
use serde::Serialize;

use super::assemble::{self, Overview};
use crate::base::{Error, Name, Result};
use crate::ops::scope::LocalHost;
use crate::ops::teams;
use crate::store::runs::AgentState;

const TEAMS_READ_AT_ONCE: usize = 8;

/// One team in a line.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct TeamSummary {
    pub name: Name,
    pub description: String,
    pub leader: String,
    pub members: usize,
    pub working: usize,
    pub tasks: usize,
    pub completed: usize,
    /// Unread mail.
    pub pending_messages: usize,
    /// How many things need a person.
    pub attention: usize,
    pub stale: bool,
}

/// Every team in a line, and one error for each that cannot be read.
pub fn team_summaries(local: &LocalHost) -> Result<(Vec<TeamSummary>, Vec<Error>)> {
    let mut summaries = Vec::new();
    let mut damaged = Vec::new();
    for names in teams::names(local)?.chunks(TEAMS_READ_AT_ONCE) {
        let overviews = parallel_map(names, |name| assemble::read(&teams::open(local, name)?));
        for overview in overviews {
            match overview {
                Ok(overview) => summaries.push(summarize(overview)),
                Err(error) => damaged.push(error),
            }
        }
    }
    Ok((summaries, damaged))
}

fn summarize(overview: Overview) -> TeamSummary {
    let members = &overview.members;
    TeamSummary {
        name: overview.team.name,
        description: overview.team.description,
        leader: overview.team.leader_name,
        members: members.len(),
        working: members.iter().filter(|member| member.status.state == AgentState::Working).count(),
        tasks: overview.records.task_summary.total,
        completed: overview.records.task_summary.completed,
        pending_messages: members.iter().map(|member| member.inbox_count).sum(),
        attention: overview.attention.len(),
        stale: overview.stale.is_some(),
    }
}
