//! What hosts say to each other, as MessagePack with named fields.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Parcel;

/// Mixed into every handshake, so that hosts with different protocols never understand each other.
pub(super) const PROTOCOL: &[u8] = b"clawteam/1";
const MAX_NESTING: usize = 16;

/// Inside the dialler's handshake message.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Hello {
    /// The group's id, or `None` from a guest who asks to join.
    pub group: Option<String>,
    pub listening: Listening,
}

/// Inside the listener's handshake message.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Welcome {
    Open(Listening),
    /// The dialler is not in that group here, or there is no such group.
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Listening {
    pub port: u16,
    pub addresses: Vec<SocketAddr>,
}

/// Everything after the handshake.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Frame {
    /// Opens each session, and then shows that its sender is alive.
    Beat(Beat),
    Mail {
        version: u64,
        parcels: Vec<Parcel>,
    },
    /// The oldest `Mail` not yet acked in this session is on disk, but for these.
    Ack {
        refused: Vec<Refusal>,
    },
    Call {
        id: u64,
        /// The caller will not ask again for the answer to any call before this one.
        oldest_open: u64,
        /// By the callee's clock.
        expires: Duration,
        request: ByteBuf,
    },
    /// No `body` means that the call came too late, and was not run.
    Answer {
        id: u64,
        body: Option<ByteBuf>,
    },
    Roster(ByteBuf),
    Announcement,
    /// The sender no longer counts the receiver as a peer, and waits for it to hang up.
    Goodbye,
    /// A guest's one request, and the reply to it.
    Knock(ByteBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Beat {
    /// Changes when the sender has forgotten which calls it ran.
    pub run: u64,
    pub clock: Duration,
    /// The receiver's last clock, plus the time that the sender has had it.
    pub echo: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Refusal {
    pub index: usize,
    pub reason: String,
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("these types have a MessagePack form")
}

pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> io::Result<T> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(MAX_NESTING);
    T::deserialize(&mut reader).map_err(io::Error::other)
}
