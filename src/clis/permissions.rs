//! What an agent may do without being asked. Each CLI is told so in its own way.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, text};

/// The starts of the commands that every agent may run. None of them takes a command to run.
const ALWAYS_ALLOWED: &[&str] = &[
    "git add",
    "git commit",
    "git status",
    "git mv",
    "git rm",
    "clawteam next",
    "clawteam task",
    "clawteam inbox send",
    "clawteam inbox broadcast",
    "clawteam inbox ask",
    "clawteam inbox receive",
    "clawteam inbox peek",
    "clawteam inbox log",
    "clawteam plan",
    "clawteam lifecycle idle",
    "clawteam lifecycle request-shutdown",
    "clawteam lifecycle approve-shutdown",
    "clawteam lifecycle reject-shutdown",
    "clawteam team status",
    "clawteam agent list",
    "clawteam board show",
    "clawteam context",
    "clawteam workspace status",
    "clawteam workspace checkpoint",
    "clawteam workspace sync",
    "clawteam cost report",
    "clawteam session save",
];

/// Allowed too, unless with `--output`, which writes to any file.
const READING_GIT: [&str; 3] = ["git diff", "git log", "git show"];

/// What one agent may do unasked, besides editing the files in its working directory.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Permissions {
    /// Whether the user chose the CLI's full bypass, so that the rest does not apply.
    pub bypass: bool,
    /// The starts of the commands that the user has added.
    pub added_commands: Vec<String>,
    /// What a sandbox must let it write to, besides its working directory.
    pub writable_folders: Vec<PathBuf>,
    /// Where a CLI that wants its permissions in a file gets them.
    pub policy_file: PathBuf,
}

impl Permissions {
    /// The starts of the commands that it may run with any arguments.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        ALWAYS_ALLOWED.iter().copied().chain(self.added_commands.iter().map(String::as_str))
    }

    /// The same, with git's commands that only read. The CLI must be told to ask about `--output`.
    pub fn commands_and_reading_git(&self) -> impl Iterator<Item = &str> {
        self.commands().chain(READING_GIT)
    }
}

/// The start of a command, as a person typed it. Refuses what a CLI would read as a pattern, or as a
/// second rule.
pub fn command_start(typed: &str) -> Result<String> {
    let words: Vec<&str> = typed.trim().trim_end_matches(['*', ':']).split_whitespace().collect();
    let start = words.join(" ");
    if start.is_empty() || start.contains(['*', '?', '(', ')', ',']) {
        return Err(Error::invalid(format!("'{}' is not the start of a command", text::one_line(typed, 70)))
            .hint("write it like 'cargo test', with none of * ? ( ) ,"));
    }
    Ok(start)
}
