//! What `board show` and `board overview` print.

use clawteam::board::{Board, Overview};
use clawteam::task::{Status, Task};
use clawteam::text;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::{GAP, PIPED_WIDTH, Rows, columns, cut, fit, joined, safe, status_label};

type Lines = Vec<Line<'static>>;

const SIDE_BY_SIDE_FROM: usize = 96;
const CARDS_SHOWN: usize = 6;
const TASKS_LISTED: usize = 10;
const MESSAGES_SHOWN: usize = 6;

pub fn board(board: &Board, rows: &Rows, terminal_width: Option<usize>) -> Lines {
    let (width, records) = (terminal_width.unwrap_or(PIPED_WIDTH), &board.records);
    let inner = width.saturating_sub(GAP);
    let mut lines = rows.heading(board, terminal_width.unwrap_or(100));
    let mut section = |title: Span<'static>, count: usize, body: Lines| {
        lines.extend([Line::default(), cut(title.bold() + format!(" {count}").dim(), width)]);
        lines.extend(body.into_iter().map(|line| joined([Line::default(), line], GAP)));
    };
    if !board.attention.is_empty() {
        // A command is never cut, so that it can be copied.
        let commands = board.attention.iter().map(|item| format!("  {}", rows.command(item)).dim().into());
        let body = rows.attention(&board.attention, inner).into_iter().zip(commands).flat_map(<[_; 2]>::from);
        section("Needs you".red(), board.attention.len(), body.collect());
    }
    section("Agents".into(), board.members.len(), rows.agents(&board.members, inner));
    if records.hosts.len() > 1 {
        section("Hosts".into(), records.hosts.len(), rows.hosts(&records.hosts, inner));
    }
    if records.task_summary.total == 0 {
        let advice = format!("None yet. Add one with `clawteam task create {} SUBJECT`.", board.team.name);
        section("Tasks".into(), 0, vec![cut(advice.dim().into(), inner)]);
    } else if terminal_width.is_some_and(|width| width >= SIDE_BY_SIDE_FROM) {
        section("Tasks".into(), records.task_summary.total, kanban(board, rows, inner));
    } else {
        for (status, tasks) in records.tasks.columns().into_iter().filter(|(_, tasks)| !tasks.is_empty()) {
            let mut body =
                columns(tasks.iter().take(TASKS_LISTED).map(|task| rows.task(task)).collect(), inner);
            body.extend(more(tasks, TASKS_LISTED));
            section(status_label(status), tasks.len(), body);
        }
    }
    let mut latest = rows.latest(board);
    latest.truncate(MESSAGES_SHOWN);
    latest.reverse();
    if !latest.is_empty() {
        section("Messages".into(), records.message_count, rows.messages(&latest, inner));
    }
    lines
}

fn more(tasks: &[Task], shown: usize) -> Option<Line<'static>> {
    (tasks.len() > shown).then(|| format!("… and {} more", tasks.len() - shown).dim().into())
}

fn kanban(board: &Board, rows: &Rows, width: usize) -> Lines {
    let each = (width - 3 * (GAP + 1)) / 4;
    let column = |(status, tasks): (Status, &[Task])| {
        let heading =
            [status_label(status).bold() + format!(" {}", tasks.len()).dim(), "─".repeat(each).dim().into()];
        let cards = tasks.iter().take(CARDS_SHOWN).flat_map(|task| rows.task(task));
        heading.into_iter().chain(cards).chain(more(tasks, CARDS_SHOWN)).collect::<Lines>()
    };
    let all = board.records.tasks.columns().map(column);
    let across =
        |at: usize| all.each_ref().map(|lines| fit(lines.get(at).cloned().unwrap_or_default(), each));
    (0..all.iter().map(Vec::len).max().unwrap_or_default()).map(|at| joined(across(at), GAP + 1)).collect()
}

pub fn overview(teams: &[Overview], terminal_width: Option<usize>) -> Lines {
    if teams.is_empty() {
        return vec!["No teams. Create one with `clawteam team spawn-team NAME`.".into()];
    }
    let header =
        ["TEAM", "NEEDS YOU", "WORKING", "DONE", "UNREAD", "DESCRIPTION"].map(|title| title.dim().into());
    let row = |team: &Overview| {
        [
            team.name.to_string().bold() + if team.stale { " (stale)" } else { "" }.yellow(),
            if team.attention > 0 { text::count(team.attention, "thing").red() } else { "-".dim() }.into(),
            format!("{}/{}", team.working, team.members).into(),
            format!("{}/{}", team.completed, team.tasks).into(),
            team.pending_messages.to_string().into(),
            safe(&team.description).into(),
        ]
    };
    columns(
        [header].into_iter().chain(teams.iter().map(row)).collect(),
        terminal_width.unwrap_or(PIPED_WIDTH),
    )
}
