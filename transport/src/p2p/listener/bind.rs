//! Opens the node's port. It takes the same one as last time if it can, since other hosts remember
//! that, and without mDNS have no way to learn another.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

use crate::{NodeError, Result, durable};

const ANY_PORT: u16 = 0;
const ACCEPT_QUEUE: i32 = 1024;

/// Listens on `wanted`, or everywhere.
pub(in crate::p2p) fn bind(dir: &Path, wanted: Option<SocketAddr>) -> Result<TcpListener> {
    let port_file = dir.join("port");
    let last_port = durable::read(&port_file)?.and_then(|text| serde_json::from_slice(&text).ok());

    let mut last_failure = None;
    for address in addresses_to_try(wanted, last_port) {
        match listen(address) {
            Ok((listener, port)) => {
                if last_port != Some(port) {
                    durable::replace(&port_file, port.to_string().as_bytes())?;
                }
                return Ok(listener);
            }
            Err(source) => last_failure = Some(NodeError::Listen { address, source }),
        }
    }
    Err(last_failure.expect("some address was tried").into())
}

fn addresses_to_try(wanted: Option<SocketAddr>, last_port: Option<u16>) -> Vec<SocketAddr> {
    let ips: &[IpAddr] = match wanted {
        Some(wanted) => &[wanted.ip()],
        // The first serves IPv4 as well. The second is for a machine without IPv6.
        None => &[Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()],
    };
    let ports: &[u16] = match (wanted, last_port) {
        (Some(wanted), _) if wanted.port() != ANY_PORT => &[wanted.port()],
        (_, Some(last_port)) => &[last_port, ANY_PORT],
        (_, None) => &[ANY_PORT],
    };

    let mut addresses = Vec::new();
    for port in ports {
        addresses.extend(ips.iter().map(|ip| SocketAddr::new(*ip, *port)));
    }
    addresses
}

/// The listener, and the port that it got.
fn listen(address: SocketAddr) -> io::Result<(TcpListener, u16)> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    // The last node's connections may linger on this port.
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(ACCEPT_QUEUE)?;

    let listener = TcpListener::from_std(socket.into())?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}
