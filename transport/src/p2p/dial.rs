//! Opens sessions to other hosts.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::HostKey;
use super::addresses::{MAX_ADDRESSES, distinct};
use super::node::Shared;
use super::pipe::Pipe;
use super::seal::{Handshake, Session};
use super::wire::{Frame, Hello, Listening, Welcome};

pub(super) const DIAL_TIMEOUT: Duration = Duration::from_secs(3);
const KNOCK_TIMEOUT: Duration = Duration::from_millis(4500);
const KNOCK_RETRY: Duration = Duration::from_millis(150);

/// Why there is no session with a host, from the least progress to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// No address is known.
    #[error("no address is known for it")]
    NotFound,
    /// Its addresses give no answer.
    #[error("it does not answer: it is off, or its port is blocked")]
    NoAnswer,
    /// The machine answered, but no node listens on the port.
    #[error("its node is not running, or its port is closed")]
    PortClosed,
    /// Whatever listens there does not hold the host's key.
    #[error("something else listens at its address")]
    WrongHost,
    /// The host does not count us as a member.
    #[error("it does not trust this host")]
    NotTrusted,
}

/// A session whose other end has proved its key.
pub(super) struct Met {
    pub session: Session,
    pub listening: Listening,
    /// The frame that gave the proof, if it was the other host that dialled.
    pub first_frame: Option<Frame>,
}

/// Tries every address at once, and keeps the first session that is welcomed.
pub(super) async fn dial(
    shared: Arc<Shared>,
    host: HostKey,
    group: Option<String>,
    hints: Vec<SocketAddr>,
) -> Result<Met, Obstacle> {
    let known: Vec<_> = shared.addresses().hints(host.id()).collect();
    // A node confined to loopback neither listens nor dials beyond it.
    let allowed = |address: &SocketAddr| address.ip().is_loopback() || !shared.local.ip().is_loopback();
    let mut attempts = JoinSet::new();
    for address in distinct(hints.into_iter().chain(known).filter(allowed), 3 * MAX_ADDRESSES) {
        attempts.spawn(timeout(DIAL_TIMEOUT, dial_one(shared.clone(), address, host, group.clone())));
    }
    let mut furthest = Obstacle::NotFound;
    while let Some(attempt) = attempts.join_next().await {
        match attempt {
            Ok(Ok(Ok(met))) => return Ok(met),
            Ok(Ok(Err(Obstacle::NotTrusted))) => return Err(Obstacle::NotTrusted),
            Ok(Ok(Err(obstacle))) => furthest = furthest.max(obstacle),
            _ => furthest = furthest.max(Obstacle::NoAnswer),
        }
    }
    Err(furthest)
}

async fn dial_one(
    shared: Arc<Shared>,
    address: SocketAddr,
    host: HostKey,
    group: Option<String>,
) -> Result<Met, Obstacle> {
    let pipe = Pipe::dial(address).await.map_err(|error| match error.kind() {
        io::ErrorKind::ConnectionRefused => Obstacle::PortClosed,
        io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => Obstacle::WrongHost,
        _ => Obstacle::NoAnswer,
    })?;
    let hello = Hello { group, listening: Listening::on(shared.local) };
    match Handshake::initiate(pipe, &shared.keys, host, &hello).await {
        Ok((mut session, Welcome::Open(listening))) => {
            session.trust();
            shared.addresses().confirm(host.id(), address);
            Ok(Met { session, listening, first_frame: None })
        }
        Ok((_, Welcome::Unknown)) => Err(Obstacle::NotTrusted),
        Err(_) => Err(Obstacle::WrongHost),
    }
}

/// Puts a guest's request to `host`, trying until it is found or a few seconds have passed.
pub(super) async fn knock(
    shared: Arc<Shared>,
    host: HostKey,
    hints: Vec<SocketAddr>,
    request: Vec<u8>,
) -> Result<Vec<u8>, Obstacle> {
    let deadline = Instant::now() + KNOCK_TIMEOUT;
    let (mut dials, mut furthest) = (JoinSet::new(), Obstacle::NotFound);
    while Instant::now() < deadline {
        // Overlapping, so that an address from mDNS need not wait behind a dead one.
        dials.spawn(dial(shared.clone(), host, None, hints.clone()));
        let pause = sleep(KNOCK_RETRY);
        tokio::pin!(pause);
        loop {
            tokio::select! {
                () = &mut pause => break,
                Some(Ok(dialled)) = dials.join_next() => match dialled {
                    Err(obstacle) => furthest = furthest.max(obstacle),
                    Ok(Met { mut session, .. }) => {
                        if session.send(Frame::Knock(request.clone().into())).await.is_ok()
                            && let Ok(Ok(Frame::Knock(reply))) = timeout_at(deadline + DIAL_TIMEOUT, session.receive()).await
                        {
                            return Ok(reply.into_vec());
                        }
                    }
                },
            }
        }
    }
    Err(furthest)
}
