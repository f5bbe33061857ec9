//! What a person can do from a board.

use serde::{Deserialize, Serialize};

use super::summary::Summary;
use crate::mailbox::Sent;
use crate::message::{Draft, Kind, Message};
use crate::task::{GetTask, Status, Task, UpdateTask};
use crate::{Error, ErrorKind, Name, Operation, Result, Team, text};

/// Finds a plan or a join request that has no answer.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindRequest(pub String);

impl Operation for FindRequest {
    const NAME: &'static str = "board.request";
    type Output = Message;

    fn apply(self, team: &Team) -> Result<Message> {
        let summary = Summary::of(team)?;
        let mut open = summary.open_requests(team).flatten().map(|entry| entry.abridged().message);
        open.find(|request| request.request_id.as_ref() == Some(&self.0)).ok_or_else(|| {
            Error::not_found(format!("no request '{}' waits for an answer", text::one_line(&self.0, 70)))
                .hint("someone else may just have answered it")
        })
    }
}
