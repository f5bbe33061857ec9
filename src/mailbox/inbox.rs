use std::path::PathBuf;
use std::sync::Arc;

use clawteam_transport::{Claim, Claims, Transport, Watch};
use rustix::process::{Resource, getrlimit};

use super::Listing;
use crate::hook::Event;
use crate::message::{Kind, Message};
use crate::{Error, ErrorKind, Name, Result, Team, text};

/// A delivery ends with the message that takes it past this.
const DELIVERY_BYTES: usize = 64 << 20;
const FOLLOW_BATCH: usize = 100;

/// One agent's unread mail on this host.
pub struct Inbox {
    team: Team,
    transport: Arc<dyn Transport>,
    agent: String,
    name: String,
    dir: PathBuf,
}

/// Messages that one reader holds. Unless acked, they stay in the inbox.
#[derive(Default)]
#[must_use = "messages are read again unless they are acked"]
pub struct Delivery {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// How many damaged letters went to dead letters on the way.
    pub quarantined: usize,
    claims: Vec<Claim>,
    /// The team and the agent, if a hook may want to hear of the ack.
    reader: Option<(Team, String)>,
}

impl Delivery {
    /// Removes the messages for good. Call this once they have been passed on or acted on.
    pub fn ack(self) -> Result<()> {
        let count = self.claims.len();
        Claim::ack_all(self.claims)?;
        if let Some((team, agent)) = self.reader.filter(|_| count > 0) {
            team.fire(Event::AfterInboxReceive, &[("agent_name", &agent), ("count", &count.to_string())]);
        }
        Ok(())
    }

    fn take(inbox: &Inbox, claims: &mut Claims, limit: usize) -> Result<Self> {
        // Each claim keeps a file open.
        let open_files = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |files| files as usize / 2);
        let reader = inbox.team.has_hooks().then(|| (inbox.team.clone(), inbox.agent.clone()));
        let (mut delivery, mut bytes) = (Self { reader, ..Self::default() }, 0);
        while delivery.messages.len() < limit.min(open_files) && bytes < DELIVERY_BYTES {
            let Some(claim) = claims.next().transpose()? else { break };
            match Message::parse(claim.body()) {
                Ok(message) => {
                    bytes += claim.body().len();
                    delivery.messages.push(message);
                    delivery.claims.push(claim);
                }
                Err(cause) => {
                    claim.quarantine(&text::one_line(&cause.to_string(), 500))?;
                    delivery.quarantined += 1;
                }
            }
        }
        Ok(delivery)
    }
}

impl Team {
    /// The inbox of `agent`, or of the caller.
    pub fn inbox(&self, agent: Option<&str>) -> Result<Inbox> {
        let (roster, identity) = (self.roster()?, self.clawteam().identity());
        let default = identity.name_or_default();
        let typed = agent.unwrap_or(&default).trim();
        let (agent, name) = match roster.find(typed, identity.user.as_ref()) {
            Ok(member) => match roster.remote_host(&member.name) {
                None => (member.name.to_string(), member.inbox()),
                Some(host) => {
                    let message = format!("'{}' lives on host '{}'", member.name, host.name);
                    return Err(Error::refused(message).hint("run this there, or name an agent on this host"));
                }
            },
            // Someone who is not a member, but has been written to.
            Err(error)
                if error.kind == ErrorKind::NotFound
                    && self.files().recipients()?.iter().any(|inbox| inbox == typed) =>
            {
                (typed.to_owned(), typed.to_owned())
            }
            Err(_) if agent.is_none() && identity.name.is_none() => {
                let members = roster.config.members.iter().map(|member| &member.name);
                let here: Vec<&Name> = members.filter(|name| roster.remote_host(name).is_none()).collect();
                return Err(Error::invalid("it is not clear whose mail to read").hint(format!(
                    "pass --agent or set CLAWTEAM_AGENT_NAME; the members here are: {}",
                    text::brief_list(&here, ", ")
                )));
            }
            Err(error) => return Err(error),
        };
        Ok(Inbox {
            team: self.clone(),
            transport: self.transport(&roster),
            agent,
            dir: self.dir().join("inboxes").join(&name),
            name,
        })
    }
}

