//! Printing a patch, for `task diff` and `workspace diff`.
//!
//! A pipe gets git's very bytes, which `git apply` takes. A terminal gets them coloured and made harmless.

use std::cell::Cell;
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;

use clap::Args;
use clawteam::workspace::{Binaries, FileChange, Patch};
use clawteam::{Error, Result, text};
use ratatui::crossterm::style::{ContentStyle, Stylize};
use serde::{Serialize, Serializer};

use crate::app::App;
use crate::pager;
use crate::terminal::Terminal;

#[derive(Args)]
pub struct PatchOptions {
    /// List only the files, with how many lines each gains and loses
    #[arg(long)]
    stat: bool,
}

pub fn show(app: &App, patch: &Patch, options: &PatchOptions) -> Result<()> {
    if app.out.json {
        let text = (!options.stat).then(|| StreamedText { patch, failure: Cell::new(None) });
        return app.out.show(&AsJson { facts: patch, patch: text }, |_| String::new());
    }

    for left_out in &patch.left_out {
        app.out.note(&format!("Not shown, and never merged: {left_out}"));
    }
    if patch.files.is_empty() {
        app.out.note("No file is changed.");
        return Ok(());
    }

    if options.stat {
        return pager::page(app, |out| Ok(write_stat(out, patch)));
    }
    if !io::stdout().is_terminal() {
        return pager::page(app, |out| write_lines(patch, Binaries::Included, |line| out.write_all(line)));
    }
    let mut painter = Painter::new(Terminal::of(app).has_colour);
    pager::page(app, |out| write_lines(patch, Binaries::Named, |line| painter.write(out, line)))
}

fn write_lines(
    patch: &Patch,
    binaries: Binaries,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<io::Result<()>> {
    let flow = patch.read_lines(binaries, |line| match write(line) {
        Ok(()) => ControlFlow::Continue(()),
        Err(cause) => ControlFlow::Break(cause),
    })?;
    Ok(flow.break_value().map_or(Ok(()), Err))
}

fn write_stat(out: &mut dyn Write, patch: &Patch) -> io::Result<()> {
    for part in &patch.parts {
        out.write_all(patch.heading(part).unwrap_or_default().as_bytes())?;
        for FileChange { file, insertions, deletions } in &part.files {
            let file = text::harmless(file).replace('\n', "\\n");
            writeln!(out, "{file} | +{insertions} -{deletions}")?;
        }
    }

    let insertions: usize = patch.files.iter().map(|change| change.insertions).sum();
    let deletions: usize = patch.files.iter().map(|change| change.deletions).sum();
    writeln!(out, "{} changed, +{insertions} -{deletions}", text::count(patch.files.len(), "file"))
}

/// Writes a patch for a terminal.
struct Painter {
    has_colour: bool,
    /// Between a file's first line and its first hunk, where `+++` is no added line.
    is_in_header: bool,
    /// That of a long line whose end is yet to come.
    unfinished_style: Option<ContentStyle>,
}

impl Painter {
    fn new(has_colour: bool) -> Self {
        Self { has_colour, is_in_header: false, unfinished_style: None }
    }

    fn write(&mut self, out: &mut dyn Write, piece: &[u8]) -> io::Result<()> {
        let piece = String::from_utf8_lossy(piece);
        let style = self.unfinished_style.take().unwrap_or_else(|| self.style_of(&piece));
        let content = text::harmless(piece.trim_end_matches('\n'));

        if self.has_colour {
            write!(out, "{}", style.apply(content))?;
        } else {
            write!(out, "{content}")?;
        }
        if piece.ends_with('\n') {
            return writeln!(out);
        }
        self.unfinished_style = Some(style);
        Ok(())
    }

    fn style_of(&mut self, line: &str) -> ContentStyle {
        if line.starts_with("diff --git ") {
            self.is_in_header = true;
        } else if line.starts_with("@@") {
            self.is_in_header = false;
        }

        let plain = ContentStyle::new();
        match line.chars().next() {
            Some('#') => plain.dark_yellow(),
            _ if self.is_in_header => plain.bold(),
            Some('@') => plain.dark_cyan(),
            Some('+') => plain.dark_green(),
            Some('-') => plain.dark_red(),
            _ => plain,
        }
    }
}

#[derive(Serialize)]
struct AsJson<'a> {
    #[serde(flatten)]
    facts: &'a Patch,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<StreamedText<'a>>,
}

/// A patch as one JSON text, which is written as git prints it.
struct StreamedText<'a> {
    patch: &'a Patch,
    /// A formatter may fail only if its writer does, so git's failure waits here.
    failure: Cell<Option<Error>>,
}

impl fmt::Display for StreamedText<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let written = write_lines(self.patch, Binaries::Included, |line| {
            formatter.write_str(&String::from_utf8_lossy(line)).map_err(io::Error::other)
        });
        match written {
            Ok(written) => written.map_err(|_| fmt::Error),
            Err(error) => {
                self.failure.set(Some(error));
                Ok(())
            }
        }
    }
}

impl Serialize for StreamedText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = serializer.collect_str(self)?;
        match self.failure.take() {
            Some(error) => Err(serde::ser::Error::custom(error.message)),
            None => Ok(written),
        }
    }
}
