//! Finding the policies that the user has given Gemini.
//!
//! An administrator's policies, and most denials in settings, outrank ours by themselves. The user's own
//! policies are dropped by `--policy`, and a project's or an extension's rank below it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use clawteam_transport::durable;
use serde_json::{Value, json};

use crate::base::{Error, Result};
use crate::clis::permissions::theirs::read_settings;
use crate::clis::project::{self, variable};

const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

/// What the shell is called in the setting `tools.exclude`.
const SHELL_TOOL_NAMES: [&str; 2] = ["run_shell_command", "ShellTool"];

/// Each file of settings that counts for `command`, the weakest first.
fn settings(command: &Command, users_folders: &[PathBuf]) -> Result<Vec<Value>> {
    let system = variable(command, "GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let system = system.map_or(SYSTEM_SETTINGS.into(), PathBuf::from);
    let defaults = match variable(command, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH") {
        Some(path) => path.into(),
        None => system.with_file_name("system-defaults.json"),
    };

    let mut files = vec![defaults, user_folder(command).join("settings.json")];
    files.push(project_folder(command).join("settings.json"));
    files.extend(project::left_behind(command, users_folders, ".gemini/settings.json"));
    files.push(system);
    files.iter().map(|file| read_settings(file)).collect()
}

/// Whether the user's settings keep it in plan mode.
pub fn only_plans(command: &Command, users_folders: &[PathBuf]) -> Result<bool> {
    let sources = settings(command, users_folders)?;
    let mode = sources.iter().rev().find_map(|source| source["general"]["defaultApprovalMode"].as_str());
    Ok(mode == Some("plan"))
}

/// The files and folders of policies that `command` would load with no `--policy`.
pub fn in_force(command: &Command) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for source in settings(command, &[])? {
        paths.extend(texts(&source["policyPaths"]).map(|path| PathBuf::from(with_variables(path, command))));
    }

    if paths.is_empty() {
        paths.push(user_folder(command).join("policies"));
    }
    Ok(paths)
}

/// The denials of the project and of extensions, to be repeated ahead of our rules. What they allow is not
/// taken, since that would give it the user's authority.
pub fn outranked_denials(command: &Command, users_folders: &[PathBuf]) -> Result<Vec<Value>> {
    let mut folders = vec![project_folder(command).join("policies")];
    folders.extend(users_folders.iter().map(|folder| folder.join(".gemini/policies")));
    let extensions = user_folder(command).join("extensions");
    for name in durable::list(&extensions)? {
        folders.push(extensions.join(name).join("policies"));
    }

    let mut denials = Vec::new();
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        for name in durable::list(folder)?.iter().filter(|name| name.ends_with(".toml")) {
            denials.extend(denials_in(&folder.join(name))?);
        }
    }
    for source in settings(command, users_folders)? {
        denials.extend(texts(&source["tools"]["exclude"]).map(denial_of_excluded));
    }
    Ok(denials)
}

/// Gemini takes `run_shell_command(git commit)` for the name of a tool, and so only asks about that
/// command. Our rules would then allow it.
fn denial_of_excluded(tool: &str) -> Value {
    let mut denial = json!({ "toolName": tool, "decision": "deny", "priority": 0 });
    if let Some((name, start)) = tool.strip_suffix(')').and_then(|call| call.split_once('('))
        && SHELL_TOOL_NAMES.contains(&name)
    {
        denial["toolName"] = json!(SHELL_TOOL_NAMES[0]);
        denial["commandPrefix"] = json!(start);
    }
    denial
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn denials_in(file: &Path) -> Result<Vec<Value>> {
    let bytes = durable::read(file)?.unwrap_or_default();
    let policy: Value = toml::from_str(&String::from_utf8_lossy(&bytes)).map_err(|cause| {
        Error::invalid(format!("{} cannot be read, so its rules cannot be kept", file.display()))
            .hint("correct it")
            .caused_by(cause)
    })?;

    let mut denials = policy["rule"].as_array().cloned().unwrap_or_default();
    denials.retain(|rule| rule["decision"] == "deny");
    for denial in &mut denials {
        denial["priority"] = json!(0);
    }
    Ok(denials)
}

/// Gemini fills `$NAME` and `${NAME}` into its settings, but not into its arguments.
fn with_variables(path: &str, command: &Command) -> String {
    let mut pieces = path.split('$');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = match piece.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
            Some(name_and_rest) => name_and_rest,
            None => {
                let end = piece.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
                piece.split_at(end.unwrap_or(piece.len()))
            }
        };
        let (name, default) = match name.split_once(":-") {
            Some((name, default)) => (name, Some(OsStr::new(default))),
            None => (name, None),
        };
        match variable(command, name).or(default) {
            Some(value) => filled += &format!("{}{rest}", value.display()),
            None => filled += &format!("${piece}"),
        }
    }
    filled
}

fn user_folder(command: &Command) -> PathBuf {
    // Gemini expands `~` in a policy's path.
    let home = variable(command, "GEMINI_CLI_HOME").or_else(|| variable(command, "HOME"));
    Path::new(home.unwrap_or("~".as_ref())).join(".gemini")
}

fn project_folder(command: &Command) -> PathBuf {
    command.get_current_dir().unwrap_or(Path::new(".")).join(".gemini")
}
