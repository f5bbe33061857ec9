//! Putting a board together from its three sources, or from the last that home gave.

use std::thread;
use std::time::Duration;

use clawteam_transport::side_by_side;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::gather::{HomeReport, TeamConflicts, finished, is_away, or_noted};
use super::{About, Agent, Board, Conflicts, Overview, Records, Stale, attention};
use crate::agent::{AgentState, AgentStatus};
use crate::team::{Fabric, Member, Roster};
use crate::workspace::{Conflict, Severity};
use crate::{Clawteam, Error, Result, Team, time};

/// Enough for a node that has just been started to find home.
const PATIENCE: Duration = Duration::from_secs(1);

/// Each host's conflicts, or why it could not find them.
pub(super) type ConflictsByHost = Vec<Result<Vec<Conflict>>>;

/// What a board is made of. Away from home, the last is kept.
#[derive(Default, Serialize, Deserialize)]
struct Parts {
    as_of: Option<String>,
    records: Records,
    agents: Vec<AgentStatus>,
    overlaps: Vec<Conflict>,
}

impl Team {
    /// The team as it stands. What cannot be read is listed in `damaged`, and with home away this
    /// is the last board that it gave, marked as stale.
    pub fn board(&self) -> Result<Board> {
        thread::scope(|scope| {
            let (agents, conflicts) =
                (scope.spawn(|| self.agents()), scope.spawn(|| self.conflicts_by_host()));
            self.assemble(self.board_records(), finished(agents), finished(conflicts))
        })
    }

    pub(super) fn board_records(&self) -> Result<Records> {
        self.run_within(HomeReport, PATIENCE)
    }

    pub(super) fn conflicts_by_host(&self) -> ConflictsByHost {
        match self.run_within(TeamConflicts, PATIENCE) {
            Err(error) if is_away(&error) => Vec::new(),
            found => found.unwrap_or_else(|error| vec![Err(error)]),
        }
    }

    pub(super) fn assemble(
        &self,
        records: Result<Records>,
        agents: Result<Vec<AgentStatus>>,
        conflicts: ConflictsByHost,
    ) -> Result<Board> {
        let (roster, cache, mut damaged) = (self.roster()?, Cache::of(self, "last"), Vec::new());
        let away = roster.fabric.as_ref().filter(|fabric| !fabric.is_home());
        let (mut parts, stale) = match (records, away) {
            (Ok(mut records), _) => {
                let overlaps =
                    conflicts.into_iter().flat_map(|found| or_noted(found, &mut damaged)).collect();
                let this_host = roster.fabric.as_ref().map(|fabric| fabric.this_host.id());
                records.hosts.iter_mut().for_each(|host| host.local = Some(host.id) == this_host);
                let agents = or_noted(agents, &mut damaged);
                let parts = Parts { as_of: Some(time::now()), records, agents, overlaps };
                away.inspect(|_| cache.save(&parts));
                (parts, None)
            }
            (Err(error), Some(fabric)) if is_away(&error) || fabric.excluded => {
                let mut last: Parts = cache.load().unwrap_or_default();
                let mut agents = agents.unwrap_or_default();
                last.agents.into_iter().for_each(|then| recall(&roster, &mut agents, then));
                (last.agents, last.records.hosts) = (agents, or_noted(self.hosts(), &mut damaged));
                let stale = Stale { as_of: last.as_of.take(), reason: self.why_stale(fabric, error)? };
                (last, Some(stale))
            }
            (Err(error), _) => return Err(error),
        };
        parts.records.damaged.extend(damaged);
        let mut board = Board {
            team: About::of(&roster),
            stale,
            attention: Vec::new(),
            members: roster
                .config
                .members
                .iter()
                .map(|member| Agent::of(member, &mut parts.agents))
                .collect(),
            conflicts: Conflicts::of(parts.overlaps),
            records: parts.records,
        };
        board.attention = attention::of(&board);
        Ok(board)
    }

    fn why_stale(&self, fabric: &Fabric, error: Error) -> Result<String> {
        Ok(match fabric.excluded || self.clawteam().require_p2p().is_err() {
            true => error.message,
            false => format!("the team's home, {}, cannot be reached", fabric.home()?.name),
        })
    }
}

impl Conflicts {
    fn of(overlaps: Vec<Conflict>) -> Self {
        let high_severity = overlaps.iter().filter(|found| found.severity == Severity::High).count();
        Self {
            total_overlaps: overlaps.len(),
            high_severity,
            medium_severity: overlaps.len() - high_severity,
            overlaps,
        }
    }
}

/// Fills in what only home could say: all about another host's agent, and any agent's task.
fn recall(roster: &Roster, agents: &mut [AgentStatus], then: AgentStatus) {
    match agents.iter_mut().find(|now| now.name == then.name) {
        Some(now) if roster.remote_host(&then.name).is_some() => *now = then,
        Some(now) => (now.task, now.task_subject) = (then.task, then.task_subject),
        None => {}
    }
}

impl About {
    fn of(roster: &Roster) -> Self {
        let config = &roster.config;
        Self {
            name: config.name.clone(),
            description: config.description.clone(),
            lead_agent_id: config.lead_agent_id.clone(),
            leader_name: roster.leader().map(|leader| leader.name.to_string()).unwrap_or_default(),
            created_at: config.created_at.clone(),
            budget_cents: config.budget_cents,
        }
    }
}

impl Agent {
    /// Takes the member's entry out of `statuses`, since two users' agents may share a name.
    fn of(member: &Member, statuses: &mut Vec<AgentStatus>) -> Self {
        let at = statuses.iter().position(|status| status.name == member.name);
        let status =
            at.map(|at| statuses.remove(at)).unwrap_or_else(|| AgentStatus::unknown(member.name.clone()));
        Self {
            inbox_count: status.unread.unwrap_or_default(),
            status,
            agent_id: member.agent_id.clone(),
            agent_type: member.agent_type.clone(),
            user: member.user.clone(),
            joined_at: member.joined_at.clone(),
            member_key: member.inbox(),
            inbox_name: member.inbox(),
        }
    }
}

impl Clawteam {
    /// Every team in a line, and one error for each that cannot be read.
    pub fn overview(&self) -> Result<(Vec<Overview>, Vec<Error>)> {
        const TEAMS_AT_ONCE: usize = 8;
        let (mut teams, mut damaged) = (Vec::new(), Vec::new());
        for names in self.team_names()?.chunks(TEAMS_AT_ONCE) {
            for board in side_by_side(names, |name| self.team(name)?.board()) {
                teams.extend(or_noted(board.map(|board| Some(board.overview())), &mut damaged));
            }
        }
        Ok((teams, damaged))
    }
}

impl Board {
    fn overview(self) -> Overview {
        Overview {
            members: self.members.len(),
            working: self.members.iter().filter(|agent| agent.status.state == AgentState::Working).count(),
            tasks: self.records.task_summary.total,
            completed: self.records.task_summary.completed,
            pending_messages: self.members.iter().map(|agent| agent.inbox_count).sum(),
            attention: self.attention.len(),
            stale: self.stale.is_some(),
            name: self.team.name,
            description: self.team.description,
            leader: self.team.leader_name,
        }
    }
}
