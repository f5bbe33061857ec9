//! Styled lines that fit a width. `board show` prints them, and `board live` draws the same ones.

mod rows;
pub mod sheet;

use std::io::{self, IsTerminal};

use clawteam::task::Counts;
use clawteam::{Result, text};
use ratatui::backend::IntoCrossterm;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
pub use rows::{Rows, status_label};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::commands::App;
pub use crate::commands::output::write;

const GAP: usize = 2;
/// Where there is no terminal to fit.
const PIPED_WIDTH: usize = 200;
/// More than any terminal shows on one line.
const LONGEST_LINE: usize = 2000;

/// Standard output.
pub struct Page<'a> {
    app: &'a App,
    /// `None` unless it is a terminal.
    pub width: Option<usize>,
    pub has_colour: bool,
}

impl<'a> Page<'a> {
    pub fn of(app: &'a App) -> Self {
        let columns = || rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| size.ws_col.into());
        let width = io::stdout().is_terminal().then(columns).map(|width| if width == 0 { 80 } else { width });
        let is_unwanted = app.environment.get("NO_COLOR").is_some() || is_dumb(app);
        Self { app, width, has_colour: width.is_some() && !is_unwanted }
    }

    /// Prints `value` as JSON, or else the lines for this page's width.
    pub fn show(
        &self,
        value: &impl Serialize,
        lines: impl FnOnce(Option<usize>) -> Vec<Line<'static>>,
    ) -> Result<()> {
        if self.app.out.json || !self.has_colour {
            return self.app.out.show(value, |_| self.plain(lines));
        }
        let text: String = lines(self.width).iter().map(|line| self.paint(line) + "\n").collect();
        write(&text)
    }

    pub fn plain(&self, lines: impl FnOnce(Option<usize>) -> Vec<Line<'static>>) -> String {
        lines(self.width).iter().map(|line| line.to_string().trim_end().to_owned() + "\n").collect()
    }

    pub fn paint(&self, line: &Line) -> String {
        let paint = |span: &Span| match line.style.patch(span.style) {
            style if self.has_colour => style.into_crossterm().apply(&span.content).to_string(),
            _ => span.content.to_string(),
        };
        line.spans.iter().map(paint).collect()
    }
}

pub fn is_dumb(app: &App) -> bool {
    app.environment.get("TERM").is_some_and(|term| term == "dumb")
}

/// Anyone's text, on one line that cannot steer the terminal.
pub fn safe(words: &str) -> String {
    let line = text::one_line(words, LONGEST_LINE);
    text::harmless(&line.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
        .into_owned()
}

/// The line cut or padded to exactly `width` columns.
pub fn fit(line: Line<'static>, width: usize) -> Line<'static> {
    let mut line = cut(line, width);
    line.push_span(" ".repeat(width.saturating_sub(line.width())));
    line
}

pub fn cut(line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() <= width {
        return line;
    }
    let (mut kept, mut room) = (Line::default().style(line.style), width.saturating_sub(1));
    for span in &line.spans {
        let fitting = span
            .styled_graphemes(Style::new())
            .map(|grapheme| grapheme.symbol)
            .take_while(|symbol| room.checked_sub(symbol.width()).inspect(|left| room = *left).is_some());
        let start: String = fitting.collect();
        let is_whole = start.len() == span.content.len();
        kept.push_span(Span::styled(start + if is_whole || width == 0 { "" } else { "…" }, span.style));
        if !is_whole {
            break;
        }
    }
    kept
}

/// `left`, cut if need be, and `right` at the far end.
pub fn spread(left: Line<'static>, right: Line<'static>, width: usize) -> Line<'static> {
    match width.checked_sub(right.width() + 1).filter(|room| *room >= width / 3 && right.width() > 0) {
        Some(room) => joined([fit(left, room), right], 1),
        None => fit(left, width),
    }
}

pub fn joined(parts: impl IntoIterator<Item = Line<'static>>, gap: usize) -> Line<'static> {
    let mut line = Line::default();
    for (at, part) in parts.into_iter().enumerate() {
        line.spans.extend((at > 0).then(|| " ".repeat(gap).into()));
        line.spans.extend(
            part.spans.into_iter().map(|span| Span::styled(span.content, part.style.patch(span.style))),
        );
    }
    line
}

/// Aligned columns, without those that are empty. Where they are too wide, the widest gives way.
pub fn columns<const N: usize>(rows: Vec<[Line<'static>; N]>, width: usize) -> Vec<Line<'static>> {
    let mut widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or_default().min(width));
    let gaps = GAP * widths.iter().filter(|width| **width > 0).count().saturating_sub(1);
    for _ in width..widths.iter().sum::<usize>() + gaps {
        widths.iter_mut().max().into_iter().for_each(|widest| *widest = widest.saturating_sub(1));
    }
    let line = |row: [Line<'static>; N]| {
        let cells = row.into_iter().zip(widths).filter(|(_, width)| *width > 0);
        cut(joined(cells.map(|(cell, width)| fit(cell, width)), GAP), width)
    };
    rows.into_iter().map(line).collect()
}

/// What is completed, what is in progress, and the rest. It can be read without its colours.
pub fn bar(counts: &Counts, width: usize) -> Line<'static> {
    let cells = |tasks: usize| tasks * width / counts.total.max(1);
    let (done, begun) = (cells(counts.completed), cells(counts.completed + counts.in_progress));
    Line::from(vec![
        "█".repeat(done).green(),
        "▒".repeat(begun - done).cyan(),
        "░".repeat(width - begun).dim(),
    ])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn no_text_makes_columns_too_wide_or_steers_the_terminal(
            cells in prop::array::uniform3("([a-z 团队é\u{1b}\u{9b}\t\n\u{301}]|👩‍💻|❤️){0,30}"),
            width in 0..80_usize,
        ) {
            for line in columns(vec![cells.map(|cell| safe(&cell).into())], width) {
                prop_assert!(line.width() <= width, "{line}");
                prop_assert!(!line.to_string().contains(char::is_control));
            }
        }
    }
}
