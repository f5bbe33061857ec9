//! A two-way channel made of a ZeroMQ PUSH and a PULL, each behind the gate.
//!
//! One host dials both connections, so it is enough that either host can reach the other.

use std::io;
use std::net::SocketAddr;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use zeromq::{PullSocket, PushSocket, Socket, SocketRecv, SocketSend};

use super::gate::{self, Ready, Role};
use crate::{random_bytes, random_hex};

/// Dropping it closes both connections.
pub(super) struct Pipe {
    push: PushSocket,
    pull: PullSocket,
    pumps: JoinSet<io::Result<()>>,
    trust: Option<oneshot::Sender<()>>,
    pub remote: SocketAddr,
}

impl Pipe {
    pub async fn dial(address: SocketAddr) -> io::Result<Self> {
        let identity = random_bytes::<16>().map(|byte| byte | 1); // ZMTP reserves a leading zero.
        let open = async |role| {
            let mut stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            gate::shake_hands(&mut stream, Some(Ready { role, identity: identity.to_vec() })).await?;
            Ok::<_, io::Error>(stream)
        };
        let (outgoing, incoming) = tokio::try_join!(open(Role::Push), open(Role::Pull))?;
        Self::over(outgoing, incoming).await
    }

    /// Takes over two connections whose ZMTP handshakes are done.
    pub async fn over(mut outgoing: TcpStream, incoming: TcpStream) -> io::Result<Self> {
        let remote = incoming.peer_addr()?;
        let (push, from_push) = private_socket::<PushSocket>(Role::Push).await?;
        let (pull, to_pull) = private_socket::<PullSocket>(Role::Pull).await?;
        let mut from_push = BufReader::with_capacity(gate::MAX_FRAME_BYTES, from_push);
        let (trust, trusted) = oneshot::channel();
        let mut pumps = JoinSet::new();
        pumps.spawn(gate::admit_frames(incoming, to_pull, async { trusted.await.is_ok() }));
        pumps.spawn(async move {
            let (mut reader, mut writer) = outgoing.split();
            tokio::select! {
                copied = tokio::io::copy_buf(&mut from_push, &mut writer) => copied.map(drop),
                // A PULL never speaks, so this is the connection's end.
                spoke = reader.read_u8() => spoke.map(drop),
            }
        });
        Ok(Self { push, pull, pumps, trust: Some(trust), remote })
    }

    /// Lifts the limit on how much the other side may send.
    pub fn trust(&mut self) {
        if let Some(trust) = self.trust.take() {
            let _ = trust.send(());
        }
    }

    /// Queues a message. Only an answer shows that it arrived.
    pub async fn send(&mut self, message: Vec<u8>) -> io::Result<()> {
        self.push.send(message.into()).await.map_err(io::Error::other)
    }

    /// Cancel-safe.
    pub async fn receive(&mut self) -> io::Result<Vec<u8>> {
        tokio::select! {
            biased;
            message = self.pull.recv() => message.map_err(io::Error::other)?.try_into().map_err(io::Error::other),
            ended = self.pumps.join_next() => match ended {
                Some(Ok(Err(error))) => Err(error),
                _ => Err(io::ErrorKind::UnexpectedEof.into()),
            },
        }
    }
}

impl Drop for Pipe {
    // A PULL's stream holds a waker that holds the stream, so a drop alone would leak it.
    fn drop(&mut self) {
        self.pull.backend().shutdown();
    }
}

/// A ZeroMQ socket whose one peer is the returned stream, met on a path that is gone afterwards.
async fn private_socket<S: Socket>(role: Role) -> io::Result<(S, UnixStream)> {
    let (path, _dir) = meeting_place()?;
    let listener = UnixListener::bind(&path)?;
    let mut socket = S::new();
    let connect = async { socket.connect(&format!("ipc://{path}")).await.map_err(io::Error::other) };
    let accept = async {
        let (mut stream, _) = listener.accept().await?;
        if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        gate::shake_hands(&mut stream, Some(Ready { role: role.opposite(), identity: Vec::new() })).await?;
        Ok(stream)
    };
    let ((), stream) = tokio::try_join!(connect, accept)?;
    Ok((socket, stream))
}

/// On Linux an abstract name, which needs no room on a disk and which a kill cannot leave behind.
fn meeting_place() -> io::Result<(String, Option<TempDir>)> {
    if cfg!(target_os = "linux") {
        return Ok((format!("\0clawteam-{}", random_hex::<16>()), None));
    }
    // Not under the data dir or TMPDIR: a socket's path holds only about 100 bytes.
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let dir = tempfile::Builder::new().prefix("clawteam-").permissions(private).tempdir_in("/tmp")?;
    Ok((format!("{}/gate", dir.path().display()), Some(dir)))
}
