//! An agent's input and output.
//!
//! In a window, the agent gets a terminal of its own, and the supervisor passes keys and output
//! through. So it knows when the screen changes and when a person types, without polling, and what
//! it types itself never falls between a person's keys.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use clawteam_transport::detach;
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

use super::Event;
use crate::agent::PlainText;
use crate::{BoundedLog, Error, Result, text};

const LOG_BYTES: u64 = 4 << 20;
/// How long output is waited for: the echo of a paste, or the last of an agent that has ended.
const OUTPUT_WITHIN: Duration = Duration::from_secs(1);
/// CLIs take an Enter that comes hard on a paste for a line break.
const BEFORE_ENTER: Duration = Duration::from_millis(100);
/// A terminal that edits lines drops what does not fit in one; macOS holds 1024 bytes.
const LINE_BYTES: usize = 1000;
const END_OF_TRANSMISSION: u8 = 4;

/// What has passed through.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub printed_at: Option<Instant>,
    /// When a person last pressed a key.
    pub pressed_at: Option<Instant>,
    /// Whether that was anything but Enter.
    pub is_mid_line: bool,
    /// Whether a paste is still under way.
    pub is_pasting: bool,
    pub brackets_pastes: bool,
    is_open: bool,
    is_announced: bool,
}

struct Shared {
    traffic: Mutex<Traffic>,
    printed: Condvar,
    /// The agent's terminal, for typing. Held for the whole of a paste.
    keyboard: Mutex<Option<File>>,
    /// The same, for its size.
    terminal: Mutex<Option<OwnedFd>>,
    log: Mutex<Option<BoundedLog>>,
    events: Sender<Event>,
}

pub struct Console {
    shared: Arc<Shared>,
    /// The window's modes as they were, if there is a window.
    window: Option<Termios>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Console {
    pub fn open(has_window: bool, events: Sender<Event>) -> Result<Self> {
        let (traffic, printed, keyboard, terminal, log) = Default::default();
        let shared = Arc::new(Shared { traffic, printed, keyboard, terminal, log, events });
        let take_window = || {
            let modes = termios::tcgetattr(io::stdin())?;
            let mut raw = modes.clone();
            raw.make_raw();
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).map(|()| modes)
        };
        let window = has_window.then(take_window).transpose();
        let window = window.map_err(|cause| Error::io("use the window's terminal", cause.into()))?;
        if has_window {
            let shared = shared.clone();
            thread::spawn(move || shared.pass_keys());
        }
        Ok(Self { shared, window })
    }

    /// Starts `command` in a session of its own, with its output added to `log`.
    pub fn start(&self, mut command: Command, log: &Path) -> Result<Child> {
        *locked(&self.shared.log) = Some(BoundedLog::open(log, LOG_BYTES)?);
        *locked(&self.shared.traffic) = Traffic { is_open: true, ..Traffic::default() };
        let output =
            self.connect(detach(&mut command)).map_err(|cause| Error::io("open a terminal", cause))?;
        let child = command
            .spawn()
            .map_err(|cause| Error::io(format!("run {}", command.get_program().display()), cause))?;
        let (shared, has_window) = (self.shared.clone(), self.window.is_some());
        thread::spawn(move || shared.pass_output(output, has_window));
        Ok(child)
    }

    /// Gives the end from which the command's output is read.
    #[expect(unsafe_code)]
    fn connect(&self, command: &mut Command) -> io::Result<File> {
        let Some(modes) = &self.window else {
            let (output, input) = io::pipe()?;
            command.stdout(input.try_clone()?).stderr(input);
            return Ok(OwnedFd::from(output).into());
        };
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&ours, FdFlags::CLOEXEC).and_then(|()| grantpt(&ours)).and_then(|()| unlockpt(&ours))?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        termios::tcsetattr(&theirs, OptionalActions::Now, modes)?;
        command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
        // SAFETY: the call is async-signal-safe and allocates nothing.
        unsafe { command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)) };
        *locked(&self.shared.keyboard) = Some(ours.try_clone()?.into());
        *locked(&self.shared.terminal) = Some(ours.try_clone()?);
        self.pass_size_on();
        Ok(ours.into())
    }

    pub fn pass_size_on(&self) {
        if let (Some(terminal), Ok(size)) =
            (&*locked(&self.shared.terminal), termios::tcgetwinsize(io::stdin()))
        {
            let _ = termios::tcsetwinsize(terminal, size);
        }
    }

    /// What has passed so far. More output is an event again.
    pub fn traffic(&self) -> Traffic {
        let mut traffic = locked(&self.shared.traffic);
        traffic.is_announced = false;
        *traffic
    }

    pub fn press(&self, key: &str) {
        let _ = locked(&self.shared.keyboard).as_mut().map(|keyboard| keyboard.write_all(key.as_bytes()));
    }

    /// Pastes `line`, however long the agent takes to read it, and then presses Enter if it `may`.
    pub fn submit(&self, line: String, may: impl FnOnce() -> bool + Send + 'static) {
        locked(&self.shared.traffic).is_pasting = true;
        let shared = self.shared.clone();
        thread::spawn(move || {
            let _ = locked(&shared.keyboard)
                .as_mut()
                .map(|keyboard| shared.paste(keyboard, &text::harmless(&line), may));
            locked(&shared.traffic).is_pasting = false;
            shared.events.send(Event::Stirred)
        });
    }

    /// Waits for the last output, and ends the log with `screen`.
    pub fn finish(&self, screen: Option<String>) {
        drop(self.shared.printed.wait_timeout_while(
            locked(&self.shared.traffic),
            OUTPUT_WITHIN,
            |traffic| traffic.is_open,
        ));
        if let (Some(log), Some(screen)) = (&mut *locked(&self.shared.log), screen) {
            let _ = writeln!(log, "\n{}", screen.trim_end());
        }
    }
}

