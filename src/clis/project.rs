//! Where a CLI may find the settings of the project that it runs in, and what its command line says.
//!
//! A worktree has only what is committed. The settings that the user has not committed, or ignores, are
//! *left behind* in their own folders, and a CLI that runs in the worktree does not read those.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::git::links;

/// The folders whose settings count for `command`, the weakest first: those of its working directory, and
/// then `users_folders`.
pub fn folders(command: &Command, users_folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = command.get_current_dir().map(folders_of).unwrap_or_default();
    folders.extend_from_slice(users_folders);
    folders
}

/// The main checkout if `dir` is in a linked worktree, and then each folder from the root of the
/// repository down to `dir`.
pub fn folders_of(dir: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = levels(dir).map(Path::to_owned).collect();
    folders.extend(checkout_of(root(dir)));
    folders.reverse();
    folders
}

/// Each file `name` in `users_folders` that `command` does not find as it is where it runs.
pub fn left_behind(command: &Command, users_folders: &[PathBuf], name: &str) -> Vec<PathBuf> {
    let Some(cwd) = command.get_current_dir() else { return Vec::new() };
    let found: Vec<Vec<u8>> = levels(cwd).filter_map(|level| fs::read(level.join(name)).ok()).collect();

    let mut files: Vec<PathBuf> = users_folders.iter().map(|folder| folder.join(name)).collect();
    files.retain(|file| fs::read(file).is_ok_and(|content| !found.contains(&content)));
    files
}

/// `dir`, and each folder above it in its repository.
fn levels(dir: &Path) -> impl Iterator<Item = &Path> {
    let root = root(dir);
    dir.ancestors().take_while(move |folder| folder.starts_with(root))
}

/// The top of the repository that `cwd` is in, or else `cwd`.
pub fn root(cwd: &Path) -> &Path {
    cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd)
}

fn checkout_of(worktree: &Path) -> Option<PathBuf> {
    // This is `<checkout>/.git/worktrees/<name>`.
    let own = links::git_dir_of(worktree)?;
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
