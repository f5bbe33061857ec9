//! One thing in full, over the board.

use clawteam::task::Task;
use clawteam::{Name, text};
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::{Detail, Item, Screen, Subject};
use crate::commands::output::fields;
use crate::commands::views::terminal::safe;

impl Screen {
    pub(super) fn open(&mut self) {
        let (title, body) = match self.chosen() {
            None => return,
            Some(Item::Agent(agent)) => return self.open_output(&agent.status.name.clone()),
            Some(Item::Task(task)) => (format!("Task {}", task.id), self.describe(task)),
            Some(Item::Attention(item)) => {
                let mut requests = self.board.records.requests.iter().map(|request| &request.message);
                let plan = requests
                    .find(|request| request.request_id == item.request_id)
                    .and_then(|it| it.detail("plan"));
                (
                    item.title.clone(),
                    format!("{}\n\n{}", plan.unwrap_or(&item.detail), self.rows.command(item)),
                )
            }
            Some(Item::Message(entry)) => {
                let title = format!(
                    "{} → {}, {}",
                    entry.from_label,
                    entry.to_label,
                    self.rows.time(&entry.message.timestamp)
                );
                (title, entry.message.detail("plan").unwrap_or(entry.gist()).to_owned())
            }
        };
        let (title, lines) = (safe(&title), lines(body.trim_start_matches('\n')));
        self.detail = Some(Detail { title, lines, scrolled: 0, following: None, about: self.subject() });
    }

    pub(super) fn open_output(&mut self, agent: &Name) {
        match self.team.agent_output(agent, super::OUTPUT_BYTES) {
            Err(error) => self.tell(Err(error)),
            Ok(output) => {
                self.detail = Some(Detail {
                    title: format!("Output of {agent}"),
                    lines: lines(&output),
                    scrolled: 0,
                    following: Some((agent.clone(), self.follow_output(agent))),
                    about: Subject { agent: Some(agent.clone()), request: None },
                });
            }
        }
    }

    fn describe(&self, task: &Task) -> String {
        let named = |ids: &[clawteam::TaskId]| {
            let subject = |id: &clawteam::TaskId| {
                self.board.records.tasks.get(id).map(|other| &*other.subject).unwrap_or("?")
            };
            ids.iter().take(50).map(|id| format!("\n  {id}  {}", safe(subject(id)))).collect()
        };
        let facts = fields([
            ("Status", task.status.as_str().replace('_', " ")),
            ("Priority", task.priority.to_string()),
            ("Owner", task.owner_name().to_owned()),
            ("Held by", task.holder_name().to_owned()),
            ("Created", self.rows.time(&task.created_at)),
            ("Started", self.rows.time(&task.started_at)),
            ("Waits for", named(&task.blocked_by)),
            ("Blocks", named(&task.blocks)),
        ]);
        let parts = [task.subject.as_str(), &task.description, &facts];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

impl Detail {
    pub(super) fn print(&mut self, agent: &Name, output: &str) {
        if self.following.as_ref().is_some_and(|(followed, _)| followed == agent) {
            self.lines = lines(output);
        }
    }

    /// The lines in view, broken to `width`.
    pub(super) fn window(&mut self, width: usize, height: usize) -> Vec<String> {
        let all: Vec<_> = self.lines.iter().flat_map(|line| wrap(line, width)).collect();
        let hidden = all.len().saturating_sub(height);
        self.scrolled = self.scrolled.min(hidden);
        let first = if self.following.is_some() { hidden - self.scrolled } else { self.scrolled };
        all.into_iter().skip(first).take(height).collect()
    }
}

impl Drop for Detail {
    fn drop(&mut self) {
        self.following.iter().for_each(|(_, waker)| waker.cancel());
    }
}

fn lines(body: &str) -> Vec<String> {
    text::harmless(body).lines().map(|line| line.replace('\t', "    ")).collect()
}

/// Breaks after a space where there is one.
fn wrap(line: &str, width: usize) -> Vec<String> {
    let (mut lines, mut last, mut used) = (Vec::new(), String::new(), 0);
    for symbol in Span::raw(line).styled_graphemes(Style::new()).map(|grapheme| grapheme.symbol) {
        if used + symbol.width() > width && !last.is_empty() {
            let rest = last.split_off(last.rfind(' ').map_or(last.len(), |space| space + 1));
            lines.push(std::mem::replace(&mut last, rest));
            used = last.width();
        }
        last += symbol;
        used += symbol.width();
    }
    lines.push(last);
    lines
}
