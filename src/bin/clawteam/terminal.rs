//! Standard output for the commands that print styled lines: how wide it is, and whether it takes colour.

use std::io::{self, IsTerminal};

use clawteam::Result;
use ratatui::backend::IntoCrossterm;
use ratatui::text::Line;
use serde::Serialize;

use crate::app::App;
use crate::output::{Output, write_raw};
use crate::render::lines::Lines;

/// For a terminal that does not know its size.
const USUAL_WIDTH: usize = 80;

pub struct Terminal<'a> {
    out: &'a Output,
    /// `None` if standard output is no terminal.
    pub width: Option<usize>,
    /// A dumb terminal obeys no escape sequence.
    pub is_dumb: bool,
    pub has_colour: bool,
}

impl<'a> Terminal<'a> {
    pub fn of(app: &'a App) -> Self {
        let width = width_of_stdout();
        let is_dumb = app.environment.get("TERM").is_some_and(|term| term == "dumb");
        let refuses_colour = app.environment.get("NO_COLOR").is_some();
        Self { out: &app.out, width, is_dumb, has_colour: width.is_some() && !is_dumb && !refuses_colour }
    }

    /// Prints `value` as JSON, or else the lines, whose text must have been made safe.
    pub fn show(&self, value: &impl Serialize, lines: impl FnOnce() -> Lines) -> Result<()> {
        if self.out.json || !self.has_colour {
            return self.out.show(value, |_| unstyled(&lines()));
        }
        let text: String = lines().iter().map(|line| self.paint(line) + "\n").collect();
        write_raw(&text)
    }

    /// The line's text, with the escape sequences for its styles if this terminal takes them.
    pub fn paint(&self, line: &Line) -> String {
        if !self.has_colour {
            return line.to_string();
        }
        let mut text = String::new();
        for span in &line.spans {
            let style = line.style.patch(span.style);
            text += &style.into_crossterm().apply(&span.content).to_string();
        }
        text
    }
}

/// The lines as plain text, without the padding at their ends.
pub fn unstyled(lines: &[Line]) -> String {
    let mut text = String::new();
    for line in lines {
        text += line.to_string().trim_end();
        text.push('\n');
    }
    text
}

fn width_of_stdout() -> Option<usize> {
    if !io::stdout().is_terminal() {
        return None;
    }
    match rustix::termios::tcgetwinsize(io::stdout()) {
        Ok(size) if size.ws_col > 0 => Some(size.ws_col.into()),
        _ => Some(USUAL_WIDTH),
    }
}
