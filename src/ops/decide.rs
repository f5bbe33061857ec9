//! What a person decides from the overview.

use super::converse::{join, plan, question};
use super::overview::FindRequest;
use super::scope::TeamScope;
use super::tasks::{GetTask, UpdateTask};
use super::{mail, network};
use crate::base::{Actor, ErrorKind, Result};
use crate::store::mail::{Draft, Kind};
use crate::store::tasks::{Status, Task};

/// Gives a task to `owner`, or to anyone if that is empty. Whoever held it loses it, and is told.
pub fn reassign(team: &TeamScope, task: &str, owner: &str) -> Result<Task> {
    let before = network::run(team, GetTask { id: task.into() })?;
    let is_taken_away = before.status == Status::InProgress && before.holder != Actor::parse(owner.trim());
    let update = UpdateTask {
        id: before.id.clone(),
        owner: Some(owner.to_owned()),
        status: is_taken_away.then_some(Status::Pending),
        force: is_taken_away,
        ..UpdateTask::default()
    };
    let task = network::run(team, update)?;

    if is_taken_away && team.roster()?.find(before.holder_name(), None).is_ok() {
        let notice =
            format!("Task {} is no longer yours. Commit what you have, and stop work on it.", task.id);
        let draft = Draft { from: Some(question::person(team)), ..Draft::text(notice) };
        mail::send(team, before.holder_name(), draft)?;
    }
    Ok(task)
}

/// Answers a plan or a join request that is still open, giving `feedback` or the reason.
pub fn answer(team: &TeamScope, request_id: &str, is_approved: bool, feedback: &str) -> Result<()> {
    let request = network::run(team, FindRequest(request_id.to_owned()))?;
    match request.kind {
        Kind::JoinRequest if is_approved => join::approve(team, request_id, None).map(drop),
        Kind::JoinRequest => join::reject(team, request_id, feedback).map(drop),
        _ => match plan::answer(team, request_id, &request.from, is_approved, feedback) {
            // It passed between two other hosts, so only home has a copy.
            Err(error) if error.kind == ErrorKind::NotFound => {
                plan::answer_request(team, &request, Some(question::person(team)), is_approved, feedback)
                    .map(drop)
            }
            answered => answered.map(drop),
        },
    }
}
