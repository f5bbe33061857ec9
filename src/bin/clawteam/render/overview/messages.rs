//! The panel "Messages": the whole team's latest mail, a line each.

use clawteam::message::Kind;
use clawteam::overview::{HistoryEntry, Overview};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::panel::{Panel, counted};
use crate::render::clock::Clock;
use crate::render::lines::{Lines, columns, safe};
use crate::render::plain::spaced;

const MESSAGES_PRINTED: usize = 6;

pub fn title(overview: &Overview) -> Line<'static> {
    counted("Messages".into(), overview.records.message_count)
}

/// The overview's mail, with one copy of each broadcast.
pub fn newest_first(overview: &Overview) -> Vec<&HistoryEntry> {
    let mut entries: Vec<_> = overview.records.messages.iter().rev().collect();
    entries.dedup_by(|one, other| are_copies_of_one_broadcast(one, other));
    entries
}

fn are_copies_of_one_broadcast(one: &HistoryEntry, other: &HistoryEntry) -> bool {
    let are_broadcasts = one.is_broadcast && other.is_broadcast;
    let say_the_same = one.message.from == other.message.from && one.message.content == other.message.content;
    // The same words to the same member are a second broadcast.
    are_broadcasts && say_the_same && one.to_key != other.to_key
}

/// A line for each entry.
pub fn lines(entries: &[&HistoryEntry], clock: &Clock, width: usize) -> Lines {
    let rows = entries.iter().map(|entry| row(entry, clock));
    columns(rows.collect(), width)
}

pub fn panel(overview: &Overview, clock: &Clock, width: usize) -> Option<Panel> {
    let mut entries = newest_first(overview);
    if entries.is_empty() {
        return None;
    }

    // In print, the newest goes last, next to the shell's prompt.
    entries.truncate(MESSAGES_PRINTED);
    entries.reverse();
    Some(Panel { title: title(overview), body: lines(&entries, clock, width) })
}

fn row(entry: &HistoryEntry, clock: &Clock) -> [Line<'static>; 3] {
    let to = if entry.is_broadcast { "all" } else { &entry.to_label };
    let tag = match entry.message.kind {
        Kind::Message | Kind::Broadcast => String::new(),
        kind => format!("[{}] ", spaced(kind)),
    };
    [
        clock.brief(&entry.message.timestamp).dim().into(),
        safe(&entry.from_label).bold() + format!(" → {}", safe(to)).dim(),
        tag.magenta() + safe(entry.gist()).into(),
    ]
}
