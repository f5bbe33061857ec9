//! The input and output of one running program.
//!
//! In a window, the program gets a terminal of its own, and the console passes keys and output
//! through. So it knows what the screen shows, when that changes and when a person types, without
//! polling, and what it types itself never falls between a person's keys. With no window, the program
//! has no input, and its output only goes to the log.

mod terminal;
mod traffic;
pub mod viewers;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clawteam_transport::detach;

use self::terminal::Terminal;
pub use self::traffic::Traffic;
use self::traffic::{TrafficMonitor, locked};
use self::viewers::JudgeReadiness;
use crate::base::log::BoundedLog;
use crate::base::{Error, Result, text};
use crate::process::owned_thread::{OwnedThread, StoppableIo};
use crate::process::plain_text::{PlainText, closing_screen};
use crate::process::screen::Screen;
use crate::process::socket::PrivateSocket;
use crate::process::window::Window;

/// How long the last output of a program that has ended is waited for.
const LAST_OUTPUT_WITHIN: Duration = Duration::from_secs(1);
const BUFFER_BYTES: usize = 16 << 10;

/// Dropping it ends its threads, but not the program.
pub struct Console {
    // The threads end in this order. A paste comes first, since the keys may be waiting behind it.
    paste: Option<OwnedThread>,
    viewers: Option<OwnedThread>,
    _keys: Option<OwnedThread>,
    _output: OwnedThread,
    terminal: Option<Arc<Terminal>>,
    monitor: Arc<TrafficMonitor>,
    log: Arc<Mutex<BoundedLog>>,
}

