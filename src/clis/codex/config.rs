//! The user's own configuration of Codex. Our flags outrank it, so it is read first.

use std::path::{Path, PathBuf};
use std::process::Command;

use toml::{Table, Value};

use crate::base::json;
use crate::clis::agent_cli::has_any;
use crate::clis::project;
use crate::clis::signals::PERMISSION_REQUEST;

const SYSTEM: &str = "/etc/codex/config.toml";
const MANAGED: &str = "/etc/codex/managed_config.toml";
/// Ends the search through permission profiles that extend each other in a circle.
const MAX_PROFILE_DEPTH: usize = 16;

/// What a configuration says of the sandbox, the least strict first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sandbox {
    /// Nothing that is stricter than ours.
    Open,
    /// A permission profile that can write to its workspace. `--sandbox` would drop its other rules.
    OwnProfile,
    /// Its commands write nothing unless a person agrees.
    ReadOnly,
}

pub struct OwnConfig {
    /// The system's, the user's, their profile's and their flags', merged.
    own: Table,
    /// The same with the project's, which Codex reads only if it trusts the project.
    with_project: Table,
    project_folders: Vec<PathBuf>,
}

impl OwnConfig {
    /// A file that cannot be parsed is left out, since Codex does not start with it.
    pub fn of(command: &Command, users_folders: &[PathBuf]) -> Self {
        let mut own = read(Path::new(SYSTEM));
        if let Some(home) = project::settings_folder(command, "CODEX_HOME", ".codex") {
            if !command.get_args().any(|argument| argument == "--ignore-user-config") {
                merge(&mut own, read(&home.join("config.toml")));
            }
            for profile in project::flag_values(command, &["-p", "--profile"]) {
                merge(&mut own, read(&home.join(format!("{profile}.config.toml"))));
            }
        }

        let project_folders = project::folders(command, users_folders);
        let mut with_project = own.clone();
        for folder in &project_folders {
            merge(&mut with_project, read(&folder.join(".codex/config.toml")));
        }

        for config in [&mut own, &mut with_project] {
            for setting in project::flag_values(command, &["-c", "--config"]) {
                merge(config, parse_override(&setting));
            }
            for mode in project::flag_values(command, &["-s", "--sandbox"]) {
                config.remove("default_permissions");
                config.insert("sandbox_mode".into(), mode.into());
            }
            for policy in project::flag_values(command, &["-a", "--ask-for-approval"]) {
                config.insert("approval_policy".into(), policy.into());
            }
            merge(config, read(Path::new(MANAGED)));
        }
        Self { own, with_project, project_folders }
    }

    /// An agent can commit a project's configuration, so that counts only where it is the stricter.
    pub fn sandbox(&self) -> Sandbox {
        let has_chosen =
            ["sandbox_mode", "default_permissions"].iter().any(|key| self.own.contains_key(*key));
        if !has_chosen && self.distrusts_project() {
            return Sandbox::ReadOnly;
        }
        sandbox_of(&self.own).max(sandbox_of(&self.with_project))
    }

    /// Whether a project's configuration is what makes the sandbox read-only.
    pub fn is_read_only_by_project(&self) -> bool {
        has_read_only_mode(&self.with_project) && !has_read_only_mode(&self.own)
    }

    /// Whether it cannot work unattended because the user has marked the project as untrusted.
    pub fn is_held_back_by_distrust(&self) -> bool {
        let asks_about_commands = !self.own.contains_key("approval_policy");
        self.distrusts_project() && (asks_about_commands || self.sandbox() == Sandbox::ReadOnly)
    }

