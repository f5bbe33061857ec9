//! The terminal that a program in a window gets: a pty, whose keys come from the window and whose
//! output goes to the window and to an emulator.

use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;
use std::{io, mem};

use pty_process::blocking::{Pts, Pty};
use rustix::termios::{self, LocalModes, OptionalActions};

use super::traffic::{TrafficMonitor, locked};
use crate::process::owned_thread::StoppableIo;
use crate::process::screen::{AgentScreen, Emulator, Screen, Size};
use crate::process::window::Window;

/// How long the echo of a paste is waited for.
const ECHO_WITHIN: Duration = Duration::from_secs(1);
/// CLIs take an Enter that comes hard on a paste for a line break.
const BEFORE_ENTER: Duration = Duration::from_millis(100);
/// A terminal that edits lines drops what does not fit in one; macOS holds 1024 bytes.
const LINE_BYTES: usize = 1000;
/// No viewer makes the terminal smaller than this, in which a dialog can still be read.
const FEWEST_ROWS: u16 = 12;
const FEWEST_COLUMNS: u16 = 40;
const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";
const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
const CONTROL_C: u8 = 0x03;
const CONTROL_D: u8 = 0x04;
const CONTROL_U: u8 = 0x15;

pub struct Terminal {
    /// It never blocks.
    pty: Pty,
    window: Arc<Window>,
    emulator: Mutex<Emulator>,
    /// Held by whoever types, for the whole of a paste.
    keyboard: Mutex<()>,
    /// That of a viewer's terminal, which it is to fit in too.
    viewer_size: Mutex<Option<Size>>,
    monitor: Arc<TrafficMonitor>,
}

/// Starts `command` as the leader of a new session, with `program_side` as its terminal.
pub fn spawn(command: Command, program_side: Pts) -> io::Result<Child> {
    pty_process::blocking::Command::from(command).spawn(program_side).map_err(into_io)
}

impl Terminal {
    /// A terminal like `window`, and the side of it that its program is to get.
    pub fn open(window: Arc<Window>, monitor: Arc<TrafficMonitor>) -> io::Result<(Self, Pts)> {
        let (pty, program_side) = pty_process::blocking::open().map_err(into_io)?;
        termios::tcsetattr(&program_side, OptionalActions::Now, window.original_modes())?;
        rustix::io::ioctl_fionbio(&pty, true)?;
        window.discard_keys();

        let terminal = Self {
            pty,
            window,
            emulator: Mutex::default(),
            keyboard: Mutex::default(),
            viewer_size: Mutex::default(),
            monitor,
        };
        terminal.fit_to_window();
        Ok((terminal, program_side))
    }

    pub fn fit_to_window(&self) {
        let Some(mut size) = self.window.size() else { return };
        if let Some(viewer) = *locked(&self.viewer_size) {
            size.ws_row = size.ws_row.min(viewer.rows.max(FEWEST_ROWS));
            size.ws_col = size.ws_col.min(viewer.columns.max(FEWEST_COLUMNS));
        }
        // The emulator comes first, since the program repaints as soon as its pty changes.
        locked(&self.emulator).resize(size.ws_row, size.ws_col);
        let _ = termios::tcsetwinsize(&self.pty, size);
    }

    pub fn set_viewer_size(&self, size: Option<Size>) {
        let earlier = mem::replace(&mut *locked(&self.viewer_size), size);
        if earlier != size {
            self.fit_to_window();
        }
    }

    /// The screen, once it differs from the version `seen` or `limit` has passed.
    pub fn screen_after(&self, seen: Option<u64>, limit: Duration) -> AgentScreen {
        // The version is taken first, so that it is never newer than the screen.
        let version = self.monitor.count_outputs_after(seen, limit);
        locked(&self.emulator).for_viewer(version)
    }

    pub fn screen(&self) -> Screen {
        locked(&self.emulator).screen()
    }

    pub fn brackets_pastes(&self) -> bool {
        locked(&self.emulator).brackets_pastes()
    }