impl Inbox {
    /// Whose it is.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// Claims up to `limit` messages: fewer if they pass 64 MiB, or half the limit on open files.
    pub fn claim(&self, limit: usize) -> Result<Delivery> {
        Delivery::take(self, &mut self.claims(&|_| true)?, limit)
    }

    /// Claims only messages that are `wanted`, and leaves the others as they are.
    pub fn claim_where(&self, limit: usize, wanted: impl Fn(&Message) -> bool) -> Result<Delivery> {
        let wanted = |body: &[u8]| Message::parse(body).is_ok_and(|message| wanted(&message));
        Delivery::take(self, &mut self.claims(&wanted)?, limit)
    }

    /// Claims the oldest message of a rare `kind`, without reading a long inbox anew each time.
    pub(crate) fn claim_rare(&self, kind: Kind) -> Result<Delivery> {
        let is_of_kind = |body: &[u8]| Message::parse(body).is_ok_and(|message| message.kind == kind);
        match self.transport.may_hold(&self.name, kind.as_str(), &is_of_kind)? {
            true => Delivery::take(self, &mut self.claims(&is_of_kind)?, 1),
            false => Ok(Delivery::default()),
        }
    }

    /// Sleeps until there is mail, and claims it. The delivery is empty if `watch` ends first.
    pub fn wait(&self, limit: usize, watch: &mut Watch) -> Result<Delivery> {
        self.watch(watch)?;
        let mut quarantined = 0;
        let found = watch.until(|| {
            let delivery = self.claim(limit)?;
            quarantined += delivery.quarantined;
            Ok::<_, Error>(Some(delivery).filter(|delivery| !delivery.messages.is_empty()))
        })?;
        Ok(Delivery { quarantined, ..found.unwrap_or_default() })
    }

    /// Hands over mail as it comes, at most `batch` at a time, acking each batch once `handle`
    /// has succeeded with it.
    pub fn follow(
        &self,
        batch: usize,
        watch: &mut Watch,
        mut handle: impl FnMut(&Delivery) -> Result<()>,
    ) -> Result<()> {
        self.watch(watch)?;
        watch.until(|| self.drain(batch, &mut handle).map(|()| None::<()>)).map(drop)
    }

    /// The same for the mail that is there now.
    pub fn drain(&self, batch: usize, mut handle: impl FnMut(&Delivery) -> Result<()>) -> Result<()> {
        let mut claims = self.claims(&|_| true)?;
        loop {
            let delivery = Delivery::take(self, &mut claims, batch.clamp(1, FOLLOW_BATCH))?;
            if delivery.messages.len() + delivery.quarantined == 0 {
                return Ok(());
            }
            handle(&delivery)?;
            delivery.ack()?;
        }
    }

    /// A team that is removed under a waiting reader is not an empty inbox.
    fn claims<'a>(&'a self, wanted: &'a dyn Fn(&[u8]) -> bool) -> Result<Claims<'a>> {
        if !self.team.config_path().exists() {
            return Err(self.team.gone());
        }
        Ok(self.transport.claim(&self.name, wanted)?)
    }

    /// Has `watch` woken by new mail.
    pub fn watch(&self, watch: &mut Watch) -> Result<()> {
        Ok(self.transport.watch(&self.name, watch)?)
    }

    /// The oldest `limit` messages, left unread.
    pub fn peek(&self, limit: usize) -> Result<Listing> {
        let mut listing = Listing::default();
        for body in self.transport.peek(&self.name, limit)? {
            match Message::parse(&body) {
                Ok(message) => listing.messages.push(message),
                Err(cause) => listing.damaged.push(
                    Error::new(
                        ErrorKind::Damaged,
                        format!("a letter in {} is damaged: {cause}", self.dir.display()),
                    )
                    .hint("the next `inbox receive` moves it to dead letters"),
                ),
            }
        }
        Ok(listing)
    }

    /// How many messages are unread.
    pub fn count(&self) -> Result<usize> {
        Ok(self.transport.count(&self.name)?)
    }

    /// The same, but at most `most`, and so quick however many there are.
    pub fn count_up_to(&self, most: usize) -> Result<usize> {
        Ok(self.transport.count_up_to(&self.name, most)?)
    }
}
