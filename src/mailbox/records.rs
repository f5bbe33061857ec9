//! Mail that is no longer in an inbox: the history, and dead letters.

use clawteam_transport::{DeadLetter, Transport, durable};

use crate::message::Message;
use crate::{Error, Result, Team, text};

/// Messages, and the files among them that could not be read.
#[derive(Debug, Default)]
pub struct Listing {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// One error for each damaged file.
    pub damaged: Vec<Error>,
}

impl Team {
    /// What was sent or received on this host, newest first. On home that is the whole team's mail.
    pub fn history(&self) -> Result<impl Iterator<Item = Result<Message>> + use<>> {
        Ok(self.files().history().newest_first()?.map(|entry| {
            let (path, body) = entry?;
            Message::parse(&body).map_err(|cause| Error::damaged(&path, cause))
        }))
    }

    /// The last `limit` messages of the history, or the last that `agent` sent.
    pub fn log(&self, limit: usize, agent: Option<&str>) -> Result<Listing> {
        let roster = self.roster()?;
        let member = agent.map(|agent| roster.find(agent, self.clawteam().identity().user.as_ref()));
        let sender =
            member.as_ref().and_then(|member| member.as_deref().ok()).map(|member| &*member.name).or(agent);
        let (mut listing, mut history) = (Listing::default(), self.history()?);
        while listing.messages.len() < limit {
            match history.next() {
                None => break,
                Some(Ok(message)) if sender.is_none_or(|sender| message.from == sender) => {
                    listing.messages.push(message)
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => listing.damaged.push(error),
            }
        }
        // A sender need not be a member, but a name that matches nothing at all is a slip.
        if let Some(Err(error)) = member.filter(|_| listing.messages.is_empty()) {
            return Err(error);
        }
        listing.messages.reverse();
        Ok(listing)
    }

    /// The newest message in the history that is `wanted`. If there is none but some file is
    /// damaged, that is the error.
    pub(crate) fn find_in_history(
        &self,
        mut wanted: impl FnMut(&Message) -> bool,
    ) -> Result<Option<Message>> {
        let mut damage = None;
        for entry in self.history()? {
            match entry {
                Ok(message) if wanted(&message) => return Ok(Some(message)),
                Ok(_) => {}
                Err(error) => damage = Some(error),
            }
        }
        damage.map_or(Ok(None), Err)
    }

    /// The message with this id.
    pub(crate) fn find_message(&self, id: &str) -> Result<Message> {
        self.find_in_history(|message| text::same_word(&message.id, id))?.ok_or_else(|| {
            Error::not_found(format!("this host has seen no message '{id}'"))
                .hint(format!("`clawteam inbox log {}` shows the ids", self.name()))
        })
    }

    /// What could not be read or delivered: all of it, or only `agent`'s, or only the files `named`.
    pub fn dead_letters(&self, agent: Option<&str>, named: &[String]) -> Result<Vec<DeadLetter>> {
        let mut letters = self.files().dead_letters().list()?;
        if let Some(agent) = agent {
            let inbox = match self.roster()?.find(agent, self.clawteam().identity().user.as_ref()) {
                Ok(member) => member.inbox(),
                Err(_) if letters.iter().any(|letter| letter.agent == agent) => agent.to_owned(),
                Err(error) => return Err(error),
            };
            letters.retain(|letter| letter.agent == inbox);
        }
        if let Some(unknown) = named.iter().find(|name| letters.iter().all(|letter| letter.name != **name)) {
            let error = Error::not_found(format!("there is no dead letter '{unknown}'"));
            return Err(error.suggest(unknown, letters.iter().map(|letter| &*letter.name)));
        }
        letters.retain(|letter| named.is_empty() || named.contains(&letter.name));
        Ok(letters)
    }

    /// Sends dead letters again, to wherever their recipients now live.
    pub fn requeue(&self, letters: &[DeadLetter]) -> Result<()> {
        let (roster, dead) = (self.roster()?, self.files().dead_letters());
        let local = self.files().recipients()?;
        let destinations =
            letters.iter().map(|letter| match self.destination(&roster, &letter.agent, false) {
                Err(_) if local.contains(&letter.agent) => Ok(None),
                found => found
                    .map(|destination| Some(destination).filter(|destination| destination.host.is_some())),
            });
        for (letter, remote) in letters.iter().zip(destinations.collect::<Result<Vec<_>>>()?) {
            match (remote, durable::read(&letter.path)?) {
                (Some(destination), Some(body)) => {
                    self.transport(&roster).deliver(&[destination.letter(body)])?;
                    dead.purge(letter)?;
                }
                _ => dead.requeue(letter)?,
            }
        }
        Ok(())
    }

    /// Deletes dead letters.
    pub fn purge(&self, letters: &[DeadLetter]) -> Result<()> {
        Ok(letters.iter().try_for_each(|letter| self.files().dead_letters().purge(letter))?)
    }
}
