//! Where hosts may be found. An address is only ever a hint: the handshake decides who is there.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::HostId;
use crate::durable;

/// For one host from one source.
pub(super) const MAX_ADDRESSES: usize = 8;
/// Anyone on the network can announce hosts, so past this the strangers are forgotten.
const MAX_DISCOVERED_HOSTS: usize = 1024;

pub(super) struct AddressBook {
    path: PathBuf,
    /// Where each host was when we last spoke. Kept on disk, for networks without multicast.
    confirmed: BTreeMap<HostId, Vec<SocketAddr>>,
    /// What mDNS has said.
    discovered: HashMap<HostId, Vec<SocketAddr>>,
}

impl AddressBook {
    /// Hints can be found anew, so a file that cannot be read does not stop the node.
    pub fn open(dir: &Path) -> Self {
        let path = dir.join("addresses.json");
        let mut confirmed = BTreeMap::new();
        if let Ok(Some(saved)) = durable::read(&path) {
            match serde_json::from_slice(&saved) {
                Ok(addresses) => confirmed = addresses,
                Err(error) => {
                    tracing::warn!("{} is damaged, so hosts must be found anew: {error}", path.display())
                }
            }
        }
        Self { path, confirmed, discovered: HashMap::new() }
    }

    /// The likeliest first.
    pub fn hints(&self, host: HostId) -> Vec<SocketAddr> {
        let confirmed = self.confirmed.get(&host).into_iter().flatten();
        let discovered = self.discovered.get(&host).into_iter().flatten();
        confirmed.chain(discovered).copied().collect()
    }

    /// mDNS answers may be partial, so they add to what is known.
    pub fn discover(&mut self, host: HostId, addresses: Vec<SocketAddr>) {
        if self.discovered.len() >= MAX_DISCOVERED_HOSTS {
            self.discovered.retain(|host, _| self.confirmed.contains_key(host));
        }
        let known = self.discovered.entry(host).or_default();
        let newest_first = addresses.into_iter().chain(known.iter().copied());
        *known = newest_first.unique().take(MAX_ADDRESSES).collect();
    }

    /// Earlier addresses stay behind the new: one given by hand may be the only way through a NAT.
    pub fn confirm(&mut self, host: HostId, address: SocketAddr) {
        let known = self.confirmed.entry(host).or_default();
        if known.contains(&address) {
            return;
        }
        known.insert(0, address);
        known.truncate(MAX_ADDRESSES);

        let json = serde_json::to_vec_pretty(&self.confirmed).expect("addresses have a JSON form");
        if let Err(error) = durable::replace(&self.path, &json) {
            tracing::warn!("{error}");
        }
    }
}
