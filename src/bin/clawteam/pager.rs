//! Long output, which goes through the user's pager if a person is there to read it.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clawteam::{Environment, Error, Result};
use signal_hook::consts::SIGINT;

use crate::app::App;
use crate::limits;
use crate::terminal::Terminal;

/// What a shell exits with if it cannot run a command, or cannot find it.
const NOT_RUN: [i32; 2] = [126, 127];

/// Gives `write` the pager's input, or else standard output. Its inner result is that of the writing. A
/// reader that has had enough is no failure.
pub fn page(app: &App, write: impl FnOnce(&mut dyn Write) -> Result<io::Result<()>>) -> Result<()> {
    let Some(pager) = chosen(app) else { return write_all(io::stdout().lock(), write) };
    let name = pager.display();
    let failed = |cause| Error::io(format!("run the pager '{name}'"), cause);

    // A Ctrl-C is the pager's to handle. If it ended us, the pager and the shell would share the terminal.
    let was_interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGINT, was_interrupted.clone()).map_err(failed)?;

    let mut command = app.environment.command("/bin/sh");
    command.arg("-c").arg(&pager).stdin(Stdio::piped());
    if app.environment.get("LESS").is_none() {
        // With these, `less` shows colour, and ends at once if all fits on the screen.
        command.env("LESS", "FRX");
    }
    let mut child = command.spawn().map_err(failed)?;
    let written = write_all(child.stdin.take().expect("its input is a pipe"), write);
    let status = child.wait().map_err(failed)?;

    if status.code().is_some_and(|code| NOT_RUN.contains(&code)) {
        return Err(Error::not_found(format!("the pager '{name}' cannot be run"))
            .hint("set PAGER to another, or to nothing for none"));
    }
    // The signal has also ended whatever made the text.
    if was_interrupted.load(Ordering::Relaxed) { Ok(()) } else { written }
}

fn write_all(to: impl Write, write: impl FnOnce(&mut dyn Write) -> Result<io::Result<()>>) -> Result<()> {
    let mut buffered = BufWriter::new(to);
    match write(&mut buffered)?.and_then(|()| buffered.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::io("write the output", cause)),
        _ => Ok(()),
    }
}

/// The pager's command line. An agent's CLI may give it a terminal, but nobody there would press a key.
fn chosen(app: &App) -> Option<OsString> {
    if !io::stdout().is_terminal() || Terminal::of(app).is_dumb || limits::is_spawned(&app.environment) {
        return None;
    }
    match app.environment.variables().get(OsStr::new("PAGER")) {
        Some(pager) if pager.is_empty() => None,
        Some(pager) => Some(pager.clone()),
        None => has_less(&app.environment).then(|| "less".into()),
    }
}

fn has_less(environment: &Environment) -> bool {
    which::which_in("less", environment.get("PATH"), &environment.cwd).is_ok()
}
