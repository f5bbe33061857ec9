//! The hook events of the board.

use crate::ops::hooks::{self, Event};
use crate::ops::scope::TeamScope;
use crate::store::tasks::{Status, Task};

pub fn before_create(team: &TeamScope, subject: &str, owner: &str) {
    hooks::fire(team, Event::BeforeTaskCreate, &[("subject", subject), ("owner", owner)]);
}

pub fn after_update(team: &TeamScope, task: &Task, was: Status) {
    let caller = team.identity().name_or_default();
    let seconds = task.duration_seconds().unwrap_or_default().to_string();
    let fields = [
        ("task_id", task.id.as_str()),
        ("subject", &task.subject),
        ("owner", task.owner_name()),
        ("agent_name", &caller),
        ("old_status", was.as_str()),
        ("new_status", task.status.as_str()),
        ("duration_seconds", &seconds),
    ];
    hooks::fire(team, Event::AfterTaskUpdate, &fields);
    if task.status == Status::Completed && was != Status::Completed {
        hooks::fire(team, Event::TaskCompleted, &fields);
    }
}
