//! Reading the settings that the user has given a CLI, so that ours can add to them.

use std::process::Command;

use serde_json::Value;

use crate::base::{Error, Result};

/// A variable of `command` as text, unless it is empty.
pub fn variable(command: &Command, name: &str) -> Option<String> {
    crate::clis::project::variable(command, name).map(|value| value.to_string_lossy().into_owned())
}

/// Reads JSON that may hold comments. `source` names it in an error.
pub fn parse_settings(text: &str, source: &str) -> Result<Value> {
    serde_json::from_str(&without_comments(text.trim_start_matches('\u{feff}'))).map_err(|cause| {
        Error::invalid(format!("{source} cannot be read, so its rules cannot be kept: {cause}"))
            .hint("correct it")
            .caused_by(cause)
    })
}

fn without_comments(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    let mut is_in_string = false;
    let mut is_escaped = false;

    while let Some(character) = rest.chars().next() {
        if !is_in_string && rest.starts_with("//") {
            rest = rest.find('\n').map_or("", |end| &rest[end..]);
            continue;
        }
        if !is_in_string && let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
            continue;
        }

        if character == '"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = character == '\\' && !is_escaped;
        kept.push(character);
        rest = &rest[character.len_utf8()..];
    }
    kept
}
