//! The node, discovery, and each other host.

use std::time::Duration;

use clawteam_transport::Watch;
use clawteam_transport::p2p::Obstacle;

use super::Report;
use crate::context::HOW_TO_SELECT_P2P;
use crate::remote::HostStatus;
use crate::team::Host;
use crate::{Clawteam, Error, Name, Team, text};

/// A node that has just started needs this long to find a host, or to learn why it cannot.
const TIME_TO_DIAL: Duration = Duration::from_secs(6);

pub(super) fn check_node(report: &mut Report, clawteam: &Clawteam, teams: &[Team]) {
    const CHECK: &str = "node";
    let has_peers =
        |team: &&Team| team.fabric().is_ok_and(|fabric| fabric.iter().any(|it| it.peers().next().is_some()));
    let spanning: Vec<_> = teams.iter().filter(has_peers).map(Team::name).collect();
    let status = match !spanning.is_empty() && clawteam.require_p2p().is_ok() {
        true => clawteam.node().start().map(Some),
        false => clawteam.node().status(),
    };
    match report.unless_failed(CHECK, status.map_err(Error::from)) {
        None => {}
        Some(None) if spanning.is_empty() => report.ok(CHECK, "not running, and no team spans hosts"),
        Some(None) => {
            let needed =
                format!("not running, so no mail of {} leaves this host", text::brief_list(&spanning, ", "));
            report.problem(CHECK, needed, HOW_TO_SELECT_P2P);
        }
        Some(Some(node)) => {
            report.ok(CHECK, format!("process {}, listening on port {}", node.pid, node.port));
            match (node.discovery, node.addresses.iter().all(|address| address.ip().is_loopback())) {
                (true, _) => report.ok("discovery", "mDNS is on"),
                (false, true) => report.warning(
                    "discovery",
                    "the node is on loopback only, so other machines can neither find nor reach it",
                    "if they should, connect to a network, unset p2p_bind, and run `clawteam node stop`",
                ),
                (false, false) => report.warning(
                    "discovery",
                    "mDNS is off, so a host whose address changes is found only through home",
                    format!("{} says why", clawteam.node_dir().join("node.log").display()),
                ),
            }
        }
    }
}

pub(super) fn check_peers(report: &mut Report, team: &Team) {
    let node = team.clawteam().node();
    let is_member = || team.fabric().is_ok_and(|fabric| fabric.is_some_and(|fabric| !fabric.excluded));
    let is_known =
        |host: &HostStatus| host.online || host.obstacle.is_some_and(|found| found != Obstacle::NotFound);
    let is_dialling = || node.is_running() && team.hosts().is_ok_and(|hosts| !hosts.iter().all(is_known));
    // The node's links are in its memory, where no notification reaches.
    let mut watch = Watch::new(Some(TIME_TO_DIAL)).looking_every(Duration::from_millis(50));
    while is_member() && is_dialling() && watch.wait() {}
    // Read only now, since a dial is how this host learns that it has been shut out.
    let Some(fabric) = report.unless_failed("hosts", team.fabric()).flatten() else { return };
    if let Err(error) = fabric.require_membership(team.name()) {
        return report.problem("hosts", format!("not trusted: {error}"), error.hint.unwrap_or_default());
    }
    if !node.is_running() {
        return;
    }
    let links = report.unless_failed("hosts", team.hosts()).unwrap_or_default();
    for (host, link) in
        fabric.peers().filter_map(|host| Some((host, links.iter().find(|link| link.id == host.key.id())?)))
    {
        let check = format!("host {}", host.name);
        let queued = if link.queued > 0 {
            format!("; {} queued", text::count(link.queued, "message"))
        } else {
            String::new()
        };
        if link.online {
            let trip = link.round_trip_ms.map(|time| format!(", {time:.1} ms away")).unwrap_or_default();
            report.ok(&check, format!("online{trip}{queued}"));
        } else {
            let (detail, fix) = explain(team.name(), host, link.obstacle.unwrap_or(Obstacle::NoAnswer));
            report.problem(&check, detail + &queued, fix);
        }
    }
}

fn explain(team: &Name, host: &Host, obstacle: Obstacle) -> (String, String) {
    let addresses: Vec<_> = host.addresses.iter().map(ToString::to_string).collect();
    let at = if addresses.is_empty() { "its address".into() } else { text::brief_list(&addresses, ", ") };
    let port =
        host.addresses.first().map_or("its port".into(), |address| format!("TCP port {}", address.port()));
    let start = format!("run `clawteam --transport p2p node start` on {}", host.name);
    match obstacle {
        Obstacle::NotFound => (
            "not found: no address that this node may use is known for it".into(),
            format!("{start}; put both hosts on one network, and allow mDNS (UDP port 5353) between them"),
        ),
        Obstacle::NoAnswer => (
            format!("port blocked, or the machine is off: nothing answers at {at}"),
            format!("if {} is on, allow {port} in its firewall", host.name),
        ),
        Obstacle::PortClosed => (
            format!("port closed: the machine at {at} answers, but no node does"),
            format!("{start}; if one is running, allow {port} in its firewall"),
        ),
        Obstacle::WrongHost => (
            format!("wrong host: what listens at {at} does not hold its key"),
            format!("{start}; if its data dir was lost, revoke it and invite it again"),
        ),
        Obstacle::NotTrusted => (
            "not trusted: it answers, but does not count this host as a member".into(),
            format!(
                "let it reach the team's home; if either has left, join again with `clawteam team invite {team}`"
            ),
        ),
    }
}
