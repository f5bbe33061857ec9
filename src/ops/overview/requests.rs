//! The plans and join requests that wait for an answer. Home's history has all of the team's mail,
//! so only home can list them all.

use serde::{Deserialize, Serialize};

use super::history_index::HistoryIndex;
use crate::base::{Error, Result, text};
use crate::ops::network::Operation;
use crate::ops::scope::TeamScope;
use crate::store::mail::Message;

/// The open requests in this host's history, oldest first, with long texts cut short. One that
/// cannot be read is left out; an overview lists it as damage.
pub fn open_requests(team: &TeamScope) -> Result<Vec<Message>> {
    let history = HistoryIndex::current(team)?;
    let readable = history.open_requests(team).filter_map(Result::ok);
    Ok(readable.map(|entry| entry.abridged().message).collect())
}

/// Finds the open request with this id.
#[derive(Serialize, Deserialize)]
pub struct FindRequest(pub String);

impl Operation for FindRequest {
    const NAME: &'static str = "board.request";
    type Output = Message;

    fn apply(self, team: &TeamScope) -> Result<Message> {
        let Self(id) = self;
        let found = open_requests(team)?.into_iter().find(|request| request.request_id.as_ref() == Some(&id));
        found.ok_or_else(|| {
            Error::not_found(format!("no request '{}' waits for an answer", text::one_line(&id, 70)))
                .hint("someone else may just have answered it")
        })
    }
}
