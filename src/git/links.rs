//! The links between checked-out folders and their git folders, which break when either one moves.
//!
//! A linked worktree or a submodule has a `.git` file that names its git folder. That in turn names the
//! worktree in its file `gitdir`, or the submodule in its setting `core.worktree`. `git worktree repair`
//! knows no submodules, and would also rewrite the user's other worktrees.

use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::command::to_path;
use super::repository::Repository;
use super::submodule;
use crate::base::{Error, Result, files};

const LINK_PREFIX: &str = "gitdir: ";
const LONGEST_LINK_BYTES: u64 = 16 << 10;

/// The git folder that the `.git` file in `dir` names. It may not exist.
pub fn git_dir_of(dir: &Path) -> Option<PathBuf> {
    read_path(&dir.join(".git"), LINK_PREFIX)
}

/// The worktree that a git folder belongs to. It may not exist.
pub fn worktree_of(git_dir: &Path) -> Option<PathBuf> {
    Some(read_path(&git_dir.join("gitdir"), "")?.parent()?.to_owned())
}

/// Whether `dir` is a linked worktree that git believes to be somewhere else, where there is none.
/// A copy of a worktree has not moved.
pub fn has_moved(dir: &Path) -> bool {
    let known_place = git_dir_of(dir).and_then(|git_dir| worktree_of(&git_dir));
    known_place.is_some_and(|place| !files::exists(&place.join(".git")))
}

/// Mends the links of every worktree and submodule in `top` or below it, after a move. The clones of
/// its submodules are under `modules`.
pub fn repair(repository: &Repository, top: &Path, modules: &Path) -> Result<()> {
    forget_checkouts_of_clones(repository, modules)?;

    let entries = WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let folders: Vec<_> = entries.flatten().filter(|entry| entry.file_type().is_dir()).collect();
    // The top goes last, so that after a crash it still shows that it has moved.
    for folder in folders.iter().rev().map(|entry| entry.path()) {
        let Some(git_dir) = git_dir_of(folder) else { continue };
        if has_moved(folder) {
            write_path(&git_dir.join("gitdir"), "", &real_path(folder)?.join(".git"))?;
        } else if !git_dir.exists()
            && let Some(clone) = submodule::find_clone(modules, &git_dir)
        {
            let link = relative_path(&real_path(folder)?, &real_path(&clone)?);
            write_path(&folder.join(".git"), LINK_PREFIX, &link)?;
        }
    }
    Ok(())
}

/// Git cannot open a clone whose `core.worktree` leads nowhere, and does not need the setting.
fn forget_checkouts_of_clones(repository: &Repository, modules: &Path) -> Result<()> {
    for entry in WalkDir::new(modules).into_iter().flatten() {
        let is_config_of_clone =
            entry.file_name() == "config" && entry.path().with_file_name("HEAD").is_file();
        if is_config_of_clone {
            // Git's status is not 0 if the setting is absent.
            let config = entry.path().to_string_lossy();
            repository.git.output(&["config", "--file", &config, "--unset", "core.worktree"], b"")?;
        }
    }
    Ok(())
}

/// A path in one of git's files is relative to the folder of that file.
fn read_path(file: &Path, prefix: &str) -> Option<PathBuf> {
    let mut line = Vec::new();
    files::open_plain_file(file)?.take(LONGEST_LINK_BYTES).read_to_end(&mut line).ok()?;
    let path = line.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    Some(file.parent()?.join(to_path(path)))
}

fn write_path(file: &Path, prefix: &str, path: &Path) -> Result<()> {
    let line = [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat();
    fs::write(file, line).map_err(|cause| Error::io(format!("write {}", file.display()), cause))
}

fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|cause| Error::io(format!("find {}", path.display()), cause))
}

/// The way from one absolute path to another, which holds if they move together.
fn relative_path(from: &Path, to: &Path) -> PathBuf {
    let mut way = PathBuf::new();
    for ancestor in from.ancestors() {
        if let Ok(rest) = to.strip_prefix(ancestor) {
            return way.join(rest);
        }
        way.push("..");
    }
    to.to_owned()
}
