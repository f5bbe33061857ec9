//! Makes a channel of a dialler's two connections, which arrive separately and in either order.

use std::collections::HashMap;
use std::io;

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use crate::p2p::channel::Channel;
use crate::p2p::zmtp::{self, Ready, Role};

#[derive(Default)]
pub(super) struct Pairing {
    /// The tasks that have one connection, by the READY that the other will send.
    waiting: Mutex<HashMap<Ready, oneshot::Sender<TcpStream>>>,
}

impl Pairing {
    /// The first of the two connections gets the channel. The second is handed to it, and gets `None`.
    pub async fn pair(&self, mut stream: TcpStream) -> io::Result<Option<Channel>> {
        stream.set_nodelay(true)?;
        let theirs = zmtp::shake_hands(&mut stream, None).await?;
        let their_role = theirs.role;

        let (sender, second) = oneshot::channel();
        {
            // One lock for the look and the insert, or the two could each wait for the other.
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, first| !first.is_closed());
            if let Some(first) = waiting.remove(&theirs) {
                let _ = first.send(stream);
                return Ok(None);
            }
            waiting.insert(Ready { role: their_role.opposite(), ..theirs }, sender);
        }
        let second = second.await.map_err(io::Error::other)?;

        // What the dialler pushes comes in here.
        let channel = match their_role {
            Role::Push => Channel::over(second, stream).await?,
            Role::Pull => Channel::over(stream, second).await?,
        };
        Ok(Some(channel))
    }
}
