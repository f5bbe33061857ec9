//! Each thing on a board, as a line.

use clawteam::agent::{AgentState, AgentStatus};
use clawteam::board::{Agent, Attention, Board, Concern, Entry};
use clawteam::cost::dollars;
use clawteam::message::Kind;
use clawteam::remote::HostStatus;
use clawteam::task::{Priority, Status, Task};
use clawteam::{Result, Team, text};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

use super::{bar, columns, cut, joined, safe, spread};

/// Below this width, the lesser facts are left out.
const NARROW: usize = 60;

type Lines = Vec<Line<'static>>;

pub struct Rows {
    zone: TimeZone,
}

pub fn status_label(status: Status) -> Span<'static> {
    match status {
        Status::Blocked => "Blocked".yellow(),
        Status::Pending => "Pending".into(),
        Status::InProgress => "In progress".cyan(),
        Status::Completed => "Completed".green(),
    }
}

fn state_label(status: &AgentStatus) -> Span<'static> {
    match status.state {
        AgentState::Working => "● working".green(),
        AgentState::Idle => "○ idle".cyan(),
        AgentState::NeedsInput => "▲ needs input".red().bold(),
        AgentState::Stalled => "▲ stalled".yellow(),
        AgentState::Exited if status.exit.is_some_and(|exit| exit.is_crash()) => "× exited".red(),
        AgentState::Exited => "× exited".dim(),
        // Unread mail is known wherever the host can be reached.
        AgentState::Unknown if status.unread.is_some() => "· not spawned".dim(),
        AgentState::Unknown => "· unknown".dim(),
    }
}

fn some(number: Option<usize>, words: impl FnOnce(usize) -> String) -> Line<'static> {
    number.filter(|number| *number > 0).map(words).unwrap_or_default().into()
}

impl Rows {
    pub fn of(team: &Team) -> Result<Self> {
        Ok(Self { zone: team.clawteam().settings().time_zone()? })
    }

    /// A stored time, with its day unless that is today.
    pub fn time(&self, stored: &str) -> String {
        let [Some(then), Some(now)] = [stored.parse().ok(), Some(Timestamp::now())]
            .map(|moment| moment.map(|moment: Timestamp| moment.to_zoned_datetime(self.zone.clone())))
        else {
            return String::new();
        };
        then.strftime(if then.date() == now.date() { "%H:%M" } else { "%b %-d %H:%M" }).to_string()
    }

    /// The team and its progress, and a warning if the board is stale.
    pub fn heading(&self, board: &Board, width: usize) -> Lines {
        let (team, counts, spent) =
            (&board.team, &board.records.task_summary, board.records.cost.total_cost_cents);
        let name = joined([team.name.to_string().bold().into(), safe(&team.description).dim().into()], 2);
        let mut figures = Vec::new();
        if counts.total > 0 {
            figures.extend((width >= 80).then(|| bar(counts, 20)));
            figures.push(format!("{}/{} done", counts.completed, counts.total).into());
        }
        let budget = if team.budget_cents > 0.0 {
            format!(" of {}", dollars(team.budget_cents))
        } else {
            String::new()
        };
        figures.extend((spent > 0.0 && width >= NARROW).then(|| (dollars(spent) + &budget).dim().into()));
        let mut lines = vec![spread(name, joined(figures, 2), width)];
        if let Some(stale) = &board.stale {
            let age =
                stale.as_of.as_ref().map_or("never seen".into(), |time| format!("as of {}", self.time(time)));
            let warning = " STALE ".yellow().reversed() + format!(" {age}: {}", safe(&stale.reason)).yellow();
            lines.push(cut(warning, width));
        }
        lines
    }

    pub fn attention(&self, items: &[Attention], width: usize) -> Lines {
        let row = |item: &Attention| {
            let colour = match item.kind {
                Concern::NeedsInput | Concern::Crashed | Concern::HostAway | Concern::Damage => Color::Red,
                Concern::Plan | Concern::Join => Color::Magenta,
                _ => Color::Yellow,
            };
            [
                "▲ ".fg(colour) + safe(&item.title).fg(colour).bold(),
                if width < NARROW { Line::default() } else { safe(&item.gist).into() },
            ]
        };
        columns(items.iter().map(row).collect(), width)
    }

