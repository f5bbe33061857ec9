//! Bringing back what this host did for a team before the machine went down.
//!
//! Each step starts only what is missing, so all of it may be run at any time, and again.

use serde::Serialize;

use crate::base::{Name, Result};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::{teams, work};

/// What a resume has started.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resumed {
    /// The team.
    pub team: Name,
    /// Which of `node`, `lander` and `keeper` were not running, and are now.
    pub started: Vec<String>,
}

/// Starts the node if the team spans hosts, and this host's keeper and lander.
pub fn resume(local: &LocalHost, typed: &Name) -> Result<Resumed> {
    // Asked first, since opening the team wakes the node.
    let had_node = local.node().status()?.is_some();
    let team = teams::open(local, typed)?;

    let mut started = Vec::new();
    if !had_node && spans_hosts(&team)? {
        local.require_p2p()?;
        local.node().start()?;
        started.push("node".to_owned());
    }
    started.extend(work::start_services(&team)?.iter().map(ToString::to_string));
    Ok(Resumed { team: team.name().clone(), started })
}

fn spans_hosts(team: &TeamScope) -> Result<bool> {
    Ok(team.fabric()?.is_some_and(|fabric| fabric.has_peers()))
}
