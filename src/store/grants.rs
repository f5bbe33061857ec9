//! The hosts that may steer this host's agents, and what they have done with that.
//!
//! | In `grants/<team>/` | What it holds |
//! |---|---|
//! | `hosts.json` | Their keys |
//! | `uses.log` | A line for each use |
//! | `tickets/<hash>` | There while a command on this host uses another host's grant |
//!
//! No sandbox can write here. A sandboxed agent can hand the node any request, but cannot leave a ticket for it.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clawteam_transport::durable::{self, Lock};
use clawteam_transport::p2p::HostKey;
use tempfile::TempPath;

use crate::base::log::BoundedLog;
use crate::base::{Error, Result, json, text, time};
use crate::store::{Area, TeamPaths};

const LOG_BYTES: u64 = 4 << 20;
/// A ticket that a killed command has left is of no use after this.
const TICKET_LIFETIME: Duration = Duration::from_secs(10);

pub struct GrantStore {
    dir: PathBuf,
}

impl GrantStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { dir: paths.area(Area::Grants) }
    }

    pub fn hosts(&self) -> Result<Vec<HostKey>> {
        Ok(json::read(&self.hosts_path())?.unwrap_or_default())
    }

    /// Says whether that has changed anything.
    pub fn set(&self, host: HostKey, is_granted: bool) -> Result<bool> {
        json::update(&self.hosts_path(), |hosts: &mut Vec<HostKey>| {
            let was_granted = hosts.contains(&host);
            hosts.retain(|other| *other != host);
            hosts.extend(is_granted.then_some(host));
            Ok(was_granted != is_granted)
        })
    }

    /// Removes the grants of all but `hosts`. With no grant to remove, it writes nothing.
    pub fn keep_only(&self, hosts: &[HostKey]) -> Result<()> {
        for host in self.hosts()? {
            if !hosts.contains(&host) && self.set(host, false)? {
                self.log_use(&format!(
                    "({}) loses its grant, since one of the two has left the team",
                    host.id()
                ))?;
            }
        }
        Ok(())
    }

    pub fn log_path(&self) -> PathBuf {
        self.dir.join("uses.log")
    }

    /// `line` may hold another host's words.
    pub fn log_use(&self, line: &str) -> Result<()> {
        let path = self.log_path();
        let line = format!("{} {}\n", time::now(), text::harmless(&text::one_line(line, 400)));

        // Two writers must not both move a full log aside.
        let _lock = Lock::exclusive(&path.with_added_extension("lock"))?;
        let written = BoundedLog::open(&path, LOG_BYTES)?.write_all(line.as_bytes());
        written.map_err(|cause| Error::io(format!("write {}", path.display()), cause))
    }

    /// Lets the node send the request with this name and these arguments, once, until the result is dropped.
    pub fn leave_ticket(&self, name: &str, arguments: &[u8]) -> Result<TempPath> {
        let path = self.ticket_path(name, arguments);
        durable::create_dir(&self.dir.join("tickets"))?;
        durable::overwrite(&path, b"")?;
        TempPath::try_from_path(&path).map_err(|cause| Error::io(format!("write {}", path.display()), cause))
    }

    /// Whether there was one.
    pub fn take_ticket(&self, name: &str, arguments: &[u8]) -> Result<bool> {
        let path = self.ticket_path(name, arguments);
        let is_fresh = durable::age(&path)?.is_some_and(|age| age < TICKET_LIFETIME);
        Ok(durable::unlink(&path)? && is_fresh)
    }

    fn ticket_path(&self, name: &str, arguments: &[u8]) -> PathBuf {
        self.dir.join("tickets").join(text::fingerprint(&[name.as_bytes(), b"\0", arguments].concat()))
    }

    fn hosts_path(&self) -> PathBuf {
        self.dir.join("hosts.json")
    }
}
