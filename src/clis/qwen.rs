//! Qwen Code, which is run headless even in a terminal.
//!
//! Headless, it has no shell and cannot edit unless a rule allows that. Ours are given as its *system
//! defaults*, the lowest layer of its settings, so the user's denials win.
//!
//! Rules alone would allow too much. They go by a command's first words, so that `git status > FILE`
//! passes, and they hold even in plan mode. So a hook, `guard.js`, judges each command and edit too.

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::agent_cli::{AgentCli, Mode, has_any};
use super::permissions::forms::{self, SEPARATOR, Spelling};
use super::permissions::{Permissions, guarded, theirs};
use super::project;
use crate::base::{Error, Result, text};

const DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";
const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/settings.json"
} else {
    "/etc/qwen-code/settings.json"
};
/// Its folder of settings, in a home and in a project.
const OWN_FOLDER: &str = ".qwen";

const GUARD: &str = include_str!("qwen/guard.js");
const GUARDED_TOOLS: &str = "^(run_shell_command|monitor|edit|write_file|notebook_edit)$";
/// Tells the guard what is allowed.
const LIMITS_VARIABLE: &str = "CLAWTEAM_QWEN_LIMITS";

pub struct Qwen;

impl AgentCli for Qwen {
    fn names(&self) -> &'static [&'static str] {
        &["qwen", "qwen-code"]
    }

    fn headless(&self) -> Mode {
        Mode::prompt_after(&["-p"])
    }

    fn check_can_work(&self, command: &Command, bypass: bool) -> Result<()> {
        if bypass {
            return Ok(());
        }
        if has_any(command, &["--bare", "--safe-mode"]) {
            return Err(Error::refused("with --bare or --safe-mode, Qwen Code reads no allow list")
                .hint("leave that flag out, or pass --skip-permissions"));
        }
        require_no_system_defaults(command)
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--yolo")
    }

    fn apply_permissions(&self, permissions: &Permissions, command: &mut Command) -> Result<()> {
        // Only here is the worktree known, whose settings count too.
        require_hooks(command)?;

        let forms = forms::allowed(permissions, Spelling::Plain);
        let patterns: Vec<String> = forms.into_iter().map(|form| form.pattern).collect();
        let one_command = format!("({})", patterns.join("|"));
        let mut guarded_names = guarded::names(command);
        guarded_names.push(OWN_FOLDER.into());

        let limits = json!({
            "commandLine": format!("^{one_command}({SEPARATOR}{one_command})*$"),
            "folder": command.get_current_dir(),
            "guardedNames": guarded_names,
        });
        command.env(LIMITS_VARIABLE, limits.to_string()).env(DEFAULTS_VARIABLE, &permissions.policy_file);
        Ok(())
    }

    fn policy(&self, permissions: &Permissions) -> Result<Option<String>> {
        // It offers a tool only if a rule gives that tool's full name.
        let mut allowed = vec!["edit(./**)".to_owned(), "write_file(./**)".to_owned()];
        for form in forms::allowed(permissions, Spelling::Plain) {
            allowed.push(format!("run_shell_command({} *)", form.start));
        }

        // The worktree may lack the project's settings.
        let mut denied = Vec::new();
        for folder in &permissions.users_folders {
            let project = theirs::read_settings(&folder.join(OWN_FOLDER).join("settings.json"))?;
            denied.extend(project["permissions"]["deny"].as_array().cloned().unwrap_or_default());
        }

        // After any status but 2 the call would go ahead, so a guard that breaks must give that too.
        let guard = format!("node -e {} || exit 2", text::shell_word(GUARD));
        let hook = json!({ "matcher": GUARDED_TOOLS, "hooks": [{ "type": "command", "command": guard }] });

        let settings = json!({
            // In its usual mode, a model approves whatever else it takes to be safe.
            "tools": { "approvalMode": "default" },
            "permissions": { "allow": allowed, "deny": denied },
            "hooks": { "PreToolUse": [hook] },
        });
        Ok(Some(format!("{settings:#}\n")))
    }
}

/// It reads only one file of system defaults, and an administrator's may hold restrictions.
fn require_no_system_defaults(command: &Command) -> Result<()> {
    // An agent that a Qwen agent spawns finds that one's file, which may be replaced.
    if project::variable(command, LIMITS_VARIABLE).is_some() {
        return Ok(());
    }
    let usual = system_settings(command).with_file_name("system-defaults.json");
    let defaults = path_in(command, DEFAULTS_VARIABLE).unwrap_or(usual);
    if !defaults.exists() {
        return Ok(());
    }
    Err(Error::refused(format!("Qwen Code's allow list would take the place of {}", defaults.display()))
        .hint("move those settings to ~/.qwen/settings.json, or pass --skip-permissions"))
}

/// Without the guard, our rules would allow too much.
fn require_hooks(command: &Command) -> Result<()> {
    let in_home = path_in(command, "HOME").map(|home| home.join(OWN_FOLDER));
    let users = path_in(command, "QWEN_HOME").or(in_home);
    let projects = command.get_current_dir().map(|project| project.join(OWN_FOLDER));

    let mut files = vec![system_settings(command)];
    for folder in [users, projects].into_iter().flatten() {
        files.push(folder.join("settings.json"));
    }
    for file in files {
        if theirs::read_settings(&file)?["disableAllHooks"] == true {
            let cause =
                format!("Qwen Code's allow list needs a hook, and {} turns hooks off", file.display());
            return Err(
                Error::refused(cause).hint("remove disableAllHooks there, or pass --skip-permissions")
            );
        }
    }
    Ok(())
}

fn system_settings(command: &Command) -> PathBuf {
    path_in(command, "QWEN_CODE_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| SYSTEM_SETTINGS.into())
}

fn path_in(command: &Command, variable: &str) -> Option<PathBuf> {
    project::variable(command, variable).map(PathBuf::from)
}
