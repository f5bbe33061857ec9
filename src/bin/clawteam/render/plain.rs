//! The building blocks of plain text: tables, lists of fields, and small wordings.

use clawteam::text;
use comfy_table::{Table, presets};

const LONGEST_CELL: usize = 200;
const SHORT_HASH_DIGITS: usize = 10;

/// Aligned columns, one line a row; or `if_none` if there is no row.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_none: &str,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.map(|cell| text::harmless(&text::one_line(&cell, LONGEST_CELL)).into_owned()));
    }
    if table.is_empty() {
        return if_none.to_owned();
    }

    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// `label: value` lines, leaving out empty values.
pub fn fields<'a>(pairs: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let mut text = String::new();
    for (label, value) in pairs {
        if !value.is_empty() {
            text += &format!("{label}: {value}\n");
        }
    }
    text
}

/// All of the items, with commas between.
pub fn comma_list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let words: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    words.join(", ")
}

pub fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `in_progress` becomes "in progress".
pub fn spaced(word: impl ToString) -> String {
    word.to_string().replace('_', " ")
}

pub fn short_hash(commit: &str) -> String {
    commit.chars().take(SHORT_HASH_DIGITS).collect()
}
