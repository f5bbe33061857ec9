//! The panel "Agents": each member, its state, and what it is working on.

use clawteam::agent::{AgentState, AgentStatus};
use clawteam::overview::{MemberStatus, Overview};
use clawteam::text;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::panel::{NARROW, Panel, counted};
use crate::render::agents;
use crate::render::clock::Clock;
use crate::render::lines::{Lines, columns, safe};

pub fn title(overview: &Overview) -> Line<'static> {
    counted("Agents".into(), overview.members.len())
}

/// A line for each member.
pub fn lines(overview: &Overview, clock: &Clock, width: usize) -> Lines {
    let rows = overview.members.iter().map(|agent| row(agent, clock, width));
    columns(rows.collect(), width)
}

pub fn panel(overview: &Overview, clock: &Clock, width: usize) -> Panel {
    Panel { title: title(overview), body: lines(overview, clock, width) }
}

fn row(agent: &MemberStatus, clock: &Clock, width: usize) -> [Line<'static>; 6] {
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
        state(status, clock).into(),
        host.dim().into(),
        task_or_role.into(),
        Line::from(unread).yellow(),
        Line::from(commits).dim(),
    ]
}

fn state(status: &AgentStatus, clock: &Clock) -> Span<'static> {
    let marked = |mark: char| format!("{mark} {}", agents::state(status, clock));
    match status.state {
        AgentState::Working => marked('●').green(),
        AgentState::Idle => marked('○').cyan(),
        AgentState::NeedsInput => marked('▲').red().bold(),
        AgentState::Limited | AgentState::Failing | AgentState::Stalled => marked('▲').yellow(),
        AgentState::Exited if status.exit.is_some_and(|exit| exit.is_crash()) => marked('×').red(),
        AgentState::Exited => marked('×').dim(),
        AgentState::Unknown => marked('·').dim(),
    }
}
