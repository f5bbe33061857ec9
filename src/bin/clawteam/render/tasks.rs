//! Tasks as text, from one line to all that is known of them.

use clawteam::task::{Counts, LandingStage, Task, Withheld};
use clawteam::text;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::render::clock::Clock;
use crate::render::errors;
use crate::render::hints::FrontEnd;
use crate::render::plain::{comma_list, fields, or_empty, table};

pub const NO_TASKS: &str = "No tasks.";
const SUBJECT_WIDTH: usize = 70;

/// Where a task stands after a change.
pub fn line(task: &Task) -> String {
    if task.is_queued {
        return format!("Task {} is done. Home is away, so it will be handed in when home is back.", task.id);
    }
    let mut state = self::state(task);
    if !task.blocked_by.is_empty() {
        state += &format!(" (waits for {})", text::brief_list(&task.blocked_by, ", "));
    }
    format!("Task {} is {state}: {}", task.id, text::one_line(&task.subject, SUBJECT_WIDTH))
}

/// Its status, or how far it has come with landing.
pub fn state(task: &Task) -> String {
    match task.landing_stage() {
        Some(LandingStage::Waiting) => "handed in".into(),
        Some(LandingStage::InReview) => "in review".into(),
        Some(LandingStage::Approved) => "approved".into(),
        None if task.set_aside().is_some() => "set aside".into(),
        None => task.status.to_string(),
    }
}

/// What a worker needs in order to do it.
pub fn brief(task: &Task) -> String {
    let mut text = format!("Task {} ({}): {}\n", task.id, task.priority, task.subject);
    if !task.description.is_empty() {
        text += &task.description;
        text.push('\n');
    }
    if let Some(returned) = task.returned() {
        text += &format!("It was sent back ({}): {}\n", returned.reason, returned.text.trim_end());
    }
    text
}

/// The same for a task that has just been claimed, with what became of the code that it builds on.
pub fn handed_over(task: &Task) -> String {
    brief(task) + &arrival(task)
}

/// Empty unless the task has just been claimed or started.
pub fn arrival(task: &Task) -> String {
    let Some(arrival) = &task.code else { return String::new() };
    let mut text = String::new();
    if !arrival.merged.is_empty() {
        text += &format!("Your worktree now has {}.\n", text::brief_list(&arrival.merged, ", "));
    }
    for note in &arrival.notes {
        text += &format!("{note}\n");
    }
    text
}

pub fn full(task: &Task, clock: &Clock) -> String {
    let facts = fields([
        ("Status", state(task)),
        ("Needs", comma_list(task.needs())),
        ("Owner", or_empty(task.owner.as_ref())),
        ("Held by", or_empty(task.holder.as_ref())),
        ("Waits for", comma_list(&task.blocked_by)),
        ("Blocks", comma_list(&task.blocks)),
        ("Created", clock.full(&task.created_at)),
        ("Started", clock.full(&task.started_at)),
        ("Took", task.duration_seconds().map(|seconds| format!("{seconds} s")).unwrap_or_default()),
        ("Commit", or_empty(task.result().map(|result| result.commit))),
        ("Withheld", or_empty(task.withheld().map(|withheld| why_withheld(&withheld)))),
    ]);
    format!("{}\n{facts}", brief(task))
}

fn why_withheld(withheld: &Withheld) -> String {
    format!("from {}: {}", withheld.from, errors::with_hint(&withheld.error, FrontEnd::CommandLine))
}

pub fn list(tasks: &[Task]) -> String {
    let rows = tasks.iter().map(|task| {
        [
            task.id.to_string(),
            state(task),
            task.priority.to_string(),
            or_empty(task.worker()),
            text::brief_list(&task.blocked_by, ","),
            task.subject.clone(),
        ]
    });
    table(["ID", "STATUS", "PRIORITY", "AGENT", "WAITS FOR", "SUBJECT"], rows, NO_TASKS)
}

pub fn counts(counts: &Counts) -> String {
    let Counts { total, completed, in_progress, pending, blocked } = counts;
    format!(
        "{completed} of {total} completed; {in_progress} in progress, {pending} pending, {blocked} blocked"
    )
}

/// What is completed, what is in progress, and the rest. It can be read without its colours.
pub fn progress_bar(counts: &Counts, width: usize) -> Line<'static> {
    let cells_for = |tasks: usize| tasks * width / counts.total.max(1);
    let completed = cells_for(counts.completed);
    let begun = cells_for(counts.completed + counts.in_progress);
    Line::from(vec![
        "█".repeat(completed).green(),
        "▒".repeat(begun - completed).cyan(),
        "░".repeat(width - begun).dim(),
    ])
}

/// For a task that has just been given to an agent that has exited.
pub fn exited_owner(task: &Task) -> String {
    format!("'{}' has exited, so the task waits until it is spawned again", task.owner_name())
}
