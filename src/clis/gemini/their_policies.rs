//! Finding the policies that the user has given Gemini.
//!
//! An administrator's policies, and denials in settings such as `tools.exclude`, outrank ours by
//! themselves. The user's own are dropped by `--policy`, and a project's or an extension's rank below it.

use std::path::{Path, PathBuf};
use std::process::Command;

use clawteam_transport::durable;
use serde_json::{Value, json};

use crate::base::{Error, Result};
use crate::clis::permissions::theirs::{parse_settings, variable};

const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

/// The files and folders of policies that `command` would load with no `--policy`.
pub fn in_force(command: &Command) -> Result<Vec<PathBuf>> {
    let system = variable(command, "GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(SYSTEM_SETTINGS.into());
    let system = PathBuf::from(system);
    let defaults = match variable(command, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH") {
        Some(path) => path.into(),
        None => system.with_file_name("system-defaults.json"),
    };
    let user = user_folder(command).join("settings.json");
    let project = project_folder(command).join("settings.json");

    let mut paths = Vec::new();
    for file in [defaults, user, project, system] {
        let Some(bytes) = durable::read(&file)? else { continue };
        let settings = parse_settings(&String::from_utf8_lossy(&bytes), &file.display().to_string())?;
        let listed = settings["policyPaths"].as_array().into_iter().flatten().filter_map(Value::as_str);
        paths.extend(listed.map(|path| PathBuf::from(with_variables(path, command))));
    }

    if paths.is_empty() {
        paths.push(user_folder(command).join("policies"));
    }
    Ok(paths)
}

/// The denials of the project and of extensions, to be repeated ahead of our rules. What they allow is not
/// taken, since that would give it the user's authority.
pub fn outranked_denials(command: &Command) -> Result<Vec<Value>> {
    let mut folders = vec![project_folder(command).join("policies")];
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
    Ok(denials)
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
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (name, None),
        };
        match variable(command, name).or(default) {
            Some(value) => filled += &format!("{value}{rest}"),
            None => filled += &format!("${piece}"),
        }
    }
    filled
}

fn user_folder(command: &Command) -> PathBuf {
    // Gemini expands `~` in a policy's path.
    let home = variable(command, "GEMINI_CLI_HOME").or_else(|| variable(command, "HOME"));
    Path::new(home.as_deref().unwrap_or("~")).join(".gemini")
}

fn project_folder(command: &Command) -> PathBuf {
    command.get_current_dir().unwrap_or(Path::new(".")).join(".gemini")
}
