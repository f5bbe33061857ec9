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
    /// Text, which is pasted, and then Enter. It is refused unless a known CLI shows its input and asks nothing.
    Line(String),
    /// Keys, as a terminal sends them.
    Keys(#[serde(with = "serde_bytes")] Vec<u8>),
}

#[derive(Serialize, Deserialize)]
enum Request {
    Look { look: Look, longest_wait: Duration },
    Type(Typing),
}

/// What would become of a line that is typed at a program.
#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    Ready,
    /// It would ignore the text, and take the Enter as a yes to whatever is selected.
    Asking,
    /// Its input does not show, so the line could be lost.
    NoInput,
}

pub type JudgeReadiness = Arc<dyn Fn(&Screen) -> Readiness + Send + Sync>;

pub(super) fn serve(
    socket: PrivateSocket,
    terminal: Arc<Terminal>,
    judge: JudgeReadiness,
) -> io::Result<OwnedThread> {
    OwnedThread::spawn_for_io(move |io| {
        let server = Server { terminal: &terminal, judge: &judge, io: &io };
        // It fails when the thread is to stop.
        let _ = server.accept_all(&socket);
    })
}

struct Server<'a> {
    terminal: &'a Terminal,
    judge: &'a JudgeReadiness,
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

        (self.judge)(&self.terminal.screen()).require()?;

        // A long line may push the input out of view, so only a dialog holds the Enter back.
        let mut is_asking = false;
        let may_enter = |screen: &Screen| {
            is_asking = (self.judge)(screen) == Readiness::Asking;
            !is_asking
        };
        // A control sequence in it could end the paste early.
        self.terminal.type_line(self.io, &text::harmless(&line), may_enter).map_err(cannot_type)?;
        if is_asking { Readiness::Asking.require() } else { Ok(()) }
    }
}

impl Readiness {
    fn require(self) -> Result<()> {
        match self {
            Self::Ready => Ok(()),
            Self::Asking => Err(Error::refused("it is asking something, and would take Enter as its answer")
                .hint("answer that first, as a permission request or with single keys")),
            Self::NoInput => Err(Error::refused("its screen shows no input to type in")
                .hint("wait until it has started, or look at its screen and press single keys")),
        }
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
