//! How commands speak to their node: through named pipes in its folder.
//!
//! Unlike a socket, a pipe has no limit on its path and works from a sandbox without network
//! access. Opening `bell` for writing fails unless a node is reading it. A [`Ring`] is one line
//! there. An [`Order`] is a file in `orders/`, beside a pipe for the reply.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{CallError, HostId, HostKey, Obstacle};

/// The node writes this each second while it works on an order.
pub(super) const WORKING: u8 = 0;
/// The node writes this, then the reply's length in 8 bytes, then the reply.
pub(super) const REPLY: u8 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Ring {
    Mail(String, HostId),
    Announce(String),
    Reload,
    Order(String),
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    Status,
    /// `asked` is by the boot clock, so a node that was paused knows that the call is stale.
    Call {
        group: String,
        host: HostId,
        request: ByteBuf,
        asked: Duration,
        patience: Duration,
    },
    Knock {
        host: HostKey,
        hints: Vec<SocketAddr>,
        request: ByteBuf,
    },
}

pub(super) type CallReply = Result<ByteBuf, CallError>;
pub(super) type KnockReply = Result<ByteBuf, Obstacle>;

/// A running node's account of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    /// Its process.
    pub pid: u32,
    /// The host that it speaks for.
    pub id: HostId,
    /// Its TCP port.
    pub port: u16,
    /// Where other hosts can dial it.
    pub addresses: Vec<SocketAddr>,
    /// Whether it uses mDNS.
    pub discovery: bool,
    /// Its link to each other host of each group.
    pub peers: Vec<PeerStatus>,
}

/// The state of one link.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PeerStatus {
    /// The group's name.
    pub group: String,
    /// The other host.
    pub host: HostId,
    /// Whether its heartbeats are arriving.
    pub online: bool,
    /// As last measured.
    pub round_trip_ms: Option<f64>,
    /// Where it was met.
    pub address: Option<SocketAddr>,
    /// Why the last dial failed.
    pub obstacle: Option<Obstacle>,
}

/// The files in a node's folder that commands use.
#[derive(Clone, Debug)]
pub(super) struct Paths(pub PathBuf);

impl Paths {
    pub fn bell(&self) -> PathBuf {
        self.0.join("bell")
    }

    /// Held by the node, whose process id it contains.
    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    pub fn orders(&self) -> PathBuf {
        self.0.join("orders")
    }

    /// An order's file and its reply pipe.
    pub fn order(&self, id: &str) -> [PathBuf; 2] {
        ["order", "reply"].map(|kind| self.orders().join(format!("{id}.{kind}")))
    }
}