impl Shared {
    /// Goes on when the window or the disk fails: an agent that cannot print would hang.
    fn pass_output(&self, mut output: File, has_window: bool) {
        let (mut buffer, mut plain) = (vec![0; 16 << 10], PlainText::default());
        while let Ok(length @ 1..) = output.read(&mut buffer) {
            let text = has_window.then(|| {
                let mut window = io::stdout().lock();
                let _ = window.write_all(&buffer[..length]).and_then(|()| window.flush());
                plain.of(&buffer[..length])
            });
            let _ = locked(&self.log)
                .as_mut()
                .map(|log| log.write_all(text.as_deref().unwrap_or(&buffer[..length])));
            let mut traffic = locked(&self.traffic);
            (traffic.printed_at, traffic.brackets_pastes) = (Some(Instant::now()), plain.brackets_pastes);
            self.printed.notify_all();
            if !std::mem::replace(&mut traffic.is_announced, true) {
                let _ = self.events.send(Event::Stirred);
            }
        }
        locked(&self.traffic).is_open = false;
        self.printed.notify_all();
    }

    fn pass_keys(&self) {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
            let keys = &buffer[..length];
            if !is_report(keys) {
                let mut traffic = locked(&self.traffic);
                (traffic.pressed_at, traffic.is_mid_line) =
                    (Some(Instant::now()), !matches!(keys, [.., b'\r' | b'\n' | 3 | 21]));
            }
            let _ = locked(&self.keyboard).as_mut().map(|keyboard| keyboard.write_all(keys));
        }
    }

    fn paste(&self, keyboard: &mut File, text: &str, may_enter: impl FnOnce() -> bool) -> io::Result<()> {
        let before = *locked(&self.traffic);
        if termios::tcgetattr(&*keyboard)?.local_modes.contains(LocalModes::ICANON) {
            for piece in text.split_inclusive('\n').flat_map(|line| line.as_bytes().chunks(LINE_BYTES)) {
                keyboard.write_all(piece)?;
                if piece.len() == LINE_BYTES && !piece.ends_with(b"\n") {
                    keyboard.write_all(&[END_OF_TRANSMISSION])?;
                }
            }
            return keyboard.write_all(b"\n");
        }
        let (start, end) = if before.brackets_pastes { ("\x1b[200~", "\x1b[201~") } else { ("", "") };
        keyboard.write_all([start, text, end].concat().as_bytes())?;
        let unchanged = |traffic: &mut Traffic| traffic.printed_at == before.printed_at;
        drop(self.printed.wait_timeout_while(locked(&self.traffic), OUTPUT_WITHIN, unchanged));
        thread::sleep(BEFORE_ENTER);
        if may_enter() { keyboard.write_all(b"\r") } else { Ok(()) }
    }
}

/// Whether the terminal sent this by itself: an answer to a query, or news of the focus or mouse.
fn is_report(input: &[u8]) -> bool {
    matches!(
        input,
        [0x1b, b']' | b'P' | b'_', .., 0x07 | b'\\']
            | [0x1b, b'[', b'?' | b'>' | b'<', ..]
            | [0x1b, b']' | b'P' | b'[', .., b'c' | b'R' | b'n' | b't' | b'y' | b'I' | b'O' | b'\\' | 0x07]
    )
}
