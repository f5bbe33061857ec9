//! Getting an agent's own variables to where Codex would drop them: its commands, under a
//! `shell_environment_policy`, and its MCP servers, always.
//!
//! The values go on the command line, so only variables that are known to hold no secret are passed.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use toml::Value;

use crate::base::settings::SETTINGS;
use crate::base::{Environment, RUN_VARIABLE};
use crate::clis::project;

const POLICY: &str = "shell_environment_policy";
const IDENTITY: [&str; 10] = [
    "CLAWTEAM_AGENT_ID",
    "CLAWTEAM_AGENT_NAME",
    "CLAWTEAM_AGENT_TYPE",
    "CLAWTEAM_AGENT_LEADER",
    "CLAWTEAM_TEAM_NAME",
    "CLAWTEAM_DATA_DIR",
    "CLAWTEAM_WORKSPACE_DIR",
    "CLAWTEAM_BIN",
    "CLAWTEAM_PORT",
    RUN_VARIABLE,
];

/// Has `policy` let ours through, and nothing else that it holds back. `programs` goes first on a `PATH`
/// that the policy sets.
pub fn pass_to_commands(policy: &Value, environment: &Environment, programs: &Path, command: &mut Command) {
    let set_by_user = |name: &str| policy.get("set")?.get(name)?.as_str();

    let mut variables = ours(environment);
    // The settings file, which may name the transport, is found through it.
    if let Some(home) = set_by_user("HOME").map(String::from).or(environment.get("HOME")) {
        variables.insert("HOME", home);
    }
    let path = match set_by_user("PATH") {
        Some(theirs) => {
            let clawteam_folder = environment.program.parent().unwrap_or(programs);
            format!("{}:{}:{theirs}", programs.display(), clawteam_folder.display())
        }
        None => project::variable(command, "PATH").unwrap_or_default().to_string_lossy().into_owned(),
    };
    variables.insert("PATH", path);

    for (name, value) in &variables {
        set(command, &format!("{POLICY}.set.{name}"), value.as_str());
    }

    // A list of what to include is applied after `set`, and has two spellings.
    let included = policy.get("include_only").and_then(Value::as_array);
    if let Some(theirs) = included.filter(|theirs| !theirs.is_empty()) {
        let mut all = theirs.clone();
        all.extend(variables.keys().map(|name| Value::from(*name)));
        set(command, &format!("{POLICY}.include_only"), all);
    }
    let filters = policy.get("filters").and_then(Value::as_table);
    if filters.is_some_and(|filters| filters.values().any(|action| action.as_str() == Some("include"))) {
        for name in variables.keys() {
            set(command, &format!("{POLICY}.filters.{name}"), "include");
        }
    }
}

/// Has the MCP server of this name act as the agent, whatever name it was registered with.
pub fn pass_to_server(server: &str, environment: &Environment, command: &mut Command) {
    for (name, value) in ours(environment) {
        set(command, &format!("mcp_servers.{server}.env.{name}"), value);
    }
}

fn ours(environment: &Environment) -> BTreeMap<&'static str, String> {
    let names = IDENTITY.into_iter().chain(SETTINGS.iter().map(|setting| setting.variable));
    names.filter_map(|name| Some((name, environment.get(name)?))).collect()
}

fn set(command: &mut Command, key: &str, value: impl Into<Value>) {
    command.arg("-c").arg(format!("{key}={}", value.into()));
}
