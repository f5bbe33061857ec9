use clawteam_transport::{Claim, Letter, P2pTransport, Transport, random_hex};
use serde::Serialize;

use crate::hook::Event;
use crate::message::{Draft, Kind, Message};
use crate::team::{Host, Member, Roster};
use crate::{Error, ErrorKind, Name, Result, Team, json, text, time};

/// A message that is safely on disk.
#[derive(Clone, Debug, Serialize)]
pub struct Sent {
    /// As its reader will see it.
    #[serde(flatten)]
    pub message: Message,
    /// Whether it waits in the outbox for another host.
    pub queued: bool,
    /// That host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Name>,
}

/// Where a recipient's mail goes.
pub(super) struct Destination<'a> {
    name: String,
    inbox: String,
    /// `None` for this host.
    pub host: Option<&'a Host>,
}

impl<'a> Destination<'a> {
    fn of(member: &Member, roster: &'a Roster) -> Self {
        Self { name: member.name.to_string(), inbox: member.inbox(), host: roster.remote_host(&member.name) }
    }

    pub fn letter(&self, body: Vec<u8>) -> Letter {
        Letter::new(
            self.host.map_or(self.inbox.clone(), |host| P2pTransport::address(&self.inbox, host.key.id())),
            body,
        )
    }
}

impl Team {
    /// Sends one message. When this returns it is synced, here or in the outbox for its host.
    pub fn send(&self, to: &str, draft: Draft) -> Result<Sent> {
        Ok(self.send_all(to, vec![draft])?.remove(0))
    }

    /// Sends messages in order, for far less than the cost of sending each.
    pub fn send_all(&self, to: &str, drafts: Vec<Draft>) -> Result<Vec<Sent>> {
        let roster = self.roster()?;
        let Some(first) = drafts.first() else { return Ok(Vec::new()) };
        let destination = self.destination_of(&roster, to, first)?;
        self.post(&roster, drafts.into_iter().map(|draft| (&destination, draft)))
    }

    /// Fails as sending `draft` to `to` would for its names alone, and sends nothing.
    pub fn check_recipient(&self, to: &str, draft: &Draft) -> Result<()> {
        let roster = self.roster()?;
        self.sender(&roster, draft.from.as_ref()).and(self.destination_of(&roster, to, draft)).map(drop)
    }

