//! Finds hosts by mDNS. An announcement shows a host id and a port, and nothing else.

use std::net::{SocketAddr, SocketAddrV6};
use std::time::Duration;

use mdns_sd::{DaemonEvent, IfKind, Receiver, ScopedIp, ServiceDaemon, ServiceEvent, ServiceInfo};
use tokio::time::{Instant, sleep_until};

use super::HostId;

const SERVICE: &str = "_clawteam._tcp.local.";
/// The responder keeps every record that anyone on the link sends, so past this it is replaced.
const MAX_RECORDS: i64 = 2048;
const TIMERS_PER_RECORD: i64 = 8;
/// How soon this host announces a new address.
const ADDRESS_CHECK_SECONDS: u32 = 2;
const WEIGH_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Discovery {
    host: HostId,
    local: SocketAddr,
    weigh_at: Instant,
    daemon: ServiceDaemon,
    events: Receiver<ServiceEvent>,
    faults: Receiver<DaemonEvent>,
}

impl Discovery {
    /// Announces `host` at `local`, and browses from now on.
    pub fn unless_on_loopback(host: HostId, local: SocketAddr) -> Option<Self> {
        let started = (!local.ip().is_loopback()).then(|| Self::start(host, local))?;
        started.inspect_err(|error| tracing::warn!("mDNS is off: {error}")).ok()
    }

    fn start(host: HostId, local: SocketAddr) -> mdns_sd::Result<Self> {
        let daemon = ServiceDaemon::new()?;
        let faults = daemon.monitor()?;
        daemon.set_ip_check_interval(ADDRESS_CHECK_SECONDS)?;
        if !local.ip().is_unspecified() {
            daemon.disable_interface(IfKind::All)?;
            daemon.enable_interface(IfKind::Addr(local.ip()))?;
        } else if local.is_ipv4() {
            daemon.disable_interface(IfKind::IPv6)?;
        }
        let (name, no_text) = (host.to_string(), None::<std::collections::HashMap<String, String>>);
        let mut service =
            ServiceInfo::new(SERVICE, &name, &format!("{name}.local."), (), local.port(), no_text)?
                .enable_addr_auto();
        // Probing costs a second, and guards against a clash that random ids do not have.
        service.set_requires_probe(false);
        daemon.register(service)?;
        let weigh_at = Instant::now() + WEIGH_EVERY;
        Ok(Self { host, local, weigh_at, events: daemon.browse(SERVICE)?, faults, daemon })
    }

    /// What the responder holds. One that is too busy to say is taken to hold too much.
    async fn records(&self) -> i64 {
        let Ok(asked) = self.daemon.get_metrics() else { return i64::MAX };
        let weight = |(name, count): (String, i64)| match name.as_str() {
            "timer" => count / TIMERS_PER_RECORD,
            name if name.starts_with("cached-") => count,
            _ => 0,
        };
        let answer = tokio::time::timeout(WEIGH_EVERY, asked.recv_async()).await;
        answer.map_or(i64::MAX, |metrics| metrics.unwrap_or_default().into_iter().map(weight).sum())
    }

    /// The next host that answers, or `None` if mDNS cannot go on.
    pub async fn next(&mut self) -> Option<(HostId, Vec<SocketAddr>)> {
        loop {
            if let Some(found) = self.next_from_this_responder().await {
                return Some(found);
            }
            sleep_until(self.weigh_at).await;
            tracing::debug!("mDNS starts afresh");
            *self = Self::unless_on_loopback(self.host, self.local)?;
        }
    }

    /// `None` if it holds too much, or has ended the browse, as it does after a burst of answers.
    async fn next_from_this_responder(&mut self) -> Option<(HostId, Vec<SocketAddr>)> {
        loop {
            tokio::select! {
                event = self.events.recv_async() => {
                    if let ServiceEvent::ServiceResolved(service) = event.ok()?
                        && let Some(Ok(host)) = service.fullname.split('.').next().map(str::parse)
                    {
                        return Some((host, service.addresses.iter().map(|ip| address(ip, service.port)).collect()));
                    }
                }
                fault = self.faults.recv_async() => {
                    if let DaemonEvent::Error(error) = fault.ok()? {
                        tracing::warn!("mDNS: {error}");
                    }
                }
                () = sleep_until(self.weigh_at) => {
                    if self.records().await > MAX_RECORDS {
                        return None;
                    }
                    self.weigh_at = Instant::now() + WEIGH_EVERY;
                }
            }
        }
    }
}

impl Drop for Discovery {
    fn drop(&mut self) {
        let _ = self.daemon.shutdown();
    }
}

fn address(ip: &ScopedIp, port: u16) -> SocketAddr {
    match ip {
        ScopedIp::V6(ip) if ip.addr().is_unicast_link_local() => {
            SocketAddrV6::new(*ip.addr(), port, 0, ip.scope_id().index).into()
        }
        _ => SocketAddr::new(ip.to_ip_addr(), port),
    }
}
