//! The user's own settings for Claude Code. Our flags outrank them, so they are read first.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::clis::project;

/// A project's settings for everyone, and one person's.
pub const SHARED_FILE: &str = ".claude/settings.json";
pub const LOCAL_FILE: &str = ".claude/settings.local.json";

const MANAGED: [&str; 2] = [
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
];
/// The permission modes that let it edit unasked.
const EDITING_MODES: [&str; 3] = ["acceptEdits", "auto", "bypassPermissions"];

/// Each source of settings, the weakest first.
pub struct OwnSettings(Vec<Value>);

impl OwnSettings {
    /// What Claude Code cannot read is left out, as it leaves it out itself.
    pub fn of(command: &Command, users_folders: &[PathBuf]) -> Self {
        let mut files: Vec<PathBuf> = Vec::new();
        let own_folder = project::settings_folder(command, "CLAUDE_CONFIG_DIR", ".claude");
        files.extend(own_folder.map(|folder| folder.join("settings.json")));
        let folders = project::folders(command, users_folders);
        for name in [SHARED_FILE, LOCAL_FILE] {
            files.extend(folders.iter().map(|folder| folder.join(name)));
        }
        let mut sources: Vec<Value> = files.iter().filter_map(|file| read(file)).collect();

        if let Some(given) = project::flag_values(command, &["--settings"]).pop() {
            let file = command.get_current_dir().unwrap_or(Path::new("")).join(&given);
            sources.extend(serde_json::from_str(&given).ok().or_else(|| read(&file)));
        }
        sources.extend(MANAGED.iter().filter_map(|file| read(Path::new(file))));
        Self(sources)
    }

    /// Their permission mode, if it does not let it edit unasked.
    pub fn strict_mode(&self) -> Option<&str> {
        let mode = self.get("/permissions/defaultMode")?.as_str()?;
        (!EDITING_MODES.contains(&mode)).then_some(mode)
    }

    pub fn has_sandbox(&self) -> bool {
        self.get("/sandbox/enabled") == Some(&Value::Bool(true))
    }

    fn get(&self, pointer: &str) -> Option<&Value> {
        self.0.iter().rev().find_map(|source| source.pointer(pointer))
    }
}

pub fn read(file: &Path) -> Option<Value> {
    let text = std::fs::read_to_string(file).ok()?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}
