//! Giving OpenCode our two plugins: one with our rules, since only a plugin sees the user's rules of every level, and
//! one that passes its signals on.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use clawteam_transport::durable;
use serde_json::{Value, json};

use crate::base::{Error, Result};
use crate::clis::agent_cli::{Needs, has_any};
use crate::clis::permissions::forms::{self, SEPARATOR, Spelling};
use crate::clis::permissions::{Permissions, guarded, theirs};
use crate::clis::project;

/// It expects a constant `LIST` ahead of it.
const RULES_SCRIPT: &str = include_str!("plugin.js");
/// It expects a constant `SETUP` ahead of it.
const SIGNALS_SCRIPT: &str = include_str!("signals.js");
/// Put before a line that is not safe, so that OpenCode asks about it.
const MAKES_IT_ASK: &str = ": this line is not on the allow list of clawteam\n";
const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const RETRIES_VARIABLE: &str = "npm_config_fetch_retries";
const PROJECT_FILES: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
/// How the names of the plugins' files end.
const RULES_EXTENSION: &str = "clawteam.js";
const SIGNALS_EXTENSION: &str = "clawteam-signals.js";
/// That of the file in which the second writes down OpenCode's events.
const RECORD_EXTENSION: &str = "events.jsonl";

/// Writes the plugin with our rules beside the policy file, and has `command` load it.
pub fn add_rules(permissions: &Permissions, command: &mut Command) -> Result<()> {
    // Without the plugin, the agent could run anything.
    if loads_no_plugin(command) {
        return Err(Error::refused(
            "OpenCode takes its allow list as a plugin, and its pure mode loads none",
        )
        .hint("leave out --pure and OPENCODE_PURE, or pass --skip-permissions"));
    }

    let forms = forms::allowed(permissions, Spelling::Plain);
    let list = json!({
        "starts": forms.iter().map(|form| &form.start).collect::<Vec<_>>(),
        "forms": forms.iter().map(|form| &form.pattern).collect::<Vec<_>>(),
        "anyArguments": forms::any_arguments(Spelling::Plain),
        "separator": SEPARATOR,
        "guardedNames": guarded::names(command),
        "leftBehind": rules_left_behind(permissions, command)?,
        "makesItAsk": MAKES_IT_ASK,
    });
    let script = format!("const LIST = {list};\n{RULES_SCRIPT}");
    load(&script, permissions, RULES_EXTENSION, command)
}

/// The same for the plugin that passes its signals on.
pub fn add_signals(needs: &Needs, command: &mut Command) -> Result<()> {
    if loads_no_plugin(command) {
        return Ok(());
    }

    // It loads no plugin until it has tried to install a package that ours do not need. With no
    // registry in reach, its retries take over a minute. The plugin takes the variable away again.
    let mut passing_variables = Vec::new();
    if project::variable(command, RETRIES_VARIABLE).is_none() {
        command.env(RETRIES_VARIABLE, "0");
        passing_variables.push(RETRIES_VARIABLE);
    }

    let setup = json!({
        "hook": needs.signal_hook,
        "record": needs.permissions.policy_file.with_extension(RECORD_EXTENSION),
        // With no terminal it rejects every request at once, and with the bypass it allows them.
        "waitsForAnswers": needs.waking_hook.is_some() && !needs.permissions.bypass,
        "makesItAsk": MAKES_IT_ASK,
        "passingVariables": passing_variables,
    });
    let script = format!("const SETUP = {setup};\n{SIGNALS_SCRIPT}");
    load(&script, needs.permissions, SIGNALS_EXTENSION, command)
}

fn load(script: &str, permissions: &Permissions, extension: &str, command: &mut Command) -> Result<()> {
    let file = permissions.policy_file.with_extension(extension);
    durable::replace(&file, script.as_bytes())?;

    let their_settings =
        project::variable(command, SETTINGS_VARIABLE).map_or("{}".into(), OsStr::to_string_lossy);
    let mut settings = theirs::parse_settings(&their_settings, SETTINGS_VARIABLE)?;
    if !settings.is_object() {
        return Err(Error::invalid(format!("{SETTINGS_VARIABLE} is not a JSON object")).hint("correct it"));
    }
    let mut plugins = settings["plugin"].as_array().cloned().unwrap_or_default();
    // An agent that a leader spawns inherits this variable, but must not have the leader's plugin.
    plugins.retain(|plugin| !plugin.as_str().is_some_and(|url| url.ends_with(extension)));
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

fn loads_no_plugin(command: &Command) -> bool {
    let pure =
        project::variable(command, "OPENCODE_PURE").unwrap_or_default().to_string_lossy().to_lowercase();
    has_any(command, &["--pure"]) || !["", "0", "false"].contains(&pure.as_str())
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
