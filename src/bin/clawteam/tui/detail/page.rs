//! Text that is broken to the width of the screen and scrolled, and that knows whether all of it has been on view.

use std::mem;

use clawteam::text;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::render::lines::{Lines, fit};

/// With less room than this for its text, a page does not count as seen.
const LEAST_READABLE_WIDTH: usize = 8;

/// One line of anyone's text. It cannot steer the terminal.
#[derive(Clone)]
pub struct Row {
    /// Our own words before it. They are not repeated where it is broken, so a break cannot pass for a new line.
    margin: String,
    text: String,
    style: Style,
}

impl Row {
    pub fn new(line: &str, style: Style) -> Self {
        let text = text::harmless(line).replace('\t', "    ").replace('\n', "\\n");
        Self { margin: String::new(), text, style }
    }

    pub fn blank() -> Self {
        Self::new("", Style::new())
    }

    pub fn heading(line: &str) -> Self {
        Self::new(line, Style::new().bold())
    }

    /// A row for each line.
    pub fn all_of(text: &str) -> Vec<Self> {
        text.lines().map(|line| Self::new(line, Style::new())).collect()
    }

    pub fn after(self, margin: String) -> Self {
        Self { margin, ..self }
    }
}

/// A row, or a part of one, that fits the width.
struct Piece {
    row: usize,
    line: Line<'static>,
}

#[derive(Default)]
pub struct Page {
    rows: Vec<Row>,
    /// The rows as they were last broken, for `width`.
    pieces: Vec<Piece>,
    width: usize,
    height: usize,
    /// How far it is scrolled from its start, or if it `keeps_to_end` from its end.
    scrolled: usize,
    keeps_to_end: bool,
    /// The piece that is marked, on a page whose rows can be chosen.
    cursor: Option<usize>,
    /// How many pieces have been on view, from the first on and with none skipped.
    seen: usize,
    is_seen_whole: bool,
}

impl Page {
    pub fn new(rows: Vec<Row>) -> Self {
        Self { rows, ..Self::default() }
    }

    pub fn keeping_to_end(rows: Vec<Row>) -> Self {
        Self { keeps_to_end: true, ..Self::new(rows) }
    }

    pub fn with_cursor(rows: Vec<Row>) -> Self {
        Self { cursor: Some(0), ..Self::new(rows) }
    }

    /// Takes newer rows, and keeps its place.
    pub fn replace_with(&mut self, rows: Vec<Row>) {
        self.rows = rows;
        self.is_seen_whole = false;
        self.break_to(self.width);
    }

    pub fn into_rows(self) -> Vec<Row> {
        self.rows
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn is_seen_whole(&self) -> bool {
        self.is_seen_whole
    }

    /// The index of the marked row.
    pub fn chosen_row(&self) -> Option<usize> {
        Some(self.pieces.get(self.cursor?)?.row)
    }

    pub fn scroll_down(&mut self, lines: isize) {
        if let Some(cursor) = &mut self.cursor {
            *cursor = cursor.saturating_add_signed(lines).min(self.pieces.len().saturating_sub(1));
            return;
        }
        let change = if self.keeps_to_end { -lines } else { lines };
        self.scrolled = self.scrolled.saturating_add_signed(change);
    }

    /// How many lines are below those that were last on view.
    pub fn lines_below(&self) -> usize {
        let hidden = self.pieces.len().saturating_sub(self.height);
        if self.keeps_to_end { self.scrolled } else { hidden.saturating_sub(self.scrolled) }
    }

    /// The lines on view, which from here on count as seen. Only here is it known how far they can be scrolled.
    pub fn show(&mut self, width: usize, height: usize) -> Lines {
        if width != self.width {
            self.break_to(width);
        }
        self.height = height;

        if let Some(cursor) = self.cursor {
            self.scrolled = self.scrolled.max((cursor + 1).saturating_sub(height)).min(cursor);
        }
        let hidden = self.pieces.len().saturating_sub(height);
        self.scrolled = self.scrolled.min(hidden);
        let first = if self.keeps_to_end { hidden - self.scrolled } else { self.scrolled };
        let end = self.pieces.len().min(first + height);
        self.note_seen(first, end);

        let mut lines = Lines::new();
        for index in first..end {
            let line = self.pieces[index].line.clone();
            lines.push(if self.cursor == Some(index) { fit(line, width).reversed() } else { line });
        }
        lines
    }

    fn note_seen(&mut self, first: usize, end: usize) {
        if self.is_seen_whole {
            return;
        }
        let widest_margin = self.rows.iter().map(|row| row.margin.width()).max().unwrap_or_default();
        if first <= self.seen && self.width >= widest_margin + LEAST_READABLE_WIDTH {
            self.seen = self.seen.max(end);
            self.is_seen_whole = self.seen == self.pieces.len();
        }
    }

    fn break_to(&mut self, width: usize) {
        let chosen_row = self.chosen_row();

        self.pieces.clear();
        // It has yet to be shown.
        if width == 0 {
            self.width = 0;
            return;
        }
        for (index, row) in self.rows.iter().enumerate() {
            let margin_width = row.margin.width();
            let mut margin = row.margin.clone();
            for part in wrap(&row.text, width.saturating_sub(margin_width)) {
                let before = mem::replace(&mut margin, " ".repeat(margin_width));
                let line = before.dim() + Span::styled(part, row.style);
                self.pieces.push(Piece { row: index, line });
            }
        }
        self.width = width;
        // It counted pieces of another width.
        self.seen = 0;

        if let Some(row) = chosen_row {
            let last = self.pieces.len().saturating_sub(1);
            self.cursor = Some(self.pieces.iter().position(|piece| piece.row == row).unwrap_or(last));
        }
    }
}

/// Breaks after a space where there is one.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut used = 0;
    for grapheme in Span::raw(text).styled_graphemes(Style::new()) {
        let symbol = grapheme.symbol;
        // The word that is carried over may itself leave no room.
        while used + symbol.width() > width && !line.is_empty() {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_seen_whole_only_once_no_line_has_been_skipped() {
        let mut page = Page::new(Row::all_of(&"line\n".repeat(30)));
        page.show(40, 10);
        page.scroll_down(isize::MAX);
        page.show(40, 10);
        assert!(!page.is_seen_whole());

        page.scroll_down(-10);
        page.show(40, 10);
        page.scroll_down(10);
        page.show(40, 10);
        assert!(page.is_seen_whole());
    }

    #[test]
    fn a_page_with_no_room_is_not_seen() {
        let mut page = Page::new(Row::all_of("团"));
        page.show(1, 10);
        page.show(40, 0);
        assert!(!page.is_seen_whole());
    }

    #[test]
    fn breaking_loses_nothing_and_leaves_nothing_too_wide() {
        assert_eq!(wrap(" abc团", 4), [" ", "abc", "团"]);
    }
}
