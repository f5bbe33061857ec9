//! Mail that could not be read or delivered.

use clawteam_transport::DeadLetter;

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
    let mut for_here = Vec::new();
    let mut for_other_hosts = Vec::new();
    for letter in letters {
        let may_be_anyone = false;
        match route::destination(team, &roster, &letter.agent, may_be_anyone) {
            Ok(destination) if destination.host.is_some() => for_other_hosts.push((letter, destination)),
            Ok(_) => for_here.push(letter),
            Err(_) if local_inboxes.contains(&letter.agent) => for_here.push(letter),
            Err(unknown) => return Err(unknown),
        }
    }

    let _in_use = team.keep_from_removal()?;
    for letter in for_here {
        mail.dead_letters().requeue(letter)?;
    }
    for (letter, destination) in for_other_hosts {
        // One that is gone has been dealt with by another command.
        if let Some(body) = mail.dead_letter_body(letter)? {
            route::transport(team, &roster).deliver(&[destination.letter(body)])?;
            mail.dead_letters().purge(letter)?;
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
