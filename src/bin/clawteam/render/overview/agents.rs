//! The panel "Agents": each member, its state, and what it is working on.

use clawteam::agent::{AgentState, AgentStatus};
use clawteam::overview::{MemberStatus, Overview};
use clawteam::text;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::panel::{NARROW, Panel, counted};
use crate::render::lines::{Lines, columns, safe};

pub fn title(overview: &Overview) -> Line<'static> {
    counted("Agents".into(), overview.members.len())
}

/// A line for each member.
pub fn lines(overview: &Overview, width: usize) -> Lines {
    let rows = overview.members.iter().map(|agent| row(agent, width));
    columns(rows.collect(), width)
}

pub fn panel(overview: &Overview, width: usize) -> Panel {
    Panel { title: title(overview), body: lines(overview, width) }
}

fn row(agent: &MemberStatus, width: usize) -> [Line<'static>; 6] {
    let status = &agent.status;
    let is_wide = width >= NARROW;

    let host = match &status.host {
        Some(host) if is_wide => host.to_string(),
        _ => String::new(),
    };
    let task_or_role = match &status.task_subject {
        Some(subject) => safe(subject).into(),
        None => safe(&agent.agent_type).dim(),
    };
    let unread = match status.unread {
        Some(unread) if unread > 0 => format!("{unread} unread"),
        _ => String::new(),
    };
    let commits = match status.unmerged_commits {
        Some(commits) if commits > 0 && is_wide => text::count(commits, "commit"),
        _ => String::new(),
    };
    [
        status.name.to_string().bold().into(),
        state(status).into(),
        host.dim().into(),
        task_or_role.into(),
        Line::from(unread).yellow(),
        Line::from(commits).dim(),
    ]
}

fn state(status: &AgentStatus) -> Span<'static> {
    match status.state {
        AgentState::Working => "● working".green(),
        AgentState::Idle => "○ idle".cyan(),
        AgentState::NeedsInput => "▲ needs input".red().bold(),
        AgentState::Limited => "▲ limited".yellow(),
        AgentState::Failing => "▲ failing".yellow(),
        AgentState::Stalled => "▲ stalled".yellow(),
        AgentState::Exited if status.exit.is_some_and(|exit| exit.is_crash()) => "× exited".red(),
        AgentState::Exited => "× exited".dim(),
        // Unread mail is known wherever the host can be reached.
        AgentState::Unknown if status.unread.is_some() => "· not spawned".dim(),
        AgentState::Unknown => "· unknown".dim(),
    }
}
