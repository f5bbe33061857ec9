//! The restrictions in a project's settings that its worktree lacks, to be repeated in ours.
//!
//! What those files allow is not taken. They may be a leader's, which must not give a worker more.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::settings::{LOCAL_FILE, SHARED_FILE, read};
use crate::base::{Error, Result};
use crate::clis::project;

/// The lists of which each entry forbids something.
const RESTRICTING_LISTS: [&str; 5] = [
    "/permissions/deny",
    "/permissions/ask",
    "/sandbox/filesystem/denyRead",
    "/sandbox/filesystem/denyWrite",
    "/sandbox/network/deniedDomains",
];
/// The switches that are stricter one way, each with that way.
const RESTRICTING_SWITCHES: [(&str, bool); 4] = [
    ("/sandbox/enabled", true),
    ("/sandbox/failIfUnavailable", true),
    ("/sandbox/allowUnsandboxedCommands", false),
    ("/sandbox/autoAllowBashIfSandboxed", false),
];

/// Settings that hold only those restrictions.
pub fn restrictions(command: &Command, users_folders: &[PathBuf]) -> Value {
    let mut files = project::left_behind(command, users_folders, SHARED_FILE);
    files.extend(project::left_behind(command, users_folders, LOCAL_FILE));
    restrictions_in(&files)
}

/// Fails if any would be lost for want of our settings. Claude Code finds the checkout's local file itself.
pub fn require_none(command: &Command, users_folders: &[PathBuf]) -> Result<()> {
    for file in project::left_behind(command, users_folders, SHARED_FILE) {
        if restrictions_in(std::slice::from_ref(&file)) != json!({}) {
            let cause = format!("the worktree lacks the restrictions in {}", file.display());
            return Err(Error::refused(cause).hint("commit that file, or leave out --settings"));
        }
    }
    Ok(())
}

/// `files` are the weakest first.
fn restrictions_in(files: &[PathBuf]) -> Value {
    let sources: Vec<Value> = files.iter().filter_map(|file| read(file)).collect();
    let mut restrictions = json!({});

    for pointer in RESTRICTING_LISTS {
        let lists = sources.iter().filter_map(|source| source.pointer(pointer)?.as_array());
        let entries: Vec<&Value> = lists.flatten().collect();
        if !entries.is_empty() {
            set(&mut restrictions, pointer, json!(entries));
        }
    }
    for (pointer, stricter) in RESTRICTING_SWITCHES {
        let strongest = sources.iter().rev().find_map(|source| source.pointer(pointer)?.as_bool());
        if strongest == Some(stricter) {
            set(&mut restrictions, pointer, json!(stricter));
        }
    }
    restrictions
}

fn set(settings: &mut Value, pointer: &str, value: Value) {
    let mut place = settings;
    for key in pointer.split('/').skip(1) {
        place = &mut place[key];
    }
    *place = value;
}
