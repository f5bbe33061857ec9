//! What a service manager runs at boot: the node, with every team resumed beside it.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use clawteam_transport::p2p::Exit;

use super::node;
use crate::base::Result;
use crate::ops::resume::{Resumed, Resuming};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::teams;

/// Running agents start a node on demand as soon as there is none, so taking over may need several tries.
const MOST_TAKEOVERS: usize = 10;
const LOOK_FOR_NODE_EVERY: Duration = Duration::from_millis(10);

/// Runs the node on the calling thread, in place of any other, and hands `report` each team once it is resumed.
/// Where p2p is not selected and no team needs a node, it opens no port, and returns once the teams are resumed.
pub fn run(local: &LocalHost, report: impl Fn(&Resumed) + Send) -> Result<Exit> {
    let mut held = Vec::new();
    for name in teams::names(local)? {
        held.push(Resuming::begin(TeamScope::new(local, name)));
    }
    let needs_node = local.uses_p2p() || held.iter().any(|team| team.needs_node().unwrap_or(false));
    let finish_all = move || {
        for team in held {
            report(&team.finish());
        }
    };
    if !needs_node {
        finish_all();
        return Ok(Exit::Idle);
    }

    let (node_runs, node_has_ended) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            // Resuming any sooner would start a node on demand.
            if wait_for_own_node(local, &node_has_ended) {
                finish_all();
            }
        });
        let exit = take_over(local);
        drop(node_runs);
        exit
    })
}

fn take_over(local: &LocalHost) -> Result<Exit> {
    for _ in 0..MOST_TAKEOVERS {
        match node::run(local, false)? {
            Exit::AlreadyRunning => local.node().stop()?,
            exit => return Ok(exit),
        };
    }
    Ok(Exit::AlreadyRunning)
}

/// False if this process's node ends before it serves.
fn wait_for_own_node(local: &LocalHost, node_has_ended: &Receiver<()>) -> bool {
    while node_has_ended.recv_timeout(LOOK_FOR_NODE_EVERY) == Err(RecvTimeoutError::Timeout) {
        if matches!(local.node().status(), Ok(Some(node)) if node.pid == process::id()) {
            return true;
        }
    }
    false
}
