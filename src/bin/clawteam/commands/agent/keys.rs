//! The names of keys, and what a terminal sends for each.

use clawteam::{Error, Result};

const NAMED: [(&str, &str); 11] = [
    ("enter", "\r"),
    ("esc", "\x1b"),
    ("escape", "\x1b"),
    ("tab", "\t"),
    ("shift-tab", "\x1b[Z"),
    ("space", " "),
    ("backspace", "\x7f"),
    ("up", "\x1b[A"),
    ("down", "\x1b[B"),
    ("right", "\x1b[C"),
    ("left", "\x1b[D"),
];

pub fn parse(typed: &str) -> Result<String> {
    if typed.chars().count() == 1 {
        return Ok(typed.into());
    }
    let name = typed.trim().to_lowercase();
    if let [b'c', b't', b'r', b'l', b'-' | b'+' | b'_', letter @ b'a'..=b'z'] = name.as_bytes() {
        return Ok(char::from(letter - b'a' + 1).into());
    }
    match NAMED.iter().find(|(known, _)| *known == name) {
        Some((_, sent)) => Ok((*sent).into()),
        None => Err(Error::invalid("give one character, a name such as enter, esc or down, or ctrl-LETTER")),
    }
}
