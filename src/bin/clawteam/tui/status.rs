//! The bottom of the screen: how the last action ended, and below that the keys that do something.

use clawteam::Error;
use ratatui::style::{Color, Stylize};

use super::detail::page::wrap;
use super::offers;
use super::screen::Screen;
use crate::render::hints::{self, FrontEnd};
use crate::render::lines::{GAP, Lines, joined, safe};

const MOST_NOTICE_LINES: usize = 4;
const MOST_LEGEND_LINES: usize = 2;

pub struct Notice {
    pub words: String,
    pub colour: Color,
}

impl Notice {
    /// It is broken and not cut, since it may end in a command to run.
    pub fn lines(&self, width: usize) -> Lines {
        let parts = wrap(&safe(&self.words), width).into_iter().take(MOST_NOTICE_LINES);
        parts.map(|part| part.fg(self.colour).into()).collect()
    }
}

/// An error, with what to do about it.
pub fn in_words(error: &Error) -> String {
    match hints::of(error, FrontEnd::Board) {
        Some(hint) => format!("{error}: {hint}"),
        None => error.message.clone(),
    }
}

/// As many of the keys as there is room for, the most needed first.
pub fn legend(screen: &Screen, width: usize) -> Lines {
    let mut lines = Lines::new();
    for entry in entries(screen) {
        match lines.last_mut() {
            Some(line) if line.width() + GAP + entry.width() <= width => {
                *line = joined([line.clone(), entry], GAP);
            }
            _ => lines.push(entry),
        }
    }
    lines.truncate(MOST_LEGEND_LINES);
    lines
}

fn entries(screen: &Screen) -> Lines {
    let entry = |key: &str, word: &str| key.to_owned().bold() + format!(" {word}").dim();
    if screen.is_passing_keys() {
        return vec![
            " KEYS GO TO THE AGENT ".yellow().reversed().into(),
            entry("ctrl-]", "back to the board"),
        ];
    }

    let mut entries = match screen.detail {
        Some(_) => vec![entry("esc", "back"), entry("↑↓", "scroll")],
        None if screen.has_selection() => {
            vec![entry("q", "quit"), entry("tab", "pane"), entry("enter", "open")]
        }
        None => vec![entry("q", "quit"), entry("tab", "pane"), entry("↓", "select")],
    };
    for offer in offers::of(screen) {
        entries.push(entry(&offer.key.to_string(), offer.word));
    }
    entries
}
