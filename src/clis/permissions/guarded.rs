//! The files in a worktree that decide what an allowed command runs, or what an agent is allowed. To
//! write one is more than an edit.

use std::path::Path;
use std::process::Command;

const USUAL_NAMES: &[&str] = &[
    // Where git finds its repository, and so its settings. Any folder with a `HEAD` may pass for one.
    ".git",
    "HEAD",
    // Git's hooks, and what the usual managers of hooks run.
    ".githooks",
    ".husky",
    ".lefthook",
    ".lefthook.yml",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    "lefthook-local.yml",
    // Our own settings for the repository.
    ".clawteam.toml",
    // The CLIs' own rules and plugins.
    ".gemini",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];

/// The names of such files, and of folders of them, where `agent` is to run.
pub fn names(agent: &Command) -> Vec<String> {
    let mut names: Vec<String> = USUAL_NAMES.iter().map(|name| name.to_string()).collect();
    names.extend(hooks_folder(agent));
    names
}

/// The name of the folder that `core.hooksPath` gives.
fn hooks_folder(agent: &Command) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["config", "--get", "core.hooksPath"]).current_dir(agent.get_current_dir()?).env_clear();
    for (variable, value) in agent.get_envs() {
        if let Some(value) = value {
            git.env(variable, value);
        }
    }

    let printed = String::from_utf8(git.output().ok()?.stdout).ok()?;
    let name = Path::new(printed.trim_end_matches('\n')).file_name()?;
    name.to_str().map(String::from)
}
