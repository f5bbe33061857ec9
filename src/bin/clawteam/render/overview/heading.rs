//! The top of an overview: the team, its progress and spending, and a warning if all of it is stale.

use clawteam::overview::{Overview, Stale};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::panel::NARROW;
use crate::render::clock::Clock;
use crate::render::lines::{GAP, Lines, cut, joined, safe, spread};
use crate::render::tasks::progress_bar;

const BAR_FROM_WIDTH: usize = 80;
const BAR_WIDTH: usize = 20;

pub fn lines(overview: &Overview, clock: &Clock, width: usize) -> Lines {
    let name = overview.team.name.to_string().bold();
    let description = safe(&overview.team.description).dim();
    let team = joined([name.into(), description.into()], GAP);

    let progress = progress(overview, width);
    let spent = if width >= NARROW { safe(&overview.records.cost.spent) } else { String::new() };
    let parts = [progress.clone(), spent.clone().dim().into()];
    let figures = joined(parts.into_iter().filter(|part| part.width() > 0), GAP);
    // Spending with a budget and no price takes many words.
    let mut lines = if figures.width() < width * 2 / 3 || spent.is_empty() {
        vec![spread(team, figures, width)]
    } else {
        vec![spread(team, progress, width), cut(format!("Spent: {spent}").dim().into(), width)]
    };
    if let Some(stale) = &overview.stale {
        lines.push(cut(stale_warning(stale, clock), width));
    } else if !overview.conflicts.unseen.is_empty() {
        let unseen = safe(&overview.conflicts.unseen.join("; "));
        lines.push(cut(format!("Not checked for conflicts: {unseen}").dim().into(), width));
    }
    lines
}

fn progress(overview: &Overview, width: usize) -> Line<'static> {
    let mut figures = Vec::new();

    let counts = &overview.records.task_summary;
    if counts.total > 0 {
        if width >= BAR_FROM_WIDTH {
            figures.push(progress_bar(counts, BAR_WIDTH));
        }
        figures.push(format!("{}/{} done", counts.completed, counts.total).into());
    }
    joined(figures, GAP)
}

fn stale_warning(stale: &Stale, clock: &Clock) -> Line<'static> {
    let age = match &stale.as_of {
        Some(time) => format!("as of {}", clock.brief(time)),
        None => "never seen".into(),
    };
    " STALE ".yellow().reversed() + format!(" {age}: {}", safe(&stale.reason)).yellow()
}
