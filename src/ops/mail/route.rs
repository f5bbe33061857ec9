//! Whom a message is from, and where it goes.

use std::sync::Arc;

use clawteam_transport::{Letter, P2pTransport, Transport};

use crate::base::{Error, ErrorKind, Name, Remedy, Result};
use crate::ops::network;
use crate::ops::scope::TeamScope;
use crate::store::mail::MailStore;
use crate::store::roster::{Address, Fabric, Host, Member, Roster};

/// Someone who has asked to join is answered in the inbox of this and its name.
pub const APPLICANT_PREFIX: &str = "_pending_";

/// Whom a message is from.
pub struct Sender<'a> {
    /// What its `from` says.
    pub name: String,
    pub member: Option<&'a Member>,
}

/// Where a recipient's mail goes.
pub struct Destination<'a> {
    /// What a message's `to` says.
    pub name: String,
    inbox: String,
    /// `None` for this host.
    pub host: Option<&'a Host>,
}

impl<'a> Destination<'a> {
    pub fn of(member: &Member, roster: &'a Roster) -> Self {
        Self { name: member.name.to_string(), inbox: member.inbox(), host: roster.remote_host(&member.name) }
    }

    pub fn letter(&self, body: Vec<u8>) -> Letter {
        match self.host {
            Some(host) => Letter::new(P2pTransport::address(&self.inbox, host.key.id()), body),
            None => Letter::new(&self.inbox, body),
        }
    }
}

/// What carries this team's letters.
pub fn transport(team: &TeamScope, roster: &Roster) -> Arc<dyn Transport> {
    match (team.custom_transport(), &roster.fabric) {
        (Some(custom), _) => custom,
        (None, Some(fabric)) => Arc::new(network::p2p_transport(team, fabric)),
        (None, None) => Arc::new(MailStore::new(team.paths()).transport().clone()),
    }
}

/// The sender of a message by `named`, or else by the caller. A host speaks only for its own members.
pub fn sender<'a>(team: &TeamScope, roster: &'a Roster, named: Option<&Name>) -> Result<Sender<'a>> {
    let name = named.cloned().unwrap_or_else(|| team.identity().name_or_default());
    let Ok(member) = team.find_member(roster, &name) else {
        // Its host is part of its name, so that an answer can find the way back.
        let local = roster.fabric.as_ref().and_then(Fabric::local);
        let name = local.map_or(name.to_string(), |host| host.address_of(&name));
        return Ok(Sender { name, member: None });
    };
    if let Some(host) = roster.remote_host(&member.name) {
        let message =
            format!("'{}' lives on host '{}', and only that host may speak for it", member.name, host.name);
        return Err(Error::refused(message).remedy(Remedy::NameLocalSender));
    }
    Ok(Sender { name: member.name.to_string(), member: Some(member) })
}

/// Where mail for `to` goes. That is a member, a `<name>@<host>` that has written, or with `force` anyone.
pub fn destination<'a>(
    team: &TeamScope,
    roster: &'a Roster,
    to: &str,
    force: bool,
) -> Result<Destination<'a>> {
    let Address { name, host } = roster.split_address(to)?;
    let unknown = match team.find_member(roster, name) {
        Ok(member) => return Ok(Destination::of(member, roster)),
        Err(error) => error,
    };
    let may_be_written_to = || force || (host.is_some() && has_written(team, to.trim()));
    if unknown.kind != ErrorKind::NotFound || !may_be_written_to() {
        return Err(unknown);
    }

    let inbox = name.trim();
    inbox.strip_prefix(APPLICANT_PREFIX).unwrap_or(inbox).parse::<Name>()?;
    let host = match &roster.fabric {
        // Mail for someone who has yet to join waits at home, which forwards it when they do.
        Some(fabric) => {
            Some(host.map_or_else(|| fabric.home(), Ok)?).filter(|host| host.key != fabric.this_host)
        }
        None => None,
    };
    Ok(Destination { name: to.trim().to_owned(), inbox: inbox.to_owned(), host })
}

fn has_written(team: &TeamScope, sender: &str) -> bool {
    let found = MailStore::new(team.paths()).find_in_history(|message| message.from == sender);
    matches!(found, Ok(Some(_)))
}
