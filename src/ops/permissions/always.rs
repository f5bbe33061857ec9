//! Which commands an answer for always covers.
//!
//! A line is covered only if it is plain to see that it runs nothing else. Any other line is asked about.

use crate::store::permissions::{AlwaysAllowed, PermissionRequest};

/// The signs that a shell takes literally outside quotes.
const PLAIN_SIGNS: &str = " -_./:=@,+%";
/// Those that it still acts on between double quotes.
const LIVE_IN_DOUBLE_QUOTES: &str = "$`\\!";

/// The answer that covers `request`, or the first if it takes several.
pub fn covering<'a>(request: &PermissionRequest, always: &'a [AlwaysAllowed]) -> Option<&'a AlwaysAllowed> {
    if !request.is_shell_line {
        return None;
    }
    let mut first = None;
    for command in request.command.trim().split("&&") {
        let command = command.trim_matches(' ');
        let command = command.strip_suffix(" 2>&1").unwrap_or(command);
        let starts_it =
            |allowed: &&AlwaysAllowed| format!("{command} ").starts_with(&format!("{} ", allowed.start));

        let allowed = always.iter().find(starts_it).filter(|_| is_literal(command))?;
        first.get_or_insert(allowed);
    }
    first
}

/// Whether a shell would do nothing with `command` but split it into words.
pub fn is_literal(command: &str) -> bool {
    let mut open_quote = None;
    for character in command.chars() {
        match open_quote {
            _ if character.is_control() => return false,
            Some(quote) if character == quote => open_quote = None,
            Some('"') if LIVE_IN_DOUBLE_QUOTES.contains(character) => return false,
            // In fish, it can escape a single quote.
            Some(_) if character == '\\' => return false,
            Some(_) => {}
            None if character == '"' || character == '\'' => open_quote = Some(character),
            None if character.is_alphanumeric() || PLAIN_SIGNS.contains(character) => {}
            None => return false,
        }
    }
    open_quote.is_none()
}

#[cfg(test)]
mod tests {
    use super::covering;
    use crate::base::Name;
    use crate::store::permissions::{AlwaysAllowed, PermissionRequest};

    fn is_covered(line: &str) -> bool {
        let allowed =
            |start: &str| AlwaysAllowed { start: start.into(), by: String::new(), at: String::new() };
        let request = PermissionRequest {
            id: String::new(),
            agent: Name::literal("ann"),
            tool: "Bash".into(),
            command: line.into(),
            is_shell_line: true,
            asked_at: String::new(),
            settlement: None,
        };
        covering(&request, &[allowed("cargo test"), allowed("make")]).is_some()
    }

    #[test]
    fn a_line_is_covered_if_each_of_its_commands_starts_as_allowed() {
        for line in ["cargo test", "cargo test -p a -- 'b; $c' \"d e\" 2>&1\n", "make && cargo test"] {
            assert!(is_covered(line), "{line}");
        }
    }

    #[test]
    fn a_line_that_could_run_or_write_anything_else_is_not() {
        for line in [
            "",
            "cargo testify",
            "cargo test; rm x",
            "cargo test && rm x",
            "cargo test &&",
            "cargo test & rm x",
            "cargo test | sh",
            "cargo test\nrm x",
            "cargo test > x",
            "cargo test $(rm x)",
            "cargo test \"`rm x`\"",
            "cargo test '&& make '; rm x",
            "cargo test '\\'' ; rm x '",
            "PATH=. cargo test",
        ] {
            assert!(!is_covered(line), "{line}");
        }
    }
}
