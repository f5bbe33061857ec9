//! Keeping git from the placeholders of Claude Code's sandbox.
//!
//! On Linux the sandbox keeps certain files from being made by mounting a device in their place. Git then
//! lists those as new, and `git add -A` fails on them. So the agent's git is told to ignore them, besides
//! what the user ignores. Files that are already tracked are not affected.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::{Environment, Result};
use crate::clis::install::install;
use crate::clis::project;

/// As they are named in the working directory.
const PLACEHOLDERS: [&str; 12] = [
    ".bash_profile",
    ".bashrc",
    ".claude",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
];

/// Writes the list of what to ignore into `folder`, and points the git of `command` at it.
pub fn hide_from_git(environment: &Environment, folder: &Path, command: &mut Command) -> Result<()> {
    let Some(cwd) = command.get_current_dir() else { return Ok(()) };
    let root = project::root(cwd);

    // Git takes only one such list, so ours starts with the user's.
    let own_list = own_list(environment, cwd).and_then(|file| std::fs::read(root.join(file)).ok());
    let mut list = String::from_utf8_lossy(&own_list.unwrap_or_default()).into_owned();
    for level in cwd.ancestors().filter_map(|level| level.strip_prefix(root).ok()) {
        for name in PLACEHOLDERS {
            list.push_str(&format!("\n/{}", level.join(name).display()));
        }
    }

    // Named for its content, since agents in other repositories may have other lists.
    let mut hasher = DefaultHasher::new();
    list.hash(&mut hasher);
    let file = install(folder, &format!("ignore-{:016x}", hasher.finish()), &list, 0o600)?;

    let count: usize = environment.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    command.env(format!("GIT_CONFIG_KEY_{count}"), "core.excludesFile");
    command.env(format!("GIT_CONFIG_VALUE_{count}"), file);
    command.env("GIT_CONFIG_COUNT", (count + 1).to_string());
    Ok(())
}

/// The file that git would take as `core.excludesFile` in `cwd`.
fn own_list(environment: &Environment, cwd: &Path) -> Option<PathBuf> {
    let mut git = environment.command("git");
    let answer = git.args(["config", "--path", "core.excludesFile"]).current_dir(cwd).output().ok()?;
    if answer.status.success() {
        return Some(String::from_utf8_lossy(&answer.stdout).trim_end_matches('\n').into());
    }
    Some(project::settings_folder(&git, "XDG_CONFIG_HOME", ".config")?.join("git/ignore"))
}
