//! A project's rules for commands. Codex reads them only from files, so no flag can repeat them.

use std::path::PathBuf;
use std::process::Command;

use clawteam_transport::durable;

use crate::base::{Error, Result};
use crate::clis::project;

const FOLDER: &str = ".codex/rules";
/// The decisions with which a rule keeps a command from running unasked.
const RESTRICTING_DECISIONS: [&str; 2] = ["forbidden", "prompt"];

/// Fails if the worktree lacks a file of rules that restricts commands in `users_folders`.
pub fn require_none_left_behind(command: &Command, users_folders: &[PathBuf]) -> Result<()> {
    let mut files = Vec::new();
    for folder in users_folders.iter().map(|folder| folder.join(FOLDER)).filter(|folder| folder.is_dir()) {
        for name in durable::list(&folder)?.iter().filter(|name| name.ends_with(".rules")) {
            files.extend(project::left_behind(command, users_folders, &format!("{FOLDER}/{name}")));
        }
    }

    for file in files {
        let bytes = durable::read(&file)?.unwrap_or_default();
        let rules = String::from_utf8_lossy(&bytes);
        if RESTRICTING_DECISIONS.iter().any(|decision| rules.contains(decision)) {
            return Err(Error::refused(format!("the worktree lacks the rules in {}", file.display()))
                .hint("commit that file, and sync any earlier worktree; or move it to ~/.codex/rules"));
        }
    }
    Ok(())
}
