//! What a person can do from a board.

use serde::{Deserialize, Serialize};

use super::summary::Summary;
use crate::mailbox::Sent;
use crate::message::{Draft, Kind, Message};
use crate::task::{GetTask, Status, Task, UpdateTask};
use crate::{Error, ErrorKind, Name, Operation, Result, Team, text};

/// Finds a plan or a join request that has no answer.
#[derive(Serialize, Deserialize)]
pub(super) struct FindRequest(String);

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

impl Team {
    /// Who signs a person's mail: the caller if it has a name, or else `human`.
    fn person(&self) -> Name {
        self.clawteam().identity().name.clone().unwrap_or_else(|| Name::literal("human"))
    }

    /// Sends a person's words to one member, or to all. A reply shows on the board.
    pub fn say(&self, to: Option<&str>, words: &str) -> Result<Vec<Sent>> {
        if words.trim().is_empty() {
            return Err(Error::invalid("the message is empty"));
        }
        let draft = Draft { from: Some(self.person()), ..Draft::text(words) };
        match to {
            Some(to) => Ok(vec![self.send(to, draft.with("expectsReply", "true"))?]),
            None => self.broadcast(Draft { kind: Kind::Broadcast, ..draft }),
        }
    }

    /// Gives a task to `owner`, or to anyone if that is empty. Whoever held it loses it, and is told.
    pub fn reassign(&self, task: &str, owner: &str) -> Result<Task> {
        let before = self.run(GetTask { id: task.to_owned() })?;
        let is_taken_away = before.status == Status::InProgress && !text::same_word(&before.locked_by, owner);
        let task = self.run(UpdateTask {
            id: before.id,
            owner: Some(owner.to_owned()),
            status: is_taken_away.then_some(Status::Pending),
            force: is_taken_away,
            ..UpdateTask::default()
        })?;
        if is_taken_away && self.roster()?.find(&before.locked_by, None).is_ok() {
            let notice =
                format!("Task {} is no longer yours. Commit what you have, and stop work on it.", task.id);
            self.send(&before.locked_by, Draft { from: Some(self.person()), ..Draft::text(notice) })?;
        }
        Ok(task)
    }

    /// Answers a plan or a join request that is still open, giving `feedback` or the reason.
    pub fn decide(&self, request_id: &str, approved: bool, feedback: &str) -> Result<()> {
        let request = self.run(FindRequest(request_id.to_owned()))?;
        match (request.kind, approved) {
            (Kind::JoinRequest, true) => self.approve_join(request_id, None).map(drop),
            (Kind::JoinRequest, false) => self.reject_join(request_id, feedback).map(drop),
            _ => match self.answer_plan(request_id, &request.from, approved, feedback) {
                // It passed between two other hosts, so only home has a copy.
                Err(error) if error.kind == ErrorKind::NotFound => {
                    let kind = if approved { Kind::PlanApproved } else { Kind::PlanRejected };
                    let (from, request_id) = (Some(self.person()), request.request_id);
                    let answer = Draft { from, request_id, ..Draft::of(kind) }.with("feedback", feedback);
                    self.send(&request.from, answer).map(drop)
                }
                answered => answered.map(drop),
            },
        }
    }
}
