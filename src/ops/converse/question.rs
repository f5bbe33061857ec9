//! Mail that expects a reply.

use clawteam_transport::Watch;

use crate::base::{Error, Result};
use crate::ops::mail::{self, Delivery, Inbox, Sent};
use crate::ops::scope::TeamScope;
use crate::store::mail::{Draft, Kind, Message};

/// Sends a question, and sleeps until the reply to it comes. Other mail stays unread. The delivery is
/// empty if `watch` ends first; a later reply then arrives as ordinary mail.
pub fn ask(team: &TeamScope, to: &str, draft: Draft, watch: &mut Watch) -> Result<(Sent, Delivery)> {
    // The inbox comes first, so that someone who could not read the reply sends nothing.
    let asker = draft.from.clone().unwrap_or_else(|| team.identity().name_or_default());
    let inbox = Inbox::open(team, Some(&asker))?;
    let question = mail::send(team, to, mail::expecting_reply_here(team, draft, &asker)?)?;

    inbox.watch(watch)?;
    let is_reply = |message: &Message| message.reply_to.as_ref() == Some(&question.message.id);
    let reply = watch.until(|| inbox.claim_where(1, is_reply).map(Delivery::if_any))?;
    Ok((question, reply.unwrap_or_default()))
}

/// Sends the caller's words to one member, or to all. A reply shows in the overview.
pub fn say(team: &TeamScope, to: Option<&str>, words: &str) -> Result<Vec<Sent>> {
    if words.trim().is_empty() {
        return Err(Error::invalid("the message is empty"));
    }
    let draft = Draft::text(words);
    match to {
        Some(to) => Ok(vec![mail::send(team, to, draft.expecting_reply())?]),
        None => mail::broadcast(team, Draft { kind: Kind::Broadcast, ..draft }, &[]),
    }
}
