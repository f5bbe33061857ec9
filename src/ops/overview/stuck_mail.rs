//! Mail that has not reached its reader: what waits in a host's outboxes, and its dead letters.

use clawteam_transport::p2p::HostId;
use serde::{Deserialize, Serialize};

use crate::base::{Name, Result};
use crate::ops::mail;
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;

/// The dead letters of one inbox on one host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadLetters {
    /// Their recipient.
    pub agent: String,
    /// Where they are, in a team that spans hosts.
    pub host: Option<Name>,
    /// How many there are.
    pub count: usize,
    /// Why the last is one.
    pub error: String,
}

/// What is stuck on one host.
#[derive(Default, Serialize, Deserialize)]
pub struct StuckMail {
    /// How many messages wait for each other host.
    queued: Vec<(HostId, usize)>,
    pub dead_letters: Vec<DeadLetters>,
}

/// How many messages wait for `host`, on all the hosts together.
pub fn queued_for(host: HostId, stuck_mail: &[StuckMail]) -> usize {
    let queues = stuck_mail.iter().flat_map(|stuck| &stuck.queued);
    let counts = queues.filter(|(recipient, _)| *recipient == host).map(|(_, count)| *count);
    // The numbers come from other hosts, and must not overflow whatever they are.
    counts.fold(0, usize::saturating_add)
}

/// The mail that is stuck on the host that is asked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ReadStuckMail;

impl Operation for ReadStuckMail {
    const NAME: &'static str = "board.host";
    type Output = StuckMail;

    fn apply(self, team: &TeamScope) -> Result<StuckMail> {
        let mut stuck = StuckMail::default();
        let mut this_host = None;
        if let Some(fabric) = team.fabric()? {
            this_host = fabric.hosts.get(fabric.this_host).map(|host| host.name.clone());
            for peer in fabric.peers() {
                let id = peer.key.id();
                stuck.queued.push((id, network::p2p_transport(team, &fabric).queued(id)?));
            }
        }

        let dead_letters = mail::dead_letters(team, None, &[])?;
        for of_one_inbox in dead_letters.chunk_by(|one, other| one.agent == other.agent) {
            let last = &of_one_inbox[of_one_inbox.len() - 1];
            stuck.dead_letters.push(DeadLetters {
                agent: last.agent.clone(),
                host: this_host.clone(),
                count: of_one_inbox.len(),
                error: last.error.clone(),
            });
        }
        Ok(stuck)
    }
}
