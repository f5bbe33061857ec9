//! Asking an agent to finish up and exit.

use super::request::{SHUTDOWN, answer_once, find_request};
use crate::base::{Error, Name, Result, text};
use crate::ops::mail::{self, Sent};
use crate::ops::scope::TeamScope;
use crate::store::mail::Draft;

/// Asks `to`, in the name of `from`, to finish up and exit.
pub fn request(team: &TeamScope, from: Name, to: &str, reason: &str) -> Result<Sent> {
    let draft = Draft { kind: SHUTDOWN.request, from: Some(from), ..with_reason("Please shut down", reason) };
    mail::send(team, to, draft)
}

/// Tells whoever asked `agent` to shut down whether it will.
pub fn answer(
    team: &TeamScope,
    request_id: &str,
    agent: Name,
    is_approved: bool,
    reason: &str,
) -> Result<Sent> {
    let request = find_request(team, &SHUTDOWN, request_id)?;
    if let Some(asked) = &request.to
        && !text::same_word(asked, &agent)
    {
        return Err(Error::refused(format!("request {request_id} went to '{asked}', not to '{agent}'")));
    }

    let sentence = if is_approved { "Shutting down" } else { "Not shutting down" };
    let draft =
        Draft { kind: SHUTDOWN.answer(is_approved), from: Some(agent), ..with_reason(sentence, reason) };
    answer_once(team, &SHUTDOWN, &request, &request.from, || Ok(draft))
}

fn with_reason(sentence: &str, reason: &str) -> Draft {
    let text = if reason.is_empty() { format!("{sentence}.") } else { format!("{sentence}: {reason}") };
    Draft::text(text).with("reason", reason)
}
