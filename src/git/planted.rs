//! Links that someone has put where git would write through them.
//!
//! Git appends to a reflog in place, makes a ref in whatever folder its name leads to, and replaces the file
//! that an index links to. No option stops that. Whoever works in a linked worktree can write all three places,
//! and git makes no such link itself. So they are removed just before git writes.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::{Error, Result};

/// The refs that we write. The user may have their reasons for a link among the others.
const WRITTEN_REFS: [&str; 2] = ["refs/heads", "refs/clawteam"];

/// For the folder that all worktrees share. Only the user can replace its `logs` itself, so that may be a link.
pub fn clear_common_dir(common_dir: &Path) -> Result<()> {
    remove_links_in(&common_dir.join("logs"), |_| true)?;

    for refs in WRITTEN_REFS.map(|refs| common_dir.join(refs)) {
        remove_if_link(&refs)?;
        // A link to a file is an old form of symbolic ref, which git replaces and does not follow.
        remove_links_in(&refs, Path::is_dir)?;
    }
    Ok(())
}

/// For the git folder of one linked worktree or submodule.
pub fn clear_own_dir(git_dir: &Path) -> Result<()> {
    remove_if_link(&git_dir.join("index"))?;
    remove_if_link(&git_dir.join("logs"))?;
    remove_links_in(&git_dir.join("logs"), |_| true)
}

/// The main git folder of the checkout that holds `dir`, if a `commondir` file in it would lead git to another
/// config. Git makes no such file there, but Claude Code's sandbox lets a command do so.
pub fn redirected_git_dir(dir: &Path) -> Option<PathBuf> {
    let git_dir = dir.ancestors().map(|folder| folder.join(".git")).find(|git_dir| git_dir.exists())?;
    git_dir.join("commondir").exists().then_some(git_dir)
}

/// Fails on a folder that cannot be listed, since git may still reach a link in it.
fn remove_links_in(folder: &Path, is_followed: fn(&Path) -> bool) -> Result<()> {
    for entry in WalkDir::new(folder).min_depth(1) {
        match entry {
            Ok(entry) if entry.path_is_symlink() && is_followed(entry.path()) => {
                remove_if_link(entry.path())?
            }
            Ok(_) => {}
            Err(error) if error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::NotFound) => {}
            Err(error) => return Err(Error::io(format!("list {}", folder.display()), error.into())),
        }
    }
    Ok(())
}

fn remove_if_link(path: &Path) -> Result<()> {
    let Ok(target) = path.read_link() else { return Ok(()) };
    fs::remove_file(path).map_err(|cause| Error::io(format!("remove the link {}", path.display()), cause))?;
    tracing::warn!("removed the link {path:?}, through which git would have written to {target:?}");
    Ok(())
}
