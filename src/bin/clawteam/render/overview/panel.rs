//! What all panels have in common.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use crate::render::lines::Lines;

/// Below this width, a panel leaves out its lesser facts.
pub const NARROW: usize = 60;

/// A panel as `board show` prints it.
pub struct Panel {
    pub title: Line<'static>,
    pub body: Lines,
}

/// A title: the panel's name, and the number of things in it.
pub fn counted(name: Span<'static>, count: usize) -> Line<'static> {
    name.bold() + format!(" {count}").dim()
}
