//! The panel "Needs you": what waits for a person, each with the command that deals with it.

use clawteam::overview::{Attention, Concern, Overview};
use clawteam::text;
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;

use super::panel::{NARROW, Panel, counted};
use crate::render::lines::{Lines, columns, safe};

pub fn title(overview: &Overview) -> Line<'static> {
    counted("Needs you".red(), overview.attention.len())
}

/// A line for each item.
pub fn lines(overview: &Overview, width: usize) -> Lines {
    let rows = overview.attention.iter().map(|item| row(item, width));
    columns(rows.collect(), width)
}

pub fn panel(overview: &Overview, width: usize) -> Option<Panel> {
    if overview.attention.is_empty() {
        return None;
    }

    let mut body = Lines::new();
    for (line, item) in lines(overview, width).into_iter().zip(&overview.attention) {
        // A person must see all of what they allow.
        let is_request_cut = item.kind == Concern::Permission && !line.to_string().contains(&item.detail);
        body.push(line);
        if is_request_cut {
            body.extend(text::harmless(&item.detail).split('\n').map(|part| format!("  │ {part}").into()));
        }
        // A command is never cut, so that it can be copied.
        body.push(format!("  {}", command(item)).dim().into());
    }
    Some(Panel { title: title(overview), body })
}

/// The command, with the host to run it on as a shell comment.
pub fn command(item: &Attention) -> String {
    let command = safe(&item.command);
    match &item.host {
        Some(host) => format!("{command}  # on {host}"),
        None => command,
    }
}

fn row(item: &Attention, width: usize) -> [Line<'static>; 2] {
    let colour = match item.kind {
        Concern::Permission
        | Concern::NeedsInput
        | Concern::Crashed
        | Concern::HostAway
        | Concern::Damage => Color::Red,
        Concern::Question | Concern::Plan | Concern::Join | Concern::Mail => Color::Magenta,
        _ => Color::Yellow,
    };
    let title = "▲ ".fg(colour) + safe(&item.title).fg(colour).bold();
    let gist = if width < NARROW { Line::default() } else { safe(&item.gist).into() };
    [title, gist]
}
