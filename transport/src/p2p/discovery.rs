//! Finds hosts by mDNS. An announcement shows a host id and a port, and nothing else.
//!
//! The library's responder keeps every record that anyone on the network sends, and cannot be told
//! to forget. So its records are counted each second, and when there are too many it is replaced.

use std::collections::HashMap;
use std::net::{SocketAddr, SocketAddrV6};
use std::time::Duration;

use mdns_sd::{DaemonEvent, IfKind, Receiver, ScopedIp, ServiceDaemon, ServiceEvent, ServiceInfo};
use tokio::time::{Instant, sleep_until, timeout};

use super::HostId;

const SERVICE: &str = "_clawteam._tcp.local.";
const MAX_RECORDS: i64 = 2048;
/// So many of the responder's timers count as one record.
const TIMERS_PER_RECORD: i64 = 8;
const COUNT_RECORDS_EVERY: Duration = Duration::from_secs(1);
/// How soon this host announces a new address.
const ADDRESS_CHECK_SECONDS: u32 = 2;

/// A host that has answered. Anyone can claim any id.
pub(super) struct Discovered {
    pub host: HostId,
    pub addresses: Vec<SocketAddr>,
}

pub(super) struct Discovery {
    host: HostId,
    local: SocketAddr,
    responder: Responder,
    answers: Receiver<ServiceEvent>,
    /// Some of the responder's errors show only here.
    faults: Receiver<DaemonEvent>,
    next_count_at: Instant,
}

impl Discovery {
    /// Announces `host` at `local`, and browses from now on. `None` on loopback, or if mDNS fails.
    pub fn start(host: HostId, local: SocketAddr) -> Option<Self> {
        if local.ip().is_loopback() {
            return None;
        }
        Self::try_start(host, local).inspect_err(|error| tracing::warn!("mDNS is off: {error}")).ok()
    }

    fn try_start(host: HostId, local: SocketAddr) -> mdns_sd::Result<Self> {
        let responder = Responder(ServiceDaemon::new()?);
        let faults = responder.0.monitor()?;
        responder.use_interfaces_of(local)?;
        responder.announce(host, local.port())?;

        let next_count_at = Instant::now() + COUNT_RECORDS_EVERY;
        let answers = responder.0.browse(SERVICE)?;
        Ok(Self { host, local, responder, answers, faults, next_count_at })
    }

    /// The next host that answers, or `None` if mDNS cannot go on.
    pub async fn next(&mut self) -> Option<Discovered> {
        loop {
            if let Some(discovered) = self.next_from_this_responder().await {
                return Some(discovered);
            }
            // At most one restart a second, however hard the network tries.
            sleep_until(self.next_count_at).await;
            tracing::debug!("mDNS starts afresh");
            *self = Self::start(self.host, self.local)?;
        }
    }

    /// `None` if it has too many records, or has ended the browse, as it does after a burst of answers.
    async fn next_from_this_responder(&mut self) -> Option<Discovered> {
        loop {
            tokio::select! {
                answer = self.answers.recv_async() => {
                    if let Some(discovered) = Discovered::from_event(answer.ok()?) {
                        return Some(discovered);
                    }
                }
                fault = self.faults.recv_async() => {
                    if let DaemonEvent::Error(error) = fault.ok()? {
                        tracing::warn!("mDNS: {error}");
                    }
                }
                () = sleep_until(self.next_count_at) => {
                    if self.responder.is_overloaded().await {
                        return None;
                    }
                    self.next_count_at = Instant::now() + COUNT_RECORDS_EVERY;
                }
            }
        }
    }
}

/// The library's thread, which ends when this is dropped.
struct Responder(ServiceDaemon);

impl Responder {
    /// Unless told, it uses every interface, even those where the node does not listen.
    fn use_interfaces_of(&self, local: SocketAddr) -> mdns_sd::Result<()> {
        self.0.set_ip_check_interval(ADDRESS_CHECK_SECONDS)?;
        if !local.ip().is_unspecified() {
            self.0.disable_interface(IfKind::All)?;
            self.0.enable_interface(IfKind::Addr(local.ip()))?;
        } else if local.is_ipv4() {
            self.0.disable_interface(IfKind::IPv6)?;
        }
        Ok(())
    }

    fn announce(&self, host: HostId, port: u16) -> mdns_sd::Result<()> {
        let name = host.to_string();
        let no_properties = None::<HashMap<String, String>>;
        let service = ServiceInfo::new(SERVICE, &name, &format!("{name}.local."), (), port, no_properties)?;

        let mut service = service.enable_addr_auto();
        // Probing costs a second, and guards against a clash that random ids do not have.
        service.set_requires_probe(false);
        self.0.register(service)
    }

    /// Whether it has too many records, or is too busy to count them.
    async fn is_overloaded(&self) -> bool {
        let Ok(reply) = self.0.get_metrics() else { return true };
        let Ok(metrics) = timeout(COUNT_RECORDS_EVERY, reply.recv_async()).await else { return true };

        let mut records = 0;
        for (name, count) in metrics.unwrap_or_default() {
            if name == "timer" {
                records += count / TIMERS_PER_RECORD;
            } else if name.starts_with("cached-") {
                records += count;
            }
        }
        records > MAX_RECORDS
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        let _ = self.0.shutdown();
    }
}

impl Discovered {
    fn from_event(event: ServiceEvent) -> Option<Self> {
        let ServiceEvent::ServiceResolved(service) = event else { return None };
        let instance_name = service.fullname.split('.').next()?;
        let host = instance_name.parse().ok()?;
        let addresses = service.addresses.iter().map(|ip| socket_address(ip, service.port)).collect();
        Some(Self { host, addresses })
    }
}

fn socket_address(ip: &ScopedIp, port: u16) -> SocketAddr {
    match ip {
        // This can be dialled only through the interface that it was heard on.
        ScopedIp::V6(ip) if ip.addr().is_unicast_link_local() => {
            SocketAddrV6::new(*ip.addr(), port, 0, ip.scope_id().index).into()
        }
        _ => SocketAddr::new(ip.to_ip_addr(), port),
    }
}
