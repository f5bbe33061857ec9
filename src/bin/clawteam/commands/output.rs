//! Everything that is printed passes through here.

use std::cell::Cell;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use clawteam::{Error, Result, text};
use serde::Serialize;

pub struct Output {
    pub json: bool,
    failed: Cell<bool>,
    /// Whether a result has been printed, after which a second JSON value would spoil it.
    shown: Cell<bool>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, failed: Cell::new(false), shown: Cell::new(false) }
    }

    /// Prints a command's result. Once this succeeds, the bytes have left the process.
    pub fn show<T: Serialize + ?Sized>(&self, value: &T, plain: impl FnOnce(&T) -> String) -> Result<()> {
        self.shown.set(true);
        if self.json && !io::stdout().is_terminal() {
            // In pieces, since fresh memory for all of a long list costs as much as writing it.
            let mut stdout = BufWriter::with_capacity(32 << 10, io::stdout().lock());
            return match serde_json::to_writer_pretty(&mut stdout, value) {
                Err(cause) if !cause.is_io() => {
                    drop(stdout.into_parts());
                    self.print(Err(cause))
                }
                written => {
                    delivered(written.map_err(io::Error::from).and_then(|()| writeln!(stdout)), stdout)
                }
            };
        }
        self.print(if self.json { serde_json::to_string_pretty(value) } else { Ok(plain(value)) })
    }

    /// Prints one of a stream of results; as JSON, on one line.
    pub fn event<T: Serialize>(&self, value: &T, plain: impl FnOnce(&T) -> String) -> Result<()> {
        self.print(if self.json { serde_json::to_string(value) } else { Ok(plain(value)) })
    }

    fn print(&self, text: serde_json::Result<String>) -> Result<()> {
        let mut text = text.map_err(|cause| Error::invalid(format!("cannot be shown as JSON: {cause}")))?;
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let text = match (io::stdout().is_terminal(), self.json) {
            (false, _) => text.into(),
            (true, false) => text::harmless(&text),
            (true, true) => escape_c1(&text).into(),
        };
        write(&text)
    }

    /// Says something on standard error.
    pub fn note(&self, line: &str) {
        let _ = writeln!(io::stderr(), "{}", text::harmless(line));
    }

    /// Reports what could not be read, beside a result that holds the rest.
    pub fn warn(&self, problems: &[Error]) {
        problems.iter().for_each(|problem| self.note(&described("warning", problem)));
    }

    /// Makes the command exit with 1, though it has shown a result.
    pub fn mark_failed(&self) {
        self.failed.set(true);
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.failed.get() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }

    pub fn fail(&self, error: &Error) -> ExitCode {
        let json = serde_json::json!({ "error": error.message, "hint": super::hints::of(error), "kind": error.kind });
        if !self.json || self.shown.get() || self.event(&json, |_| String::new()).is_err() {
            self.note(&described("error", error));
        }
        ExitCode::FAILURE
    }
}

/// Writes to standard output, escapes and all. Whatever agents wrote must have been made harmless.
pub fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    delivered(stdout.write_all(text.as_bytes()), stdout)
}

fn delivered(written: io::Result<()>, mut stdout: impl Write) -> Result<()> {
    written.and_then(|()| stdout.flush()).map_err(|cause| Error::io("write the output", cause))
}

fn described(severity: &str, error: &Error) -> String {
    let hint = super::hints::of(error).map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
    format!("{severity}: {error}{hint}")
}

/// JSON escapes only the controls below the space, but terminals also obey those above `~`.
fn escape_c1(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => safe += &format!("\\u{:04x}", u32::from(character)),
            _ => safe.push(character),
        }
    }
    safe
}

/// Aligned columns, one line a row; or `empty` if there is no row.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(
        rows.into_iter().map(|row| row.map(|cell| text::harmless(&text::one_line(&cell, 200)).into_owned())),
    );
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    if table.is_empty() { empty.to_owned() } else { table.trim_fmt() }
}

/// `label: value` lines, leaving out empty values.
pub fn fields<'a>(pairs: impl IntoIterator<Item = (&'a str, String)>) -> String {
    pairs
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("{label}: {value}\n"))
        .collect()
}

/// Shows stored times in the zone that the settings name.
pub struct Clock(jiff::tz::TimeZone);

impl Clock {
    pub fn of(clawteam: &clawteam::Clawteam) -> Result<Self> {
        clawteam.settings().time_zone().map(Self)
    }

    pub fn show(&self, stored: &str) -> String {
        let zoned = stored.parse().map(|moment: jiff::Timestamp| moment.to_zoned_datetime(self.0.clone()));
        zoned.map_or_else(|_| stored.to_owned(), |zoned| zoned.strftime("%Y-%m-%d %H:%M:%S %Z").to_string())
    }
}
