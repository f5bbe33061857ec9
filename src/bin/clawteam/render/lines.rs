//! The building blocks of styled text: lines that are cut, padded and joined to fit a width.
//!
//! They are ratatui's lines, so that `board show` can print the same ones that `board live` draws.
//! A width is in a terminal's columns, of which one character may take two.

use clawteam::text;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

pub type Lines = Vec<Line<'static>>;

/// The space between two columns.
pub const GAP: usize = 2;
/// The width to fill where there is no terminal to fit.
pub const PIPED_WIDTH: usize = 200;
/// More than any terminal shows on one line.
const LONGEST_LINE: usize = 2000;

/// Anyone's text, on one line that cannot steer the terminal.
pub fn safe(text: &str) -> String {
    let line = text::one_line(text, LONGEST_LINE);
    let words: Vec<_> = line.split(' ').filter(|word| !word.is_empty()).collect();
    text::harmless(&words.join(" ")).into_owned()
}

/// The line cut or padded to exactly `width` columns.
pub fn fit(line: Line<'static>, width: usize) -> Line<'static> {
    let mut line = cut(line, width);
    let padding = width.saturating_sub(line.width());
    line.push_span(" ".repeat(padding));
    line
}

/// The line, or as much of it as fits before an ellipsis.
pub fn cut(line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() <= width {
        return line;
    }

    let ellipsis = if width == 0 { "" } else { "…" };
    let mut room = width - ellipsis.width();
    let mut kept = Line::default().style(line.style);
    for span in &line.spans {
        let mut start = String::new();
        for grapheme in span.styled_graphemes(Style::new()) {
            let Some(left) = room.checked_sub(grapheme.symbol.width()) else { break };
            room = left;
            start += grapheme.symbol;
        }

        if start.len() < span.content.len() {
            kept.push_span(Span::styled(start + ellipsis, span.style));
            break;
        }
        kept.push_span(span.clone());
    }
    kept
}

/// `left`, cut if need be, and `right` at the far end unless it would crowd `left` out.
pub fn spread(left: Line<'static>, right: Line<'static>, width: usize) -> Line<'static> {
    match width.checked_sub(right.width() + 1) {
        Some(room) if right.width() > 0 && room >= width / 3 => joined([fit(left, room), right], 1),
        _ => fit(left, width),
    }
}

/// The parts on one line, with `gap` spaces between.
pub fn joined(parts: impl IntoIterator<Item = Line<'static>>, gap: usize) -> Line<'static> {
    let mut line = Line::default();
    for (index, part) in parts.into_iter().enumerate() {
        if index > 0 {
            line.push_span(" ".repeat(gap));
        }
        // A part's own style would be lost with the part, so each of its spans takes it.
        for span in part.spans {
            line.push_span(Span::styled(span.content, part.style.patch(span.style)));
        }
    }
    line
}

pub fn indented(line: Line<'static>, spaces: usize) -> Line<'static> {
    joined([Line::default(), line], spaces)
}

/// Aligned columns, without those that are empty.
pub fn columns<const N: usize>(rows: Vec<[Line<'static>; N]>, width: usize) -> Lines {
    let column_widths = column_widths(&rows, width);

    let mut lines = Lines::new();
    for row in rows {
        let mut cells = Vec::new();
        for (cell, column_width) in row.into_iter().zip(column_widths) {
            if column_width > 0 {
                cells.push(fit(cell, column_width));
            }
        }
        lines.push(cut(joined(cells, GAP), width));
    }
    lines
}

/// Each column is as wide as its widest cell. While that is too much, the widest column gives way.
fn column_widths<const N: usize>(rows: &[[Line<'static>; N]], width: usize) -> [usize; N] {
    let mut widths = [0; N];
    for row in rows {
        for (column_width, cell) in widths.iter_mut().zip(row) {
            *column_width = cell.width().clamp(*column_width, width);
        }
    }

    let columns_shown = widths.iter().filter(|width| **width > 0).count();
    let needed = widths.iter().sum::<usize>() + GAP * columns_shown.saturating_sub(1);
    for _ in 0..needed.saturating_sub(width) {
        if let Some(widest) = widths.iter_mut().max() {
            *widest = widest.saturating_sub(1);
        }
    }
    widths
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
