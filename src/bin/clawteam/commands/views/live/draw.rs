//! Where everything goes on the screen.

use std::ops::Range;

use clawteam::text;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Clear, Padding};

use super::{Pane, Screen};
use crate::commands::views::terminal::{columns, cut, fit, joined, status_label};

const FOUR_COLUMNS_FROM: u16 = 80;
const HOSTS_BESIDE_FROM: u16 = 100;
const HOSTS_WIDTH: u16 = 44;
/// The border and padding on both sides of a pane.
const FRAME_WIDTH: u16 = 4;

type Lines = Vec<Line<'static>>;

fn frame_of(title: Line<'static>, has_focus: bool) -> Block<'static> {
    let (kind, style) = match has_focus {
        true => (BorderType::Thick, Style::new().cyan()),
        false => (BorderType::Rounded, Style::new().dark_gray()),
    };
    let title = joined([Line::default(), title, Line::default()], 1).fg(Color::Reset);
    Block::bordered().border_type(kind).border_style(style).padding(Padding::horizontal(1)).title(title)
}

fn titled(name: Span<'static>, count: usize) -> Line<'static> {
    name.bold() + format!(" {count}").dim()
}

/// The height of a pane of so many lines, within `most`.
fn height(lines: usize, most: u16) -> u16 {
    if lines == 0 { 0 } else { lines.saturating_add(2).min(most.max(3).into()) as u16 }
}

impl Screen {
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let (area, board) = (frame.area(), &self.board);
        let heading = self.rows.heading(board, area.width.saturating_sub(2).into());
        let hosts = Some(board.records.hosts.len()).filter(|hosts| *hosts > 1).unwrap_or_default();
        let (beside, below) = if area.width >= HOSTS_BESIDE_FROM { (hosts, 0) } else { (0, hosts) };
        let [top, body, bottom] =
            Layout::vertical([Length(heading.len() as u16), Fill(1), Length(1)]).areas(area);
        let [attention, members, hosts_below, tasks, messages] = Layout::vertical([
            Length(height(board.attention.len(), body.height / 4)),
            Length(height(board.members.len().max(beside), body.height / 3)),
            Length(if body.height >= 30 { height(below, body.height / 6) } else { 0 }),
            Fill(3),
            Fill(2),
        ])
        .areas(body);
        let [agents, hosts_beside] =
            Layout::horizontal([Fill(1), Length(if beside > 0 { HOSTS_WIDTH } else { 0 })]).areas(members);
        frame.render_widget(Text::from(heading), top.inner(ratatui::layout::Margin::new(1, 0)));

        let title = titled("Needs you".red(), board.attention.len());
        self.pane(frame, attention, Pane::Attention, title, 1, |shown, width| {
            self.rows.attention(&board.attention, width)[shown].to_vec()
        });
        self.pane(
            frame,
            agents,
            Pane::Agents,
            titled("Agents".into(), board.members.len()),
            1,
            |shown, width| self.rows.agents(&board.members, width)[shown].to_vec(),
        );
        let (place, block) = (
            if beside > 0 { hosts_beside } else { hosts_below },
            frame_of(titled("Hosts".into(), hosts), false),
        );
        frame.render_widget(
            Text::from(self.rows.hosts(&board.records.hosts, block.inner(place).width.into())),
            block.inner(place),
        );
        frame.render_widget(block, place);
        self.draw_tasks(frame, tasks);
        let title = titled("Messages".into(), board.records.message_count);
        self.pane(frame, messages, Pane::Messages, title, 1, |shown, width| {
            self.rows.messages(&self.rows.latest(board)[shown], width)
        });
        self.draw_bottom(frame, bottom);
        if let Some(detail) = &mut self.detail {
            let block = frame_of(detail.title.clone().bold().into(), true);
            let inner = block.inner(body);
            frame.render_widget(Clear, body);
            frame.render_widget(block, body);
            frame.render_widget(
                Text::from_iter(detail.window(inner.width.into(), inner.height.into())),
                inner,
            );
        }
    }

    /// On a narrow screen, only the column with the focus, or else what is in progress.
    fn draw_tasks(&self, frame: &mut Frame, area: Rect) {
        let alone = if let Pane::Tasks(column) = self.focus { column } else { 2 };
        let width =
            |column| if area.width >= FOUR_COLUMNS_FROM || column == alone { Fill(1) } else { Length(0) };
        let places: [Rect; 4] = Layout::horizontal([0, 1, 2, 3].map(width)).areas(area);
        for (column, (status, tasks)) in self.board.records.tasks.columns().into_iter().enumerate() {
            let (place, mut title) = (places[column], titled(status_label(status), tasks.len()));
            title.extend(
                (area.width < FOUR_COLUMNS_FROM).then(|| format!("  column {} of 4", column + 1).dim()),
            );
            let has_cards = area.width >= FOUR_COLUMNS_FROM && place.height >= 8;
            self.pane(
                frame,
                place,
                Pane::Tasks(column),
                title,
                if has_cards { 2 } else { 1 },
                |shown, width| {
                    let cards = tasks[shown].iter().map(|task| self.rows.task(task));
                    match (has_cards, area.width >= FOUR_COLUMNS_FROM) {
                        (true, _) => cards.flatten().collect(),
                        (false, true) => cards.map(|[subject, _]| subject).collect(),
                        (false, false) => columns(cards.collect(), width),
                    }
                },
            );
        }
    }

    /// A list whose items are `tall` lines each. Only those in view are asked for.
    fn pane(
        &self,
        frame: &mut Frame,
        area: Rect,
        pane: Pane,
        title: Line<'static>,
        tall: usize,
        lines: impl FnOnce(Range<usize>, usize) -> Lines,
    ) {
        let (count, selected, has_focus) = (self.items(pane).len(), self.line_of(pane), self.focus == pane);
        let width = usize::from(area.width.saturating_sub(FRAME_WIDTH));
        let room = (usize::from(area.height.saturating_sub(2)) / tall).max(1);
        let first = selected.saturating_sub(room / 2).min(count.saturating_sub(room));
        let shown = first..count.min(first + room);
        let mut block = frame_of(title, has_focus);
        if shown.end < count {
            block = block.title_bottom(Line::from(format!(" {} more ", count - shown.end)).right_aligned());
        }
        let mut lines = lines(shown, width);
        for (at, line) in lines.iter_mut().enumerate() {
            *line = fit(std::mem::take(line), width);
            if has_focus && first + at / tall == selected {
                *line = line.to_string().reversed().into();
            }
        }
        if count == 0 {
            lines.push(
                if pane == Pane::Messages { "No mail yet. Press m to write some." } else { "None" }
                    .dim()
                    .into(),
            );
        }
        frame.render_widget(Text::from(lines), block.inner(area));
        frame.render_widget(block, area);
    }

    fn draw_bottom(&self, frame: &mut Frame, area: Rect) {
        let width = usize::from(area.width);
        let Some(prompt) = &self.prompt else {
            let line = self.notice.clone().unwrap_or_else(|| self.key_hints(width));
            return frame.render_widget(cut(joined([Line::default(), line], 1), width), area);
        };
        let label = cut(format!(" {}: ", prompt.label).cyan().bold().into(), width * 2 / 3);
        let [left, right] = Layout::horizontal([Length(label.width() as u16), Fill(1)]).areas(area);
        let typed = Line::from(text::harmless(&prompt.typed).replace('\n', "↵").replace('\t', " ") + " ");
        let end = typed.width().min(right.width.into()) as u16;
        frame.render_widget(label, left);
        // Aligned right, a line that is too long loses its start.
        frame.render_widget(typed.right_aligned(), Rect { width: end, ..right });
        frame.set_cursor_position((right.x + end.saturating_sub(1), right.y));
    }

    /// The keys that do something here, as many as there is room for.
    fn key_hints(&self, width: usize) -> Line<'static> {
        let subject = self.subject();
        let mut keys = match self.detail {
            Some(_) => vec![("esc", "back"), ("↑↓", "scroll")],
            None => vec![("q", "quit"), ("tab", "pane"), ("enter", "open")],
        };
        keys.extend(subject.request.iter().flat_map(|_| [("y", "approve"), ("n", "reject")]));
        keys.push(("m", "message"));
        keys.extend(subject.agent.iter().flat_map(|_| [("f", "follow"), ("a", "attach")]));
        keys.push(("b", "broadcast"));
        let mut room = width;
        let hints = keys.into_iter().map(|(key, action)| key.bold() + format!(" {action}").dim());
        joined(
            hints
                .take_while(|hint| room.checked_sub(hint.width() + 2).inspect(|left| room = *left).is_some()),
            2,
        )
    }
}
