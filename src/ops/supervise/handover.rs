//! How a spawn hands a run to its supervisor, and hears how the start went.
//!
//! The request passes through a socket in a private folder that is then removed. So the environment,
//! however large or oddly named, reaches neither a command line nor the disk.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};

use crate::base::settings::Backend;
use crate::base::{Environment, Error, Name, Result};
use crate::clis::Invocation;
use crate::ops::agents::SUPERVISOR_SUBCOMMAND;
use crate::process::backend::{self, Place, Title};
use crate::process::socket::{PrivateSocket, receive, send};

const CONNECT_WITHIN: Timespec = Timespec { tv_sec: 10, tv_nsec: 0 };

/// All that a supervisor needs.
#[derive(Serialize, Deserialize)]
pub struct RunRequest {
    /// The agent's, and the supervisor's own.
    pub environment: Environment,
    pub team: Name,
    /// The id of the new run.
    pub run: String,
    /// The hold key of the run that it replaces.
    pub continues: Option<String>,
    /// How many times the agent is brought back after a crash.
    pub restart: u32,
    /// Whether the run before went down with the machine.
    pub was_lost: bool,
    pub invocation: Invocation,
}

/// How a start went. It holds the question of an agent that needs a person.
pub type Answer = Result<Option<String>>;

/// What a supervisor gets from its spawn.
pub struct Received {
    pub request: RunRequest,
    /// Where the backend has put the supervisor.
    pub place: Place,
    pub spawn: WaitingSpawn,
}

/// The supervisor's line to the spawn, which waits for one answer.
pub struct WaitingSpawn {
    stream: Option<UnixStream>,
}

/// Has `backend` start a supervisor with the variables of `window`, and waits until that has started
/// the agent.
pub fn hand_over(request: &RunRequest, backend: Backend, window: &Environment) -> Answer {
    let socket = PrivateSocket::listen("orders").map_err(cannot_hand_over)?;

    let title = Title { group: &request.team, name: &request.invocation.agent };
    let command =
        [request.environment.program.as_os_str(), SUPERVISOR_SUBCOMMAND.as_ref(), socket.path.as_os_str()];
    let place = backend::start(backend, window, title, &command)?;

    let answer = accept(socket, backend).and_then(|stream| ask(stream, request, &place));
    if answer.is_err() {
        // A user's tmux may be set to keep the panes of programs that have ended.
        place.close(window, SUPERVISOR_SUBCOMMAND);
    }
    answer
}

/// Waits for the supervisor to connect, and then removes the socket.
fn accept(socket: PrivateSocket, backend: Backend) -> Result<UnixStream> {
    let mut waiting = [PollFd::new(&socket.listener, PollFlags::IN)];
    let ready = poll(&mut waiting, Some(&CONNECT_WITHIN)).map_err(|cause| cannot_hand_over(cause.into()))?;
    if ready == 0 {
        let silence = format!("the {backend} backend started nothing within {} s", CONNECT_WITHIN.tv_sec);
        return Err(Error::system(silence).hint("try `clawteam spawn subprocess`"));
    }
    let (stream, _) = socket.listener.accept().map_err(cannot_hand_over)?;
    Ok(stream)
}

fn ask(mut stream: UnixStream, request: &RunRequest, place: &Place) -> Answer {
    send(&mut stream, &(request, place)).map_err(cannot_hand_over)?;
    receive::<Answer>(&mut stream).map_err(cannot_hand_over)?
}

/// Fetches the request that waits at `socket`.
pub fn fetch(socket: &Path) -> Result<Received> {
    let cannot_reach = |cause| Error::io("reach `clawteam spawn`", cause);
    let mut stream = UnixStream::connect(socket).map_err(cannot_reach)?;
    let (request, place) = receive(&mut stream).map_err(cannot_reach)?;
    Ok(Received { request, place, spawn: WaitingSpawn { stream: Some(stream) } })
}

impl WaitingSpawn {
    /// Whether it has yet to be answered.
    pub fn is_waiting(&self) -> bool {
        self.stream.is_some()
    }

    /// Says whether the spawn heard it. It does not if it has been answered already, or was
    /// interrupted, and then it undoes nothing.
    pub fn answer(&mut self, answer: Answer) -> bool {
        match self.stream.take() {
            Some(mut stream) => send(&mut stream, &answer).is_ok(),
            None => false,
        }
    }
}

fn cannot_hand_over(cause: io::Error) -> Error {
    Error::io("hand the agent to its supervisor", cause)
}
