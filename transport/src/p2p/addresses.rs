//! Where hosts may be found. An address is only ever a hint: the handshake decides who is there.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use super::HostId;
use super::wire::Listening;
use crate::durable;

/// For one host from one source.
pub(super) const MAX_ADDRESSES: usize = 8;
const MAX_DISCOVERED_HOSTS: usize = 1024;

pub(super) struct AddressBook {
    path: PathBuf,
    /// Where each host was when we last spoke. Kept on disk, for networks without multicast.
    confirmed: BTreeMap<HostId, Vec<SocketAddr>>,
    discovered: HashMap<HostId, Vec<SocketAddr>>,
}

impl AddressBook {
    pub fn open(dir: &Path) -> Self {
        let path = dir.join("addresses.json");
        let saved = durable::read(&path).ok().flatten().unwrap_or_else(|| b"{}".into());
        let confirmed = serde_json::from_slice(&saved).unwrap_or_else(|error| {
            tracing::warn!("{} is damaged, so hosts must be found anew: {error}", path.display());
            BTreeMap::new()
        });
        Self { path, confirmed, discovered: HashMap::new() }
    }

    pub fn hints(&self, host: HostId) -> impl Iterator<Item = SocketAddr> {
        self.confirmed.get(&host).into_iter().chain(self.discovered.get(&host)).flatten().copied()
    }

    /// mDNS answers may be partial, so they add to what is known.
    pub fn discover(&mut self, host: HostId, addresses: Vec<SocketAddr>) {
        if self.discovered.len() >= MAX_DISCOVERED_HOSTS {
            self.discovered.retain(|host, _| self.confirmed.contains_key(host));
        }
        let known = self.discovered.entry(host).or_default();
        *known = distinct(addresses.into_iter().chain(known.drain(..)), MAX_ADDRESSES);
    }

    /// Earlier addresses stay behind the new: one given by hand may be the only way through a NAT.
    pub fn confirm(&mut self, host: HostId, address: SocketAddr) {
        let known = self.confirmed.entry(host).or_default();
        if known.contains(&address) {
            return;
        }
        known.insert(0, address);
        known.truncate(MAX_ADDRESSES);
        let saved = serde_json::to_vec_pretty(&self.confirmed).expect("addresses have a JSON form");
        if let Err(error) = durable::replace(&self.path, &saved) {
            tracing::warn!("{error}");
        }
    }
}

pub(super) fn distinct(addresses: impl IntoIterator<Item = SocketAddr>, limit: usize) -> Vec<SocketAddr> {
    let mut kept = Vec::new();
    for address in addresses {
        if kept.len() < limit && !kept.contains(&address) {
            kept.push(address);
        }
    }
    kept
}

/// A link-local IPv6 address means nothing on another host, whose interfaces differ.
fn travels(ip: IpAddr) -> bool {
    !matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local())
}

impl Listening {
    /// How a listener on `local` can be reached.
    pub fn on(local: SocketAddr) -> Self {
        let mut ips = vec![local.ip()];
        if local.ip().is_unspecified() {
            ips = if_addrs::get_if_addrs().unwrap_or_default().iter().map(if_addrs::Interface::ip).collect();
            ips.retain(|ip| travels(*ip) && !ip.is_loopback() && (ip.is_ipv4() || local.is_ipv6()));
            ips.sort_by_key(IpAddr::is_ipv6);
        }
        let addresses = ips.into_iter().map(|ip| SocketAddr::new(ip, local.port()));
        Self { port: local.port(), addresses: distinct(addresses, MAX_ADDRESSES) }
    }

    /// Where the host that sent this from `remote` probably listens.
    pub fn seen_from(&self, mut remote: SocketAddr) -> SocketAddr {
        remote.set_ip(remote.ip().to_canonical());
        remote.set_port(self.port);
        remote
    }

    /// The addresses worth telling other hosts, for a host that was met at `met`.
    pub fn to_share(&self, met: SocketAddr) -> Vec<SocketAddr> {
        let all = [met].into_iter().chain(self.addresses.iter().copied());
        let usable = |ip: IpAddr| travels(ip) && (met.ip().is_loopback() || !ip.is_loopback());
        let mut shared = distinct(all.filter(|address| usable(address.ip())), MAX_ADDRESSES);
        shared.sort();
        shared
    }
}