    /// Whether the user has something other than a person answer its prompts, or may have: its automatic review, or
    /// a hook of their own.
    pub fn has_own_approver(&self, command: &Command) -> bool {
        let reviewer = self.with_project.get("approvals_reviewer").and_then(Value::as_str);
        let has_review =
            reviewer.is_some_and(|name| name != "user") || has_any(command, &["--approve-for-me"]);
        let has_hook =
            self.with_project.get("hooks").is_some_and(|hooks| hooks.get(PERMISSION_REQUEST).is_some());

        let mut folders: Vec<PathBuf> =
            self.project_folders.iter().map(|folder| folder.join(".codex")).collect();
        folders.extend(project::settings_folder(command, "CODEX_HOME", ".codex"));
        let lists_hook = |folder: &PathBuf| {
            let hooks = json::read::<serde_json::Value>(&folder.join("hooks.json"));
            hooks.ok().flatten().is_some_and(|file| !file["hooks"][PERMISSION_REQUEST].is_null())
        };
        has_review || has_hook || folders.iter().any(lists_hook)
    }

    /// What decides which variables its commands see.
    pub fn environment_policy(&self) -> Option<&Value> {
        self.with_project.get("shell_environment_policy")
    }

    /// The names under which the user has registered `clawteam mcp`.
    pub fn clawteam_servers(&self) -> Vec<&str> {
        let servers = self.own.get("mcp_servers").and_then(Value::as_table).into_iter().flatten();
        servers.filter(|(_, server)| runs_clawteam(server)).map(|(name, _)| name.as_str()).collect()
    }

    fn distrusts_project(&self) -> bool {
        let trust_in = |folder: &PathBuf| self.own.get("projects")?.get(folder.to_str()?)?.get("trust_level");
        self.project_folders.iter().rev().find_map(trust_in).and_then(Value::as_str) == Some("untrusted")
    }
}

fn has_read_only_mode(config: &Table) -> bool {
    config.get("sandbox_mode").and_then(Value::as_str) == Some("read-only")
}

fn sandbox_of(config: &Table) -> Sandbox {
    if has_read_only_mode(config) {
        return Sandbox::ReadOnly;
    }
    match config.get("default_permissions").and_then(Value::as_str) {
        None | Some(":danger-full-access") => Sandbox::Open,
        Some(profile) if writes_workspace(config, profile).is_some() => Sandbox::OwnProfile,
        Some(_) => Sandbox::ReadOnly,
    }
}

/// `Some` if the permission profile `name`, or one that it extends, can write to the workspace.
fn writes_workspace<'a>(config: &'a Table, mut name: &'a str) -> Option<()> {
    for _ in 0..MAX_PROFILE_DEPTH {
        if name == ":workspace" {
            return Some(());
        }
        let profile = config.get("permissions")?.get(name)?;
        if let Some(roots) = profile.get("filesystem").and_then(|rules| rules.get(":workspace_roots"))
            && let Some(access) = roots.get(".").unwrap_or(roots).as_str()
        {
            return (access == "write").then_some(());
        }
        name = profile.get("extends")?.as_str()?;
    }
    None
}

/// Whether a server's command line has `clawteam mcp` in it, perhaps behind a shell.
fn runs_clawteam(server: &Value) -> bool {
    let arguments = server.get("args").and_then(Value::as_array).into_iter().flatten();
    let parts = server.get("command").into_iter().chain(arguments).filter_map(Value::as_str);
    let words: Vec<&str> = parts.flat_map(str::split_whitespace).collect();
    words.iter().any(|word| Path::new(word).ends_with("clawteam")) && words.contains(&"mcp")
}

fn read(file: &Path) -> Table {
    std::fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default()
}

/// `key=value`, where a value that is not TOML is a text.
fn parse_override(setting: &str) -> Table {
    let Some((key, value)) = setting.split_once('=') else { return Table::new() };
    let as_text = || format!("{key}={}", Value::from(value.trim())).parse();
    setting.parse().or_else(|_| as_text()).unwrap_or_default()
}

fn merge(config: &mut Table, stronger: Table) {
    for (key, value) in stronger {
        match (config.get_mut(&key), value) {
            (Some(Value::Table(table)), Value::Table(more)) => merge(table, more),
            (_, value) => drop(config.insert(key, value)),
        }
    }
}
