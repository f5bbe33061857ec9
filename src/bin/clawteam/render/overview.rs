//! A team's overview in the terminal, as a heading and a stack of panels.
//!
//! Each panel is a file in `overview/`, which gives its title and its lines for a width. [`sheet`] stacks
//! them for `board show`, and `tui/draw.rs` frames the same lines for `board live`. So a new panel is a
//! new file here, and a call in each of those two.

pub mod agents;
pub mod attention;
pub mod heading;
pub mod hosts;
pub mod landing;
pub mod messages;
mod panel;
pub mod tasks;

use clawteam::overview::Overview;
use ratatui::text::Line;

use self::panel::Panel;
use crate::render::clock::Clock;
use crate::render::lines::{GAP, Lines, PIPED_WIDTH, cut, indented};

/// The heading's figures are at its far end, which in a pipe must not be too far to find.
const PIPED_HEADING_WIDTH: usize = 100;
const KANBAN_FROM_WIDTH: usize = 96;

/// What `board show` prints. `terminal_width` is `None` for a pipe.
pub fn sheet(overview: &Overview, clock: &Clock, terminal_width: Option<usize>) -> Lines {
    let width = terminal_width.unwrap_or(PIPED_WIDTH);
    let body_width = width.saturating_sub(GAP);
    let has_room_for_kanban = terminal_width.is_some_and(|width| width >= KANBAN_FROM_WIDTH);

    // A panel that has nothing to say gives `None`.
    let mut panels: Vec<Panel> = Vec::new();
    panels.extend(attention::panel(overview, body_width));
    panels.push(agents::panel(overview, clock, body_width));
    panels.extend(hosts::panel(overview, body_width));
    panels.extend(tasks::panels(overview, body_width, has_room_for_kanban));
    panels.extend(messages::panel(overview, clock, body_width));

    let mut lines = heading::lines(overview, clock, terminal_width.unwrap_or(PIPED_HEADING_WIDTH));
    for panel in panels {
        lines.push(Line::default());
        lines.push(cut(panel.title, width));
        lines.extend(panel.body.into_iter().map(|line| indented(line, GAP)));
    }
    lines
}
