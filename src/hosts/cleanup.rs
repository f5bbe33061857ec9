//! Removing a team from a host that may be one of several.
//!
//! At home that ends the team. Elsewhere the team goes on, so this host first delivers the mail that it has
//! accepted for the others, and then leaves.

use super::departure;
use crate::base::{Error, Result, text};
use crate::ops::cleanup::{self, Farewell};
use crate::ops::network;
use crate::ops::scope::TeamScope;
use crate::ops::workspace::Removed;
use crate::store::mail::MailStore;
use crate::store::roster::Fabric;

/// What becomes of mail that waits here for a host that is away.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueuedMail {
    /// It keeps the team from being removed.
    Keep,
    /// It is deleted with the rest.
    Discard,
}

pub fn remove_team(team: &TeamScope, queued: QueuedMail) -> Result<Vec<Removed>> {
    // A damaged list of hosts must not stand in the way of the command that deletes it.
    let fabric = team.fabric().ok().flatten().filter(|fabric| !fabric.is_home() && !fabric.excluded);
    let leaving = Leaving { team, fabric, queued, dead_letters: count_dead_letters(team) };
    // This comes before anything is stopped, so that the usual refusal changes nothing.
    leaving.deliver_mail()?;
    cleanup::remove_team(team, &leaving)
}

struct Leaving<'a> {
    team: &'a TeamScope,
    /// `None` where there is nothing to leave.
    fabric: Option<Fabric>,
    queued: QueuedMail,
    /// How many there were at the start.
    dead_letters: usize,
}

impl Leaving<'_> {
    /// The hosts, if mail for them must not be lost.
    fn hosts_owed_mail(&self) -> Option<&Fabric> {
        self.fabric.as_ref().filter(|_| self.queued == QueuedMail::Keep)
    }

    fn deliver_mail(&self) -> Result<()> {
        let Some(fabric) = self.hosts_owed_mail() else { return Ok(()) };
        if self.require_none_queued(fabric).is_ok() {
            return Ok(());
        }
        departure::send_last_mail(self.team, fabric)?;
        self.require_none_queued(fabric)
    }

    fn require_none_queued(&self, fabric: &Fabric) -> Result<()> {
        let outboxes = network::p2p_transport(self.team, fabric);
        let mut waiting = Vec::new();
        for host in fabric.peers() {
            let recipients = outboxes.waiting_recipients(host.key.id())?;
            if !recipients.is_empty() {
                let count = text::count(recipients.values().sum(), "message");
                let names: Vec<_> = recipients.keys().collect();
                waiting.push(format!(
                    "{count} for {} on host '{}'",
                    text::brief_list(&names, ", "),
                    host.name
                ));
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        let name = self.team.name();
        Err(Error::refused(format!(
            "team '{name}' was not removed, since mail is still queued: {}",
            waiting.join("; ")
        ))
        .hint(format!(
            "try again when `clawteam team hosts {name}` shows none queued, or pass --discard-queued"
        )))
    }
}

impl Farewell for Leaving<'_> {
    fn say(&self) -> Result<()> {
        // The agents that have just been stopped may have sent more.
        self.deliver_mail()?;
        if self.fabric.is_some()
            && let Err(error) = departure::leave(self.team)
        {
            tracing::warn!("home still lists this host, until `clawteam team revoke` is run there: {error}");
        }
        Ok(())
    }

    fn confirm(&self) -> Result<()> {
        let Some(fabric) = self.hosts_owed_mail() else { return Ok(()) };
        // The outboxes come first: once this host has left, its node moves their mail to dead letters.
        self.require_none_queued(fabric)?;
        if count_dead_letters(self.team) <= self.dead_letters {
            return Ok(());
        }
        let name = self.team.name();
        Err(Error::refused(format!(
            "team '{name}' was not removed, since a last message could not be delivered"
        ))
        .hint(format!("read it with `clawteam inbox dead-letters {name}`, and then run this again")))
    }
}

fn count_dead_letters(team: &TeamScope) -> usize {
    MailStore::new(team.paths()).dead_letters().list().map_or(0, |letters| letters.len())
}
