//! Where a CLI may find the settings of the project that it runs in, and what its command line says.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The user's checkout if `command` runs in a linked worktree, and then each folder from the root of
/// the repository down to the working directory.
pub fn folders(command: &Command) -> Vec<PathBuf> {
    let Some(cwd) = command.get_current_dir() else { return Vec::new() };
    let root = root(cwd);

    let within = cwd.ancestors().take_while(|folder| folder.starts_with(root));
    let mut folders: Vec<PathBuf> = within.map(Path::to_owned).collect();
    folders.extend(checkout_of(root));
    folders.reverse();
    folders
}

/// The top of the repository that `cwd` is in, or else `cwd`.
pub fn root(cwd: &Path) -> &Path {
    cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd)
}

fn checkout_of(worktree: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(worktree.join(".git")).ok()?;
    // This is `<checkout>/.git/worktrees/<name>`.
    let own = worktree.join(link.strip_prefix("gitdir: ")?.trim_end());
    own.ancestors().nth(3).map(Path::to_owned)
}

/// A variable of `command`, unless it is empty.
pub fn variable<'a>(command: &'a Command, name: &str) -> Option<&'a OsStr> {
    let (_, value) = command.get_envs().find(|(key, _)| *key == name)?;
    value.filter(|value| !value.is_empty())
}

/// The folder that the variable `name` gives, or else `usual` in the home folder.
pub fn settings_folder(command: &Command, name: &str, usual: &str) -> Option<PathBuf> {
    match variable(command, name) {
        Some(folder) => Some(command.get_current_dir()?.join(folder)),
        None => Some(Path::new(variable(command, "HOME")?).join(usual)),
    }
}

/// Each value that `command` gives to a flag with one of these `spellings`, in order.
pub fn flag_values(command: &Command, spellings: &[&str]) -> Vec<String> {
    let mut values = Vec::new();
    let mut arguments = command.get_args().map(OsStr::to_string_lossy);
    while let Some(argument) = arguments.next() {
        for flag in spellings {
            let Some(rest) = argument.strip_prefix(flag) else { continue };
            let is_short = !flag.starts_with("--");
            match rest.strip_prefix('=') {
                Some(value) => values.push(value.to_owned()),
                None if rest.is_empty() => values.extend(arguments.next().map(String::from)),
                None if is_short => values.push(rest.to_owned()),
                None => {}
            }
        }
    }
    values
}
