//! A socket that only this user can reach, on which each side sends one value.

use std::fs::Permissions;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::base::msgpack;

/// Dropping it removes the socket.
pub struct PrivateSocket {
    pub listener: UnixListener,
    pub path: PathBuf,
    _dir: TempDir,
}

impl PrivateSocket {
    pub fn listen(name: &str) -> io::Result<Self> {
        // Not under the data dir: a socket's path holds only about 100 bytes.
        let dir = tempfile::Builder::new()
            .prefix("clawteam-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in("/tmp")?;
        let path = dir.path().join(name);
        Ok(Self { listener: UnixListener::bind(&path)?, path, _dir: dir })
    }
}

/// The value's end is marked by closing this half of the stream.
pub fn send(stream: &mut UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all(&msgpack::encode(value))?;
    stream.shutdown(Shutdown::Write)
}

pub fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> io::Result<T> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    msgpack::decode(&bytes).map_err(|_| io::Error::other("it left without a word"))
}
