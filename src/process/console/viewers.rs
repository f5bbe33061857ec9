//! Lets other processes see a program's screen and type at it, through a socket. Each connection is one request.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::terminal::Terminal;
use crate::base::{Error, Result, text};
use crate::process::owned_thread::{OwnedThread, StoppableIo};
use crate::process::screen::{AgentScreen, Screen, Size};
use crate::process::socket::{self, PrivateSocket};

/// A viewer's size holds for this long after it last looked. That is longer than a look waits.
const SIZE_HOLDS_FOR: Duration = Duration::from_secs(5);
/// How long either side waits for the other, beyond what a look is to wait.
const PATIENCE: Duration = Duration::from_secs(3);

/// What a viewer wants of a screen.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Look {
    /// The [version](AgentScreen::version) that it has. It then waits for another, for a few seconds.
    pub seen: Option<u64>,
    /// That of its own terminal. The agent's is no larger for as long as it keeps looking.
    pub size: Option<Size>,
}

/// What a person types at an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Typing {
    /// Text, which is pasted, and then Enter. It is refused at a dialog of a known CLI.
    Line(String),
    /// Keys, as a terminal sends them.
    Keys(#[serde(with = "serde_bytes")] Vec<u8>),
}

#[derive(Serialize, Deserialize)]
enum Request {
    Look { look: Look, longest_wait: Duration },
    Type(Typing),
}

/// Whether a screen would take Enter as the answer to something.
pub type IsDialog = Arc<dyn Fn(&Screen) -> bool + Send + Sync>;

pub(super) fn serve(
    socket: PrivateSocket,
    terminal: Arc<Terminal>,
    is_dialog: IsDialog,
) -> io::Result<OwnedThread> {
    OwnedThread::spawn_for_io(move |io| {
        let server = Server { terminal: &terminal, is_dialog: &is_dialog, io: &io };
        // It fails when the thread is to stop.
        let _ = server.accept_all(&socket);
    })
}

struct Server<'a> {
    terminal: &'a Terminal,
    is_dialog: &'a IsDialog,
    io: &'a StoppableIo,
}

impl Server<'_> {
    fn accept_all(&self, socket: &PrivateSocket) -> io::Result<()> {
        let mut size_holds_until: Option<Instant> = None;
        thread::scope(|scope| {
            loop {
                if size_holds_until.take_if(|until| *until <= Instant::now()).is_some() {
                    self.terminal.set_viewer_size(None);
                }
                let limit = size_holds_until.map(|until| until.saturating_duration_since(Instant::now()));
                if !self.io.is_readable_within(&socket.listener, limit)? {
                    continue;
                }
                let Ok((stream, request)) = take_request(socket) else { continue };

                if let Request::Look { look: Look { size: Some(size), .. }, .. } = request {
                    self.terminal.set_viewer_size(Some(size));
                    size_holds_until = Some(Instant::now() + SIZE_HOLDS_FOR);
                }
                // It fails only if the viewer has gone.
                scope.spawn(move || drop(self.answer(stream, request)));
            }
        })
    }

    fn answer(&self, mut stream: UnixStream, request: Request) -> io::Result<()> {
        match request {
            Request::Look { look, longest_wait } => {
                let screen: Result<AgentScreen> = Ok(self.terminal.screen_after(look.seen, longest_wait));
                socket::send(&mut stream, &screen)
            }
            Request::Type(typing) => socket::send(&mut stream, &self.take_typing(typing)),
        }
    }

    fn take_typing(&self, typing: Typing) -> Result<()> {
        let cannot_type = |cause| Error::io("type at it", cause);
        let line = match typing {
            Typing::Keys(keys) => return self.terminal.type_keys(self.io, &keys).map_err(cannot_type),
            Typing::Line(line) => line,
        };

        // A dialog ignores a paste, and would take the Enter as a yes to whatever is selected.
        let mut is_at_dialog = (self.is_dialog)(&self.terminal.screen());
        if !is_at_dialog {
            let may_enter = |screen: &Screen| {
                is_at_dialog = (self.is_dialog)(screen);
                !is_at_dialog
            };
            // A control sequence in it could end the paste early.
            self.terminal.type_line(self.io, &text::harmless(&line), may_enter).map_err(cannot_type)?;
        }
        if is_at_dialog {
            return Err(Error::refused("it shows a dialog, which would take Enter as its answer")
                .hint("answer that with single keys first"));
        }
        Ok(())
    }
}

fn take_request(socket: &PrivateSocket) -> io::Result<(UnixStream, Request)> {
    let (mut stream, _) = socket.listener.accept()?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let request = socket::receive(&mut stream)?;
    Ok((stream, request))
}

/// The way to one program's screen.
pub struct Viewer(UnixStream);

impl Viewer {
    /// `None` if no program is behind `socket`.
    pub fn connect(socket: &Path) -> Option<Self> {
        UnixStream::connect(socket).ok().map(Self)
    }

    pub fn look(self, look: Look, longest_wait: Duration) -> Result<AgentScreen> {
        self.ask(&Request::Look { look, longest_wait }, longest_wait + PATIENCE)
    }

    pub fn type_in(self, typing: Typing) -> Result<()> {
        self.ask(&Request::Type(typing), PATIENCE)
    }

    fn ask<T: DeserializeOwned>(self, request: &Request, patience: Duration) -> Result<T> {
        let Self(mut stream) = self;
        let mut exchange = || {
            stream.set_read_timeout(Some(patience))?;
            socket::send(&mut stream, request)?;
            socket::receive::<Result<T>>(&mut stream)
        };
        exchange().map_err(|cause| Error::io("reach the agent's terminal", cause))?
    }
}
