//! Tasks as plain text.

use clawteam::task::{Counts, Task};
use clawteam::text;

use super::output::{Clock, fields, table};

/// What a worker needs in order to do it.
pub fn brief(task: &Task) -> String {
    let description =
        if task.description.is_empty() { String::new() } else { format!("{}\n", task.description) };
    format!("Task {} ({}): {}\n{description}", task.id, task.priority, task.subject)
}

pub fn line(task: &Task) -> String {
    let waits = if task.blocked_by.is_empty() {
        String::new()
    } else {
        format!(" (waits for {})", text::brief_list(&task.blocked_by, ", "))
    };
    format!("Task {} is {}{waits}: {}", task.id, task.status, text::one_line(&task.subject, 70))
}

pub fn full(task: &Task, clock: &Clock) -> String {
    brief(task)
        + "\n"
        + &fields([
            ("Status", task.status.to_string()),
            ("Owner", task.owner_name().to_owned()),
            ("Held by", task.holder_name().to_owned()),
            ("Waits for", task.blocked_by.join(", ")),
            ("Blocks", task.blocks.join(", ")),
            ("Created", clock.show(&task.created_at)),
            ("Started", clock.show(&task.started_at)),
            ("Took", task.duration_seconds().map(|seconds| format!("{seconds} s")).unwrap_or_default()),
        ])
}

pub fn list(tasks: &[Task]) -> String {
    let rows = tasks.iter().map(|task| {
        let agent = task.worker().to_owned();
        let waits = text::brief_list(&task.blocked_by, ",");
        [
            task.id.to_string(),
            task.status.to_string(),
            task.priority.to_string(),
            task.worker().map(|worker| worker.to_string()).unwrap_or_default(),
            waits,
            task.subject.clone(),
        ]
    });
    table(["ID", "STATUS", "PRIORITY", "AGENT", "WAITS FOR", "SUBJECT"], rows, "No tasks.")
}

pub fn counts(counts: &Counts) -> String {
    let Counts { total, completed, in_progress, pending, blocked } = counts;
    format!(
        "{completed} of {total} completed; {in_progress} in progress, {pending} pending, {blocked} blocked"
    )
}
