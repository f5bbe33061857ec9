//! Giving OpenCode our rules as a plugin, which alone sees the user's rules of every level.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use clawteam_transport::durable;
use serde_json::{Value, json};

use crate::base::{Error, Result};
use crate::clis::agent_cli::has_any;
use crate::clis::permissions::forms::{self, SEPARATOR, Spelling};
use crate::clis::permissions::{Permissions, guarded, theirs};
use crate::clis::project;

/// The plugin, which expects a constant `LIST` ahead of it.
const SCRIPT: &str = include_str!("plugin.js");
const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const RETRIES_VARIABLE: &str = "npm_config_fetch_retries";
const PROJECT_FILES: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
/// How the name of the plugin's file ends.
const EXTENSION: &str = "clawteam.js";

/// Writes the plugin beside the policy file, and has `command` load it.
pub fn add(permissions: &Permissions, command: &mut Command) -> Result<()> {
    require_plugins(command)?;

    // It loads no plugin until it has tried to install a package that ours does not need. With no
    // registry in reach, its retries take over a minute. The plugin takes the variable away again.
    let mut passing_variables = Vec::new();
    if project::variable(command, RETRIES_VARIABLE).is_none() {
        command.env(RETRIES_VARIABLE, "0");
        passing_variables.push(RETRIES_VARIABLE);
    }

    let forms = forms::allowed(permissions, Spelling::Plain);
    let list = json!({
        "starts": forms.iter().map(|form| &form.start).collect::<Vec<_>>(),
        "forms": forms.iter().map(|form| &form.pattern).collect::<Vec<_>>(),
        "anyArguments": forms::any_arguments(Spelling::Plain),
        "separator": SEPARATOR,
        "guardedNames": guarded::names(command),
        "leftBehind": rules_left_behind(permissions, command)?,
        "passingVariables": passing_variables,
    });
    let file = permissions.policy_file.with_extension(EXTENSION);
    durable::replace(&file, format!("const LIST = {list};\n{SCRIPT}").as_bytes())?;

    let their_settings =
        project::variable(command, SETTINGS_VARIABLE).map_or("{}".into(), OsStr::to_string_lossy);
    let mut settings = theirs::parse_settings(&their_settings, SETTINGS_VARIABLE)?;
    if !settings.is_object() {
        return Err(Error::invalid(format!("{SETTINGS_VARIABLE} is not a JSON object")).hint("correct it"));
    }
    let mut plugins = settings["plugin"].as_array().cloned().unwrap_or_default();
    // An agent that a leader spawns inherits this variable, but must not have the leader's list.
    plugins.retain(|plugin| !plugin.as_str().is_some_and(|url| url.ends_with(EXTENSION)));
    plugins.push(json!(file_url(&file)));
    settings["plugin"] = json!(plugins);
    command.env(SETTINGS_VARIABLE, settings.to_string());
    Ok(())
}

/// The rules of each of the project's files that the worktree lacks.
fn rules_left_behind(permissions: &Permissions, command: &Command) -> Result<Vec<Value>> {
    let mut rules = Vec::new();
    for name in PROJECT_FILES {
        for file in project::left_behind(command, &permissions.users_folders, name) {
            rules.extend(theirs::read_settings(&file)?.get("permission").cloned());
        }
    }
    Ok(rules)
}

/// Without the plugin, the agent could run anything.
fn require_plugins(command: &Command) -> Result<()> {
    let pure =
        project::variable(command, "OPENCODE_PURE").unwrap_or_default().to_string_lossy().to_lowercase();
    if has_any(command, &["--pure"]) || !["", "0", "false"].contains(&pure.as_str()) {
        return Err(Error::refused(
            "OpenCode takes its allow list as a plugin, and its pure mode loads none",
        )
        .hint("leave out --pure and OPENCODE_PURE, or pass --skip-permissions"));
    }
    Ok(())
}

fn file_url(path: &Path) -> String {
    let mut url = String::from("file://");
    for byte in path.as_os_str().as_bytes() {
        if byte.is_ascii_alphanumeric() || b"/.-_".contains(byte) {
            url.push(char::from(*byte));
        } else {
            url += &format!("%{byte:02X}");
        }
    }
    url
}
