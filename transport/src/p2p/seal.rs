//! A Noise IK session over a pipe.
//!
//! Its keys are fresh for each session and direction, and its messages are counted. So a frame
//! that is altered, replayed, reflected, reordered or dropped ends the session, and the layers
//! above see an exact prefix of what was sent.

#[cfg(test)]
mod tests;

use std::io::{self, Read};
use std::net::SocketAddr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use snow::{Builder, HandshakeState, TransportState};

use super::HostKey;
use super::gate::MAX_FRAME_BYTES;
use super::keys::KeyPair;
use super::pipe::Pipe;
use super::wire::{self, Frame, Hello, Welcome};
use crate::MAX_LETTER_BYTES;

const TAG_BYTES: usize = 16;
/// Each piece of a frame ends with one of these.
const LAST: u8 = 0;
const MORE: u8 = 1;
const PIECE_BYTES: usize = MAX_FRAME_BYTES - TAG_BYTES - 1;
const MAX_WHOLE_BYTES: usize = MAX_LETTER_BYTES + (1 << 20);
const HANDSHAKE_OVERHEAD_BYTES: usize = 96;

fn keyed(keys: &KeyPair) -> Result<Builder<'_>, snow::Error> {
    let pattern = "Noise_IK_25519_ChaChaPoly_BLAKE2s".parse()?;
    Builder::new(pattern).prologue(wire::PROTOCOL)?.local_private_key(&keys.private)
}

/// A session whose first message has been read, but not answered.
pub(super) struct Handshake {
    pipe: Pipe,
    state: HandshakeState,
}

pub(super) struct Session {
    pipe: Pipe,
    state: TransportState,
    partial: Vec<u8>,
}

impl Handshake {
    /// The dialler's half. Success proves that the listener holds the private half of `host`.
    pub async fn initiate(
        pipe: Pipe,
        keys: &KeyPair,
        host: HostKey,
        hello: &Hello,
    ) -> io::Result<(Session, Welcome)> {
        let state = keyed(keys).and_then(|noise| noise.remote_public_key(&host.0)?.build_initiator());
        let mut handshake = Self { pipe, state: state.map_err(io::Error::other)? };
        handshake.write(hello).await?;
        let welcome = handshake.read().await?;
        Ok((handshake.finish()?, welcome))
    }

    /// The listener's half. This message could be a replay: only a frame after it proves the key.
    pub async fn hear(pipe: Pipe, keys: &KeyPair) -> io::Result<(Self, HostKey, Hello)> {
        let state = keyed(keys).and_then(Builder::build_responder).map_err(io::Error::other)?;
        let mut handshake = Self { pipe, state };
        let hello = handshake.read().await?;
        let key = handshake.state.get_remote_static().and_then(|key| key.try_into().ok());
        let key = key.map(HostKey).filter(|key| keys.shares_a_secret_with(*key));
        Ok((handshake, key.ok_or(io::ErrorKind::InvalidData)?, hello))
    }

    pub async fn answer(mut self, welcome: &Welcome) -> io::Result<Session> {
        self.write(welcome).await?;
        self.finish()
    }

    async fn write(&mut self, payload: &impl Serialize) -> io::Result<()> {
        let payload = wire::encode(payload);
        let mut message = vec![0; payload.len() + HANDSHAKE_OVERHEAD_BYTES];
        let length = self.state.write_message(&payload, &mut message).map_err(io::Error::other)?;
        message.truncate(length);
        self.pipe.send(message).await
    }

    async fn read<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let message = self.pipe.receive().await?;
        let mut payload = vec![0; message.len()];
        let length = self.state.read_message(&message, &mut payload).map_err(io::Error::other)?;
        wire::decode(&payload[..length])
    }

    fn finish(self) -> io::Result<Session> {
        let state = self.state.into_transport_mode().map_err(io::Error::other)?;
        Ok(Session { pipe: self.pipe, state, partial: Vec::new() })
    }
}

impl Session {
    pub fn remote(&self) -> SocketAddr {
        self.pipe.remote
    }

    pub fn trust(&mut self) {
        self.pipe.trust();
    }

    pub async fn send(&mut self, frame: Frame) -> io::Result<()> {
        let encoded = wire::encode(&frame);
        let (mut rest, mut left, mut plain) = (&encoded[..], encoded.len(), Vec::new());
        loop {
            plain.resize(left.min(PIECE_BYTES), 0);
            rest.read_exact(&mut plain)?;
            left -= plain.len();
            plain.push(if left > 0 { MORE } else { LAST });
            let mut sealed = vec![0; plain.len() + TAG_BYTES];
            self.state.write_message(&plain, &mut sealed).map_err(io::Error::other)?;
            self.pipe.send(sealed).await?;
            if left == 0 {
                return Ok(());
            }
            // Lets the other host open this piece while we seal the next.
            tokio::task::yield_now().await;
        }
    }

    /// The next frame, or `None` for a piece of one. Cancel-safe.
    pub async fn receive_piece(&mut self) -> io::Result<Option<Frame>> {
        let sealed = self.pipe.receive().await?;
        let start = self.partial.len();
        if start > MAX_WHOLE_BYTES {
            return Err(io::Error::other("an oversized frame"));
        }
        self.partial.resize(start + sealed.len(), 0);
        let length =
            self.state.read_message(&sealed, &mut self.partial[start..]).map_err(io::Error::other)?;
        self.partial.truncate(start + length);
        match self.partial.pop() {
            Some(MORE) if length > 0 => Ok(None),
            Some(LAST) if length > 0 => wire::decode(&std::mem::take(&mut self.partial)).map(Some),
            _ => Err(io::Error::other("a malformed piece")),
        }
    }

    pub async fn receive(&mut self) -> io::Result<Frame> {
        loop {
            if let Some(frame) = self.receive_piece().await? {
                return Ok(frame);
            }
        }
    }

    /// Stays until the other side hangs up, since closing would discard what is still queued.
    pub async fn linger(mut self) {
        while self.pipe.receive().await.is_ok() {}
    }
}
