//! The hook events of the board.

use super::{Status, Task};
use crate::Team;
use crate::hook::Event;

impl Team {
    pub(super) fn before_task_create(&self, subject: &str, owner: &str) {
        self.fire(Event::BeforeTaskCreate, &[("subject", subject), ("owner", owner)]);
    }

    pub(super) fn after_task_update(&self, task: &Task, was: Status) {
        let (caller, seconds) = (
            self.clawteam().identity().name_or_default(),
            task.duration_seconds().unwrap_or_default().to_string(),
        );
        let fields = [
            ("task_id", &*task.id),
            ("subject", &task.subject),
            ("owner", &task.owner),
            ("agent_name", &caller),
            ("old_status", was.as_str()),
            ("new_status", task.status.as_str()),
            ("duration_seconds", &seconds),
        ];
        self.fire(Event::AfterTaskUpdate, &fields);
        if task.status == Status::Completed && was != Status::Completed {
            self.fire(Event::TaskCompleted, &fields);
        }
    }
}