    fn destination_of<'a>(&self, roster: &'a Roster, to: &str, draft: &Draft) -> Result<Destination<'a>> {
        // Whoever asked can be answered, member or not.
        let asked = |id| self.find_message(id).map(|question| question.from == to);
        self.destination(roster, to, draft.force || draft.reply_to.as_deref().map_or(Ok(false), asked)?)
    }

    /// Sends a copy to every member but the sender.
    pub fn broadcast(&self, draft: Draft) -> Result<Vec<Sent>> {
        self.broadcast_except(draft, &[])
    }

    /// The same, leaving out these members too.
    pub fn broadcast_except(&self, draft: Draft, names: &[String]) -> Result<Vec<Sent>> {
        let (roster, user) = (self.roster()?, self.clawteam().identity().user.as_ref());
        let mut left_out = names.iter().map(|name| roster.find(name, user)).collect::<Result<Vec<_>>>()?;
        left_out.extend(self.sender(&roster, draft.from.as_ref())?.1);
        draft.check_size()?;
        let others = roster.config.members.iter().filter(|member| !left_out.contains(member));
        let destinations: Vec<_> = others.map(|member| Destination::of(member, &roster)).collect();
        self.post(&roster, destinations.iter().map(|destination| (destination, draft.clone())))
    }

    fn post<'a>(
        &self,
        roster: &Roster,
        drafts: impl Iterator<Item = (&'a Destination<'a>, Draft)>,
    ) -> Result<Vec<Sent>> {
        let (mut letters, mut sent) = (Vec::new(), Vec::new());
        for (destination, draft) in drafts {
            draft.check_size()?;
            if let Some(fabric) = roster.fabric.as_ref().filter(|_| destination.host.is_some()) {
                fabric.require_membership(self.name())?;
            }
            let id = random_hex::<6>();
            let message = Message {
                request_id: draft.request_id.or((draft.kind != Kind::Broadcast).then(|| id.clone())),
                id,
                kind: draft.kind,
                from: self.sender(roster, draft.from.as_ref())?.0,
                to: Some(destination.name.clone()),
                content: draft.content,
                timestamp: time::now(),
                key: draft.key,
                reply_to: draft.reply_to.map(|id| id.trim().to_lowercase()),
                details: draft.details,
            };
            letters.push(destination.letter(json::to_bytes(&message)?));
            let host = destination.host.map(|host| host.name.clone());
            sent.push(Sent { message, queued: host.is_some(), host });
        }
        for Sent { message, .. } in sent.iter().take_while(|_| self.has_hooks()) {
            let to = message.to.as_deref().unwrap_or_default();
            self.fire(
                Event::BeforeInboxSend,
                &[("from_agent", &message.from), ("to", to), ("msg_type", message.kind.as_str())],
            );
        }
        self.transport(roster).deliver(&letters)?;
        Ok(sent)
    }

    /// The `from` of a message by `named` or the caller, and the member that this is.
    pub(crate) fn sender<'a>(
        &self,
        roster: &'a Roster,
        named: Option<&Name>,
    ) -> Result<(String, Option<&'a Member>)> {
        let identity = self.clawteam().identity();
        let name = named.cloned().unwrap_or_else(|| identity.name_or_default());
        let Ok(member) = roster.find(&name, identity.user.as_ref()) else {
            let this_host = roster.fabric.as_ref().and_then(|fabric| fabric.hosts.get(fabric.this_host));
            return Ok((this_host.map_or(name.to_string(), |host| host.mark(&name)), None));
        };
        if let Some(host) = roster.remote_host(&member.name) {
            return Err(Error::refused(format!(
                "'{}' lives on host '{}', and only that host may speak for it",
                member.name, host.name
            ))
            .hint("set CLAWTEAM_AGENT_NAME or --from to an agent on this host"));
        }
        Ok((member.name.to_string(), Some(member)))
    }

    /// `to` is a member, a `<name>@<host>` that has written, or with `force` anyone.
    pub(super) fn destination<'a>(
        &self,
        roster: &'a Roster,
        to: &str,
        force: bool,
    ) -> Result<Destination<'a>> {
        let fabric = roster.fabric.as_ref();
        let unless_here = |host: &'a Host| {
            Some(host).filter(|host| fabric.is_some_and(|fabric| fabric.this_host != host.key))
        };
        let (name, host) = roster.split_address(to)?;
        let has_written = || {
            host.is_some()
                && self
                    .find_in_history(|message| message.from == to.trim())
                    .is_ok_and(|found| found.is_some())
        };
        match roster.find(name, self.clawteam().identity().user.as_ref()) {
            Ok(member) => Ok(Destination::of(member, roster)),
            Err(error) if error.kind == ErrorKind::NotFound && (force || has_written()) => {
                let inbox = name.trim();
                inbox.strip_prefix(super::APPLICANT_PREFIX).unwrap_or(inbox).parse::<Name>()?;
                let host = host.or(fabric.map(|fabric| fabric.home()).transpose()?).and_then(unless_here);
                Ok(Destination { name: to.trim().to_owned(), inbox: inbox.to_owned(), host })
            }
            Err(error) => Err(error),
        }
    }

    /// Hands a new member whatever was sent to its name before it joined.
    pub(crate) fn forward_early_mail(&self, member: &Member) -> Result<()> {
        let (files, roster) = (self.files(), self.roster()?);
        let destination = Destination::of(member, &roster);
        let has_owner = |inbox: &str| {
            roster
                .config
                .members
                .iter()
                .any(|other| other.inbox() == inbox && roster.remote_host(&other.name).is_none())
        };
        for early in files
            .recipients()?
            .iter()
            .filter(|inbox| text::same_word(inbox, &member.name) && !has_owner(inbox))
        {
            for claim in files.claim(early, &|_| true)? {
                let claim: Claim = claim?;
                self.transport(&roster).deliver(&[destination.letter(claim.body().to_vec())])?;
                claim.ack()?;
            }
        }
        Ok(())
    }

    /// Sends `draft` to the leader.
    pub(crate) fn tell_leader(&self, draft: Draft) -> Result<Sent> {
        self.send(&self.roster()?.leader()?.inbox(), draft)
    }
}
