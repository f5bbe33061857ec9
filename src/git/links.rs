//! The links between checked-out folders and their git folders, which break when either one moves.
//!
//! A linked worktree or a submodule has a `.git` file that names its git folder. That in turn names the
//! worktree in its file `gitdir`, or the submodule in its setting `core.worktree`. `git worktree repair`
//! knows no submodules, and would also rewrite the user's other worktrees.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub use super::link_file::git_dir_of;
use super::link_file::{LINK_PREFIX, read_path, write_path};
use super::repository::Repository;
use super::submodule;
use crate::base::{Error, Result, files};

const WAY_TO_COMMON_DIR: &str = "../..";

/// The worktree that a git folder belongs to. It may not exist.
pub fn worktree_of(git_dir: &Path) -> Option<PathBuf> {
    Some(read_path(&git_dir.join("gitdir"), "")?.parent()?.to_owned())
}

/// Whether a record in `.git/worktrees` leads to the common git folder that it lies in.
pub fn leads_to_common_dir(record: &Path) -> bool {
    let named = read_path(&record.join("commondir"), "");
    named.is_some_and(|named| is_same_place(&named, &record.join(WAY_TO_COMMON_DIR)))
}

/// Makes it so, if someone has changed that.
pub fn repair_way_to_common_dir(record: &Path) -> Result<()> {
    if leads_to_common_dir(record) {
        return Ok(());
    }
    write_path(&record.join("commondir"), "", Path::new(WAY_TO_COMMON_DIR))
}

/// Whether two paths lead to one thing that exists.
pub fn is_same_place(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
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
    for entry in WalkDir::new(modules).follow_root_links(false).into_iter().flatten() {
        let is_config_of_clone = entry.file_name() == "config"
            && entry.file_type().is_file()
            && entry.path().with_file_name("HEAD").is_file();
        if is_config_of_clone {
            // Git's status is not 0 if the setting is absent.
            let config = entry.path().to_string_lossy();
            repository.git.output(&["config", "--file", &config, "--unset", "core.worktree"], b"")?;
        }
    }
    Ok(())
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
