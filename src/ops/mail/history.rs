//! Looking through what has been sent.

use serde::{Deserialize, Serialize};

use crate::base::{Error, Remedy, Result, text};
use crate::ops::network::{self, Operation, SHORT_PATIENCE};
use crate::ops::scope::TeamScope;
use crate::store::mail::{MailStore, Message};

/// Messages, and the files among them that could not be read.
#[derive(Debug, Default)]
pub struct Listing {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// One error for each damaged file.
    pub damaged: Vec<Error>,
}

/// The last `limit` messages of the history, or the last that `agent` sent.
pub fn log(team: &TeamScope, limit: usize, agent: Option<&str>) -> Result<Listing> {
    let roster = team.roster()?;
    let member = agent.map(|agent| team.find_member(&roster, agent));
    let sender = match &member {
        Some(Ok(member)) => Some(member.name.as_str()),
        _ => agent,
    };

    let mut listing = Listing::default();
    let mut history = MailStore::new(team.paths()).history()?;
    while listing.messages.len() < limit
        && let Some(entry) = history.next()
    {
        match entry {
            Ok(message) if sender.is_none_or(|sender| message.from == sender) => {
                listing.messages.push(message)
            }
            Ok(_) => {}
            Err(error) => listing.damaged.push(error),
        }
    }

    // A sender need not be a member, but a name that matches nothing at all is a slip.
    if let Some(Err(unknown)) = member
        && listing.messages.is_empty()
    {
        return Err(unknown);
    }
    listing.messages.reverse();
    Ok(listing)
}

/// The message with this id. The person may have read it on this host though it was never sent here, so
/// home, whose history has everything, is asked if need be.
pub fn find_message(team: &TeamScope, id: &str) -> Result<Message> {
    let request = || FindMessage { id: id.to_owned() };
    let mut found = request().apply(team)?;
    if found.is_none() && team.fabric()?.is_some_and(|fabric| !fabric.is_home()) {
        found = network::run_within(team, request(), SHORT_PATIENCE).unwrap_or_default();
    }
    found.ok_or_else(|| {
        Error::not_found(format!("this host has seen no message '{id}'"))
            .remedy(Remedy::ListMessages(team.name().clone()))
    })
}

/// Gives the message with this id, without its text.
#[derive(Serialize, Deserialize)]
pub struct FindMessage {
    id: String,
}

impl Operation for FindMessage {
    const NAME: &'static str = "mail.find";
    type Output = Option<Message>;

    fn apply(self, team: &TeamScope) -> Result<Option<Message>> {
        let found =
            MailStore::new(team.paths()).find_in_history(|message| text::same_word(&message.id, &self.id))?;
        Ok(found.map(|message| Message { content: None, ..message }))
    }
}
