//! Giving each worktree ports of its own, so that the servers and tests of several can run at once.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::Path;

use tokio::net::TcpSocket;

use crate::base::Result;
use crate::store::ports::PortStore;

/// The variable that holds the first port of a worktree's block.
pub const PORT_VARIABLE: &str = "CLAWTEAM_PORT";

/// The first port of the worktree at `dir`, which is an agent's or the check's. It keeps the block that it has,
/// since what listens there may well be its own.
pub fn first_port(dir: &Path) -> Result<u16> {
    match PortStore::of_worktree(dir).get()? {
        Some(first) => Ok(first),
        None => allot_ports(dir),
    }
}

/// Gives a new worktree a block in which nothing listens, whatever an earlier one at `dir` had.
pub fn allot_ports(dir: &Path) -> Result<u16> {
    PortStore::of_worktree(dir).allot(is_free)
}

/// A server that listens on all addresses is in the way of these too. No other failure says that the port is
/// taken: the machine may have no IPv6.
fn is_free(port: u16) -> bool {
    let attempts = [
        TcpSocket::new_v4().and_then(|socket| socket.bind((Ipv4Addr::LOCALHOST, port).into())),
        TcpSocket::new_v6().and_then(|socket| socket.bind((Ipv6Addr::LOCALHOST, port).into())),
    ];
    !attempts.iter().any(|attempt| attempt.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::AddrInUse))
}
