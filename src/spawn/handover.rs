//! How a spawn gives a supervisor its orders, and hears how the start went.
//!
//! They pass through a socket in a private folder that is then removed. So the environment,
//! however large or oddly named, reaches neither a command line nor the disk.

use std::fs::Permissions;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::adapter::Invocation;
use super::check::anonymous;
use crate::agent::backend::Place;
use crate::operation::{decode, encode};
use crate::settings::Backend;
use crate::{Environment, Error, ErrorKind, Name, Result};

const CALL_WITHIN: Timespec = Timespec { tv_sec: 10, tv_nsec: 0 };

/// All that a supervisor needs.
#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub environment: Environment,
    pub team: Name,
    pub run: String,
    pub restart: u32,
    pub invocation: Invocation,
}

pub(super) struct Started {
    pub place: Place,
    /// What its screen asks, if it cannot go on without a person.
    pub question: Option<String>,
}

/// The supervisor's end, until it has answered.
pub(super) struct Spawner(UnixStream);

fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> io::Result<T> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    decode(&bytes).map_err(|_| io::Error::other("it left without a word"))
}

fn send(stream: &mut UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all(&encode(value)).and_then(|()| stream.shutdown(Shutdown::Write))
}

impl Orders {
    /// Has `backend` start a supervisor, and waits until that has started the agent.
    pub fn hand_over(self, caller: &Environment, backend: Backend) -> Result<Started> {
        let failed = |cause| Error::io("hand the agent to its supervisor", cause);
        // Not under the data dir: a socket's path holds only about 100 bytes.
        let mut private = tempfile::Builder::new();
        let dir = private
            .prefix("clawteam-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in("/tmp")
            .map_err(failed)?;
        let socket = dir.path().join("orders");
        let listener = UnixListener::bind(&socket).map_err(failed)?;
        // A tmux server that this starts gives its variables to every later window.
        let (caller, driver) = (anonymous(caller), backend.driver());
        let command = [self.environment.program.as_os_str(), "supervise".as_ref(), socket.as_os_str()];
        let place = driver.start(&caller, &self.team, &self.invocation.agent, &command)?;
        let converse = || {
            let mut waiting = [PollFd::new(&listener, PollFlags::IN)];
            if poll(&mut waiting, Some(&CALL_WITHIN)).map_err(|cause| failed(cause.into()))? == 0 {
                let silence =
                    format!("the {backend} backend started nothing within {} s", CALL_WITHIN.tv_sec);
                return Err(Error::new(ErrorKind::System, silence).hint("try `clawteam spawn subprocess`"));
            }
            let (mut stream, _) = listener.accept().map_err(failed)?;
            drop(dir);
            send(&mut stream, &(&self, &place)).and_then(|()| receive(&mut stream)).map_err(failed)?
        };
        let question = converse().inspect_err(|_| driver.close(&caller, &place))?;
        Ok(Started { place, question })
    }

    /// Fetches the orders that wait at `socket`.
    pub fn fetch(socket: &Path) -> Result<(Self, Place, Spawner)> {
        let fetched = UnixStream::connect(socket).and_then(|mut stream| Ok((receive(&mut stream)?, stream)));
        let ((orders, place), stream) =
            fetched.map_err(|cause| Error::io("reach `clawteam spawn`", cause))?;
        Ok((orders, place, Spawner(stream)))
    }
}

impl Spawner {
    /// False if the spawn has been interrupted, and so undoes nothing.
    pub fn answer(mut self, outcome: Result<Option<String>>) -> bool {
        send(&mut self.0, &outcome).is_ok()
    }
}
