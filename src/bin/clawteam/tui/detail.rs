//! One thing in full, over the panels: a task, a message, a request, or an agent's output.

use std::mem;

use clawteam::overview::{Attention, HistoryEntry, Overview};
use clawteam::task::Task;
use clawteam::transport::Waker;
use clawteam::{Name, TaskId, text};
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::panes::Target;
use crate::render::clock::Clock;
use crate::render::lines::safe;
use crate::render::overview::attention;
use crate::render::plain::{fields, or_empty, spaced};

const MOST_LINKED_TASKS: usize = 50;

pub struct Detail {
    pub title: String,
    /// What the keys act on while it is open, whatever the selection does behind it.
    pub target: Target,
    lines: Vec<String>,
    /// How far it is scrolled from its start, or for an agent's output from its end.
    scrolled: usize,
    following: Option<Following>,
}

/// The following of an agent's output, which ends when this is dropped.
struct Following {
    agent: Name,
    follower: Waker,
}

impl Drop for Following {
    fn drop(&mut self) {
        self.follower.cancel();
    }
}

impl Detail {
    fn of_text(title: &str, body: &str, target: Target) -> Self {
        let lines = harmless_lines(body.trim_start_matches('\n'));
        Self { title: safe(title), target, lines, scrolled: 0, following: None }
    }

    pub fn of_attention(item: &Attention, overview: &Overview, target: Target) -> Self {
        let mut requests = overview.records.requests.iter().map(|entry| &entry.message);
        let request = requests.find(|request| request.request_id == item.request_id);
        let plan = request.and_then(|request| request.detail("plan"));

        let body = format!("{}\n\n{}", plan.unwrap_or(&item.detail), attention::command(item));
        Self::of_text(&item.title, &body, target)
    }

    pub fn of_task(task: &Task, overview: &Overview, clock: &Clock, target: Target) -> Self {
        let facts = fields([
            ("Status", spaced(task.status)),
            ("Priority", task.priority.to_string()),
            ("Owner", or_empty(task.owner.as_ref())),
            ("Held by", or_empty(task.holder.as_ref())),
            ("Created", clock.brief(&task.created_at)),
            ("Started", clock.brief(&task.started_at)),
            ("Waits for", linked_tasks(&task.blocked_by, overview)),
            ("Blocks", linked_tasks(&task.blocks, overview)),
        ]);
        let mut paragraphs = vec![task.subject.as_str(), &task.description, &facts];
        paragraphs.retain(|paragraph| !paragraph.is_empty());

        Self::of_text(&format!("Task {}", task.id), &paragraphs.join("\n\n"), target)
    }

    pub fn of_message(entry: &HistoryEntry, clock: &Clock, target: Target) -> Self {
        let time = clock.brief(&entry.message.timestamp);
        let title = format!("{} → {}, {time}", entry.from_label, entry.to_label);
        let body = entry.message.detail("plan").unwrap_or(entry.gist());
        Self::of_text(&title, body, target)
    }

    /// `follower` is cancelled when this is closed.
    pub fn of_output(agent: Name, output: &str, follower: Waker) -> Self {
        Self {
            title: format!("Output of {agent}"),
            target: Target { agent: Some(agent.clone()), request: None },
            lines: harmless_lines(output),
            scrolled: 0,
            following: Some(Following { agent, follower }),
        }
    }

    pub fn update_output(&mut self, agent: &Name, output: &str) {
        // The follower of an earlier detail may still have sent some.
        if self.following.as_ref().is_some_and(|following| following.agent == *agent) {
            self.lines = harmless_lines(output);
        }
    }

    pub fn scroll_down(&mut self, lines: isize) {
        let change = if self.following.is_some() { -lines } else { lines };
        self.scrolled = self.scrolled.saturating_add_signed(change);
    }

    /// The lines in view, broken to `width`. Only here is it known how far they can be scrolled.
    pub fn visible_lines(&mut self, width: usize, height: usize) -> Vec<String> {
        let all: Vec<_> = self.lines.iter().flat_map(|line| wrap(line, width)).collect();
        let hidden = all.len().saturating_sub(height);
        self.scrolled = self.scrolled.min(hidden);

        let first = if self.following.is_some() { hidden - self.scrolled } else { self.scrolled };
        all.into_iter().skip(first).take(height).collect()
    }
}

/// The id and subject of each, on a line of its own.
fn linked_tasks(ids: &[TaskId], overview: &Overview) -> String {
    let mut text = String::new();
    for id in ids.iter().take(MOST_LINKED_TASKS) {
        let subject = overview.records.tasks.get(id).map_or("?", |task| &task.subject);
        text += &format!("\n  {id}  {}", safe(subject));
    }
    text
}

fn harmless_lines(body: &str) -> Vec<String> {
    text::harmless(body).lines().map(|line| line.replace('\t', "    ")).collect()
}

/// Breaks after a space where there is one.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut used = 0;
    for grapheme in Span::raw(text).styled_graphemes(Style::new()) {
        let symbol = grapheme.symbol;
        if used + symbol.width() > width && !line.is_empty() {
            let break_at = line.rfind(' ').map_or(line.len(), |space| space + 1);
            let unfinished_word = line.split_off(break_at);
            lines.push(mem::replace(&mut line, unfinished_word));
            used = line.width();
        }
        line += symbol;
        used += symbol.width();
    }
    lines.push(line);
    lines
}
