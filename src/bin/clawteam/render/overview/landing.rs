//! The panel "Landing": the tasks that are handed in and have yet to land, and how the check is going.

use clawteam::overview::Overview;
use clawteam::task::Task;
use clawteam::work::{CheckRun, CheckState};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::panel::counted;
use crate::render::lines::{Lines, columns, safe};
use crate::render::plain::or_empty;

pub fn tasks(overview: &Overview) -> Vec<&Task> {
    overview.records.tasks.in_progress.iter().filter(|task| task.landing_stage().is_some()).collect()
}

/// The one that runs, or else the last.
pub fn check(overview: &Overview) -> Option<&CheckRun> {
    overview.records.landing.as_ref()?.check.as_ref()
}

pub fn title(overview: &Overview) -> Line<'static> {
    let title = counted("Landing".into(), tasks(overview).len());
    match check(overview) {
        Some(check) if check.state == CheckState::Running => title + "  check running".cyan(),
        Some(check) if check.state == CheckState::Passed => title + "  last check passed".green(),
        Some(check) => title + format!("  last check {}", check.state).red(),
        None => title,
    }
}

/// A line for each task.
pub fn lines(overview: &Overview, width: usize) -> Lines {
    let running = check(overview).filter(|check| check.state == CheckState::Running);
    let rows = tasks(overview).into_iter().map(|task| {
        let state = if running.is_some_and(|check| check.tasks.contains(&task.id)) {
            "being checked".cyan()
        } else {
            crate::render::tasks::state(task).into()
        };
        [state.into(), safe(&task.subject).into(), safe(&or_empty(task.worker())).dim().into()]
    });
    columns(rows.collect(), width)
}
