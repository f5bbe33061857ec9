//! Finds hosts by mDNS. An announcement shows a host id and a port, and nothing else.

use std::net::{SocketAddr, SocketAddrV6};

use mdns_sd::{DaemonEvent, IfKind, Receiver, ScopedIp, ServiceDaemon, ServiceEvent, ServiceInfo};

use super::HostId;

const SERVICE: &str = "_clawteam._tcp.local.";

pub(super) struct Discovery {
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
        Ok(Self { events: daemon.browse(SERVICE)?, faults, daemon })
    }

    /// The next host that answers, or `None` if the responder has died. Cancel-safe.
    pub async fn next(&self) -> Option<(HostId, Vec<SocketAddr>)> {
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
