//! A task's diff under review, and the comments that the person has put on its lines.

use std::collections::HashMap;

use clawteam::{Name, TaskId};
use ratatui::style::Style;

use super::page::{Page, Row};
use crate::task_diff::{self, Kind};

const NUMBER_WIDTH: usize = 5;

/// A line that can be commented on. It holds the line's text, so a comment never moves to a line that differs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: String,
    pub line: usize,
    text: String,
}

#[derive(Clone, PartialEq)]
pub struct Comment {
    pub place: Place,
    pub words: String,
}

/// The words on each line of one task.
pub type Comments = HashMap<Place, String>;

/// A task as it was when its diff was read. A verdict is refused if it has changed since.
#[derive(Clone, PartialEq)]
pub struct Reviewed {
    pub task: TaskId,
    pub updated_at: String,
    pub author: Option<Name>,
}

pub struct Diff {
    pub reviewed: Reviewed,
    pub page: Page,
    /// Whether any of the patch is left out.
    pub is_cut: bool,
    /// Those that are on the page, in its order.
    pub comments: Vec<Comment>,
    entries: Vec<Entry>,
    /// The place of each row of the page. A comment has that of its line.
    places: Vec<Option<Place>>,
}

struct Entry {
    row: Row,
    place: Option<Place>,
}

impl Diff {
    /// It is empty until [`Diff::show_comments`] is called.
    pub fn new(reviewed: Reviewed, introduction: Vec<Row>, patch: &task_diff::Diff) -> Self {
        let mut entries: Vec<_> = introduction.into_iter().map(Entry::remark).collect();
        let mut is_cut = patch.is_cut;
        for file in &patch.files {
            entries.extend(entries_of(file));
            is_cut |= file.lines_left_out > 0 || file.lines.iter().any(|line| line.is_cut);
        }
        if patch.files.is_empty() {
            entries.push(Entry::warning("No file is changed."));
        }
        if patch.is_cut {
            entries.push(Entry::warning("The rest is left out. `clawteam task diff` shows all of it."));
        }

        let page = Page::with_cursor(Vec::new());
        Self { reviewed, page, is_cut, comments: Vec::new(), entries, places: Vec::new() }
    }

    /// Puts each comment below its line.
    pub fn show_comments(&mut self, comments: &Comments) {
        let mut unplaced = comments.clone();
        let mut rows = Vec::new();
        self.places.clear();
        self.comments.clear();

        for Entry { row, place } in &self.entries {
            rows.push(row.clone());
            if let Some((place, words)) = place.as_ref().and_then(|place| unplaced.remove_entry(place)) {
                let margin = format!("{:>NUMBER_WIDTH$} ", "▶");
                rows.extend(
                    words.lines().map(|line| Row::new(line, Style::new().yellow()).after(margin.clone())),
                );
                self.comments.push(Comment { place, words });
            }
            self.places.resize(rows.len(), place.clone());
        }

        // A newer result may lack their lines. They are still sent, and are listed at the end.
        for (place, words) in unplaced {
            let listed = format!("▶ On {}:{} of an earlier result: {words}", place.file, place.line);
            rows.extend(listed.lines().map(|line| Row::new(line, Style::new().yellow())));
            self.places.resize(rows.len(), Some(place.clone()));
            self.comments.push(Comment { place, words });
        }
        self.page.replace_with(rows);
    }

    /// The line under the cursor.
    pub fn chosen_place(&self) -> Option<&Place> {
        self.places.get(self.page.chosen_row()?)?.as_ref()
    }
}

impl Entry {
    fn remark(row: Row) -> Self {
        Self { row, place: None }
    }

    fn warning(words: &str) -> Self {
        Self::remark(Row::new(words, Style::new().yellow()))
    }
}

fn entries_of(file: &task_diff::File) -> Vec<Entry> {
    let mut entries = vec![Entry::remark(Row::blank()), Entry::remark(Row::heading(&file.name))];
    entries.extend(file.notes.iter().map(|note| Entry::remark(Row::new(note, Style::new().dim()))));
    entries.extend(file.lines.iter().map(|line| entry_of(&file.name, line)));
    if file.lines_left_out > 0 {
        entries.push(Entry::warning(&format!("{} more lines of it are left out.", file.lines_left_out)));
    }
    entries
}

fn entry_of(file: &str, line: &task_diff::Line) -> Entry {
    let (sign, style) = match line.kind {
        Kind::Added => ('+', Style::new().green()),
        Kind::Removed => ('-', Style::new().red()),
        Kind::Kept => (' ', Style::new()),
        Kind::Mark => return Entry::remark(Row::new(&line.text, Style::new().cyan())),
    };
    let number = if line.kind == Kind::Removed { String::new() } else { line.number.to_string() };
    let ending = if line.is_cut { " [the rest is left out]" } else { "" };
    let text = format!("{sign}{}{ending}", line.text);

    Entry {
        row: Row::new(&text, style).after(format!("{number:>NUMBER_WIDTH$} ")),
        place: Some(Place { file: file.into(), line: line.number, text }),
    }
}
