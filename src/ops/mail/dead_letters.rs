//! Mail that could not be read or delivered.

use clawteam_transport::{DeadLetter, durable};

use super::route;
use crate::base::{Error, Result};
use crate::ops::scope::TeamScope;
use crate::store::mail::MailStore;

/// All the dead letters, or only `agent`'s, or only the files `named`.
pub fn dead_letters(team: &TeamScope, agent: Option<&str>, named: &[String]) -> Result<Vec<DeadLetter>> {
    let mut letters = MailStore::new(team.paths()).dead_letters().list()?;

    if let Some(agent) = agent {
        let inbox = match team.find_member(&team.roster()?, agent) {
            Ok(member) => member.inbox(),
            Err(_) if letters.iter().any(|letter| letter.agent == agent) => agent.to_owned(),
            Err(unknown) => return Err(unknown),
        };
        letters.retain(|letter| letter.agent == inbox);
    }

    if let Some(unknown) = named.iter().find(|name| letters.iter().all(|letter| letter.name != **name)) {
        let error = Error::not_found(format!("there is no dead letter '{unknown}'"));
        return Err(error.suggest(unknown, letters.iter().map(|letter| letter.name.as_str())));
    }
    letters.retain(|letter| named.is_empty() || named.contains(&letter.name));
    Ok(letters)
}

/// Sends dead letters again, to wherever their recipients now live.
pub fn requeue(team: &TeamScope, letters: &[DeadLetter]) -> Result<()> {
    let roster = team.roster()?;
    let mail = MailStore::new(team.paths());
    let local_inboxes = mail.inboxes()?;

    // Every recipient is looked up first, so that an unknown one changes nothing.
    let mut remote_destinations = Vec::new();
    for letter in letters {
        remote_destinations.push(match route::destination(team, &roster, &letter.agent, false) {
            Ok(destination) => Some(destination).filter(|destination| destination.host.is_some()),
            Err(_) if local_inboxes.contains(&letter.agent) => None,
            Err(unknown) => return Err(unknown),
        });
    }

    for (letter, destination) in letters.iter().zip(remote_destinations) {
        match (destination, durable::read(&letter.path)?) {
            (Some(destination), Some(body)) => {
                route::transport(team, &roster).deliver(&[destination.letter(body)])?;
                mail.dead_letters().purge(letter)?;
            }
            _ => mail.dead_letters().requeue(letter)?,
        }
    }
    Ok(())
}

/// Deletes dead letters.
pub fn purge(team: &TeamScope, letters: &[DeadLetter]) -> Result<()> {
    let dead_letters = MailStore::new(team.paths()).dead_letters();
    for letter in letters {
        dead_letters.purge(letter)?;
    }
    Ok(())
}
