//! Our rules for Gemini. Each has the lowest priority, so that any rule of the user's wins over it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use clawteam_transport::durable;
use serde_json::{Value, json};

use super::their_policies;
use crate::base::{Error, Result};
use crate::clis::agent_cli::has_any;
use crate::clis::permissions::forms::{self, SEPARATOR, Spelling};
use crate::clis::permissions::{Permissions, guarded};

/// Our rules hold in these. Its plan mode forbids more, and is left as it is.
const MODES: [&str; 2] = ["default", "autoEdit"];
const EDITING_TOOLS: [&str; 2] = ["write_file", "replace"];

/// The rules for commands, which hold wherever the agent works.
pub fn text(permissions: &Permissions) -> Result<String> {
    let forms = forms::allowed(permissions, Spelling::Json);

    // A rule must match the whole line. Gemini then tries each of its commands by itself, but overlooks
    // what is no command, such as `PATH=.`, so every later part must start with a program of the list.
    let programs: BTreeSet<&str> = forms.iter().filter_map(|form| form.start.split(' ').next()).collect();
    let programs: Vec<String> = programs.iter().map(|name| forms::literal(name, Spelling::Json)).collect();
    let later_commands =
        format!("({SEPARATOR}({}){})*", programs.join("|"), forms::any_arguments(Spelling::Json));

    let mut rules = Vec::new();
    for form in &forms {
        // It puts a NUL on each side of an argument, which no text within one can imitate.
        let pattern = format!(r#"\x00"command":"{}{later_commands}"\x00"#, form.pattern);
        rules.push(json!({
            "toolName": "run_shell_command",
            "argsPattern": pattern,
            "decision": "allow",
            "priority": 0,
            "modes": MODES,
        }));
    }
    as_toml(&json!({ "rule": rules }))
}

/// Writes the rules that depend on where and how `command` runs, beside the policy, and gives that file.
///
/// Edits are allowed by a rule, and not by the mode `auto_edit`. That would also allow fetching from the
/// web, and would put out of force both the user's own mode and their rules for it.
pub fn write_local_rules(permissions: &Permissions, command: &Command) -> Result<PathBuf> {
    let mut rules = their_policies::outranked_denials(command, &permissions.users_folders)?;
    rules.push(asking_before_writing(&guarded::names(command)));
    if !has_any(command, &["--approval-mode"]) {
        rules.push(json!({ "toolName": EDITING_TOOLS, "decision": "allow", "priority": 0, "modes": MODES }));
    }
    // Gemini's own check that a file is in the working directory, once links are followed.
    let checker =
        json!({ "type": "in-process", "name": "allowed-path", "required_context": ["environment"] });
    let check = json!({ "toolName": EDITING_TOOLS, "priority": 0, "modes": MODES, "checker": checker });

    let file = permissions.policy_file.with_extension("local.toml");
    let policy = as_toml(&json!({ "rule": rules, "safety_checker": [check] }))?;
    durable::replace(&file, policy.as_bytes())?;
    Ok(file)
}

/// Gemini would split such a path in two, find neither, and go on without those rules.
pub fn require_no_comma(path: &Path) -> Result<()> {
    if path.to_string_lossy().contains(',') {
        return Err(Error::invalid(format!("Gemini cannot be given the policy {}", path.display()))
            .hint("move it to a path with no comma"));
    }
    Ok(())
}

fn asking_before_writing(names: &[String]) -> Value {
    let names: Vec<String> = names.iter().map(|name| forms::literal(name, Spelling::Json)).collect();
    let pattern = format!(r#"\x00"file_path":"([^\x00]*/|\s*)(?i:{})(/|\s*"\x00)"#, names.join("|"));
    json!({
        "toolName": EDITING_TOOLS,
        "argsPattern": pattern,
        "decision": "ask_user",
        "priority": 0,
        "modes": MODES,
    })
}

fn as_toml(policy: &Value) -> Result<String> {
    toml::to_string(policy).map_err(|cause| Error::invalid(cause.to_string()).caused_by(cause))
}