impl Console {
    /// Starts `command` in a session of its own, with its output added to `log`.
    ///
    /// `on_change` is called from another thread when the program has printed, or a paste is over.
    pub fn start(
        command: Command,
        window: Option<Arc<Window>>,
        log: BoundedLog,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Result<(Self, Child)> {
        let monitor = Arc::new(TrafficMonitor::new(on_change));
        let log = Arc::new(Mutex::new(log));
        match window {
            Some(window) => Self::start_in_window(command, window, monitor, log),
            None => Self::start_headless(command, monitor, log),
        }
    }

    fn start_in_window(
        command: Command,
        window: Arc<Window>,
        monitor: Arc<TrafficMonitor>,
        log: Arc<Mutex<BoundedLog>>,
    ) -> Result<(Self, Child)> {
        let (terminal, program_side) = Terminal::open(window, monitor.clone()).map_err(cannot_connect)?;
        let terminal = Arc::new(terminal);

        // The threads start first, so that no failure can leave the program running by itself.
        let keys = OwnedThread::spawn_for_io({
            let terminal = terminal.clone();
            move |io| terminal.pass_keys(&io)
        });
        let output = OwnedThread::spawn_for_io({
            let terminal = terminal.clone();
            let monitor = monitor.clone();
            let log = log.clone();
            move |io| {
                let mut plain = PlainText::default();
                read_output(&io, &*terminal, &monitor, |output| {
                    terminal.show(&io, output);
                    append(&log, plain.of(output).as_bytes());
                });
            }
        });
        let console = Self {
            paste: None,
            viewers: None,
            _keys: Some(keys.map_err(cannot_connect)?),
            _output: output.map_err(cannot_connect)?,
            terminal: Some(terminal),
            monitor,
            log,
        };

        let action = format!("run {}", command.get_program().display());
        let child = terminal::spawn(command, program_side).map_err(|cause| Error::io(action, cause))?;
        Ok((console, child))
    }

    fn start_headless(
        mut command: Command,
        monitor: Arc<TrafficMonitor>,
        log: Arc<Mutex<BoundedLog>>,
    ) -> Result<(Self, Child)> {
        let (reader, writer) = io::pipe().map_err(cannot_connect)?;
        detach(&mut command).stdout(writer.try_clone().map_err(cannot_connect)?).stderr(writer);

        let output = OwnedThread::spawn_for_io({
            let monitor = monitor.clone();
            let log = log.clone();
            move |io| read_output(&io, reader, &monitor, |output| append(&log, output))
        });
        let output = output.map_err(cannot_connect)?;
        let console =
            Self { paste: None, viewers: None, _keys: None, _output: output, terminal: None, monitor, log };

        let action = format!("run {}", command.get_program().display());
        let child = command.spawn().map_err(|cause| Error::io(action, cause))?;
        Ok((console, child))
    }

    /// Lets [viewers] see its screen and type at it, and gives their socket. `None` if it has no terminal.
    pub fn admit_viewers(&mut self, judge: JudgeReadiness) -> Result<Option<PathBuf>> {
        let Some(terminal) = self.terminal.clone() else { return Ok(None) };
        let socket = PrivateSocket::listen("screen").map_err(cannot_connect)?;
        let path = socket.path.clone();
        self.viewers = Some(viewers::serve(socket, terminal, judge).map_err(cannot_connect)?);
        Ok(Some(path))
    }

    /// What has passed so far. However much the program prints, `on_change` is called only once
    /// between two calls of this.
    pub fn traffic(&self) -> Traffic {
        self.monitor.acknowledge()
    }

    /// What its terminal shows.
    pub fn screen(&self) -> Screen {
        self.terminal.as_ref().map(|terminal| terminal.screen()).unwrap_or_default()
    }

    /// Whether the program has asked to be told where a paste starts and ends.
    pub fn brackets_pastes(&self) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.brackets_pastes())
    }

    /// Gives the program's terminal the size that the window has.
    pub fn fit_to_window(&self) {
        if let Some(terminal) = &self.terminal {
            terminal.fit_to_window();
        }
    }

    /// Presses one key. It is lost if the program has stopped reading.
    pub fn press(&self, key: &str) {
        if let Some(terminal) = &self.terminal {
            terminal.press(key);
        }
    }

    /// Pastes `text` in the background, however long the program takes to read it. Enter follows if
    /// `may_enter` agrees, on seeing the screen with the text in it.
    pub fn submit(
        &mut self,
        text: &str,
        may_enter: impl FnOnce(&Screen) -> bool + Send + 'static,
    ) -> Result<()> {
        let Some(terminal) = self.terminal.clone() else { return Ok(()) };
        // A control sequence in it could end the paste early.
        let text = text::harmless(text).into_owned();

        self.monitor.note_paste_began();
        let monitor = self.monitor.clone();
        let paste = OwnedThread::spawn_for_io(move |io| {
            // It fails only if the program has ended.
            let _ = terminal.paste(&io, &text, may_enter);
            monitor.note_paste_ended();
        });
        self.paste = Some(paste.map_err(cannot_connect).inspect_err(|_| self.monitor.note_paste_ended())?);
        Ok(())
    }

    /// Waits for the last output of a program that has ended. With `logs_screen`, the log then ends
    /// with the last screen, which it would hold only in pieces for a full-screen program.
    pub fn finish(self, logs_screen: bool) {
        self.monitor.wait_until_closed(LAST_OUTPUT_WITHIN);
        if logs_screen {
            append(&self.log, closing_screen(&self.screen().text).as_bytes());
        }
    }
}

/// Hands each piece of output to `handle`, and only then tells of it, so that whoever looks finds it.
fn read_output(io: &StoppableIo, source: impl AsFd, monitor: &TrafficMonitor, mut handle: impl FnMut(&[u8])) {
    let mut buffer = vec![0; BUFFER_BYTES];
    while let Some(output) = io.read(&source, &mut buffer) {
        handle(output);
        monitor.note_output();
    }
    monitor.note_closed();
}

fn append(log: &Mutex<BoundedLog>, bytes: &[u8]) {
    // With a full disk, the output must still be read: a program that cannot print would hang.
    let _ = locked(log).write_all(bytes);
}

fn cannot_connect(cause: io::Error) -> Error {
    Error::io("open a terminal", cause)
}