    pub fn command(&self, item: &Attention) -> String {
        let place = item.host.as_ref().map(|host| format!("  # on {host}")).unwrap_or_default();
        safe(&item.command) + &place
    }

    pub fn agents(&self, agents: &[Agent], width: usize) -> Lines {
        let row = |Agent { status, agent_type, .. }: &Agent| {
            [
                status.name.to_string().bold().into(),
                state_label(status).into(),
                status
                    .host
                    .as_deref()
                    .filter(|_| width >= NARROW)
                    .unwrap_or_default()
                    .to_owned()
                    .dim()
                    .into(),
                status
                    .task_subject
                    .as_ref()
                    .map_or_else(|| safe(agent_type).dim(), |task| safe(task).into())
                    .into(),
                some(status.unread, |unread| format!("{unread} unread")).yellow(),
                some(status.unmerged_commits.filter(|_| width >= NARROW), |commits| {
                    text::count(commits, "commit")
                })
                .dim(),
            ]
        };
        columns(agents.iter().map(row).collect(), width)
    }

    pub fn hosts(&self, hosts: &[HostStatus], width: usize) -> Lines {
        let row = |host: &HostStatus| {
            let roles = [host.home.then_some("home"), host.local.then_some("this host")];
            let trip = host.round_trip_ms.filter(|_| host.online).map(|time| format!("{time:.1} ms"));
            let facts: Vec<_> = roles.into_iter().flatten().map(str::to_owned).chain(trip).collect();
            let queued = some(Some(host.queued), |queued| format!("{queued} queued")).yellow();
            [
                host.name.to_string().bold().into(),
                if host.online { "● online".green() } else { "× away".red() }.into(),
                joined(
                    [queued, facts.join(", ").dim().into()].into_iter().filter(|part| part.width() > 0),
                    2,
                ),
            ]
        };
        columns(hosts.iter().map(row).collect(), width)
    }

    /// A task's subject, and the line of facts that goes under it or beside it.
    pub fn task(&self, task: &Task) -> [Line<'static>; 2] {
        let is_done = task.status == Status::Completed;
        let agent = task.worker();
        let mut facts = vec![safe(&task.id).dim()];
        facts.extend(agent.map(|agent| safe(agent.as_str()).cyan()));
        facts.extend(match task.priority {
            Priority::Urgent if !is_done => Some("urgent".red()),
            Priority::High if !is_done => Some("high".yellow()),
            _ => None,
        });
        let waits = || format!("after {}", safe(&text::brief_list(&task.blocked_by, " "))).dim();
        facts.extend((!task.blocked_by.is_empty()).then(waits));
        [safe(&task.subject).into(), joined(facts.into_iter().map(Line::from), 1)]
    }

    pub fn messages(&self, entries: &[&Entry], width: usize) -> Lines {
        let row = |entry: &&Entry| {
            let (kind, to) = (entry.message.kind, if entry.is_broadcast { "all" } else { &entry.to_label });
            let is_plain = matches!(kind, Kind::Message | Kind::Broadcast);
            let tag =
                if is_plain { String::new() } else { format!("[{}] ", kind.as_str().replace('_', " ")) };
            [
                self.time(&entry.message.timestamp).dim().into(),
                safe(&entry.from_label).bold() + format!(" → {}", safe(to)).dim(),
                tag.magenta() + safe(entry.gist()).into(),
            ]
        };
        columns(entries.iter().map(row).collect(), width)
    }

    /// The board's mail, newest first, with one copy of each broadcast.
    pub fn latest<'a>(&self, board: &'a Board) -> Vec<&'a Entry> {
        let mut latest: Vec<_> = board.records.messages.iter().rev().collect();
        latest.dedup_by(|one, other| {
            let is_alike =
                (&one.message.from, &one.message.content) == (&other.message.from, &other.message.content);
            one.is_broadcast && other.is_broadcast && is_alike && one.to_key != other.to_key
        });
        latest
    }
}