    /// Shows a piece of the program's output.
    pub fn show(&self, io: &StoppableIo, output: &[u8]) {
        // With the window gone, the output must still be read: a program that cannot print would hang.
        let _ = io.write_all(&*self.window, output);
        locked(&self.emulator).feed(output);
    }

    /// Passes the window's input to the program, until the window closes or the thread is stopped.
    pub fn pass_keys(&self, io: &StoppableIo) {
        let mut buffer = [0; 4096];
        while let Some(keys) = io.read(&*self.window, &mut buffer) {
            let _ = self.type_keys(io, keys);
        }
    }

    /// Passes a person's keys to the program.
    pub fn type_keys(&self, io: &StoppableIo, keys: &[u8]) -> io::Result<()> {
        if !is_report(keys) {
            let leaves_line_empty = matches!(keys, [.., b'\r' | b'\n' | CONTROL_C | CONTROL_U]);
            self.monitor.note_typing(!leaves_line_empty);
        }
        let _keyboard = locked(&self.keyboard);
        io.write_all(&self.pty, keys)
    }

    /// Pastes a person's line, and presses Enter if `may_enter` agrees.
    pub fn type_line(
        &self,
        io: &StoppableIo,
        text: &str,
        may_enter: impl FnOnce(&Screen) -> bool,
    ) -> io::Result<()> {
        self.monitor.note_typing(false);
        self.paste(io, text, may_enter)
    }

    pub fn press(&self, key: &str) {
        let _keyboard = locked(&self.keyboard);
        let _ = rustix::io::write(&self.pty, key.as_bytes());
    }

    /// Pastes `text`, and presses Enter if `may_enter` agrees.
    pub fn paste(
        &self,
        io: &StoppableIo,
        text: &str,
        may_enter: impl FnOnce(&Screen) -> bool,
    ) -> io::Result<()> {
        let _keyboard = locked(&self.keyboard);
        let edits_lines = termios::tcgetattr(&self.pty)?.local_modes.contains(LocalModes::ICANON);
        if edits_lines {
            return self.type_lines(io, text);
        }

        let printed_before = self.monitor.printed_at();
        let pasted = if self.brackets_pastes() { &format!("{PASTE_START}{text}{PASTE_END}") } else { text };
        io.write_all(&self.pty, pasted.as_bytes())?;

        self.monitor.wait_for_output_after(printed_before, ECHO_WITHIN);
        thread::sleep(BEFORE_ENTER);
        if may_enter(&self.screen()) {
            io.write_all(&self.pty, b"\r")?;
        }
        Ok(())
    }

    /// Types `text` and Enter for a program that leaves the editing of lines to its terminal.
    fn type_lines(&self, io: &StoppableIo, text: &str) -> io::Result<()> {
        for line in text.split_inclusive('\n') {
            for piece in line.as_bytes().chunks(LINE_BYTES) {
                io.write_all(&self.pty, piece)?;
                // In the middle of a line, this key hands over what is there and adds nothing.
                if piece.len() == LINE_BYTES && !piece.ends_with(b"\n") {
                    io.write_all(&self.pty, &[CONTROL_D])?;
                }
            }
        }
        io.write_all(&self.pty, b"\n")
    }
}

/// Where the program's output is read.
impl AsFd for Terminal {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pty.as_fd()
    }
}

/// Whether the window sent this by itself: an answer to a query, or news of the focus or the mouse.
fn is_report(input: &[u8]) -> bool {
    matches!(
        input,
        [ESCAPE, b']' | b'P' | b'_', .., BELL | b'\\']
            | [ESCAPE, b'[', b'?' | b'>' | b'<', ..]
            | [ESCAPE, b']' | b'P' | b'[', .., b'c' | b'R' | b'n' | b't' | b'y' | b'I' | b'O' | b'\\' | BELL]
    )
}

/// Keeps the system's own error, whose kind decides the hint.
fn into_io(error: pty_process::Error) -> io::Error {
    match error {
        pty_process::Error::Io(cause) => cause,
        pty_process::Error::Rustix(cause) => cause.into(),
    }
}
