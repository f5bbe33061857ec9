//! Giving a new worktree the ignored files that the setting `workspace_copy` lists, such as `.env`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::{Error, Result, files, text};
use crate::git::Worktree;
use crate::ops::scope::LocalHost;

/// Copies the listed files from the checkout at `from`. Gives a note for the user if some were left out.
pub fn copy_listed_files(local: &LocalHost, from: &Path, worktree: &Worktree) -> Result<Option<String>> {
    let listed = listed_files(local, from, worktree)?;
    if listed.is_empty() {
        return Ok(None);
    }

    // A file that the worktree does not ignore would end up in a commit, secrets and all.
    let ignored = worktree.ignored_among(&listed)?;
    for path in &ignored {
        let original = from.join(path);
        copy_unless_present(&original, &worktree.dir().join(path))
            .map_err(|cause| Error::io(format!("copy {}", original.display()), cause))?;
    }

    let left_out: Vec<_> =
        listed.iter().filter(|path| !ignored.contains(*path)).map(|path| path.to_string_lossy()).collect();
    if left_out.is_empty() {
        return Ok(None);
    }
    let left_out = text::brief_list(&left_out, ", ");
    Ok(Some(format!("not copied, since no committed .gitignore covers them: {left_out}")))
}

/// The listed files that `worktree` has just as copying them from the checkout at `from` would give them.
/// If they cannot be listed, there are none.
pub fn unchanged_copies(local: &LocalHost, from: &Path, worktree: &Worktree) -> HashSet<PathBuf> {
    let is_unchanged = |path: &PathBuf| {
        let original = from.join(path);
        let copy = worktree.dir().join(path);
        // Git lists nothing behind a link, so an original that is a plain file is not the copy itself.
        files::are_same_files(&original, &copy)
            || copy
                .read_link()
                .is_ok_and(|target| link_target(&original).is_ok_and(|wanted| wanted == target))
    };
    listed_files(local, from, worktree).unwrap_or_default().into_iter().filter(is_unchanged).collect()
}

fn listed_files(local: &LocalHost, from: &Path, worktree: &Worktree) -> Result<Vec<PathBuf>> {
    let globs = local.settings().read("workspace_copy", parse_globs)?.unwrap_or_default();
    if globs.is_empty() || !from.join(".git").exists() {
        return Ok(Vec::new());
    }
    Worktree::at(worktree.repository(), from).untracked_files_matching(&globs)
}

/// Reads patterns between commas, or a JSON list of them.
fn parse_globs(typed: &str) -> Result<Vec<String>> {
    let patterns: Vec<String> = match serde_json::from_str(typed) {
        Ok(list) => list,
        Err(_) => typed.split([',', '\n']).map(str::to_owned).collect(),
    };

    let mut globs = Vec::new();
    for pattern in &patterns {
        let pattern = pattern.trim();
        if pattern.is_empty() {
            continue;
        }
        if pattern.starts_with('/') || pattern.split('/').any(|part| part == "..") {
            return Err(Error::invalid(format!(
                "'{pattern}' in workspace_copy is not a path inside the repository"
            )));
        }
        globs.push(pattern.trim_start_matches("./").to_owned());
    }
    Ok(globs)
}

fn copy_unless_present(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    if let Some(parent) = to.parent() {
        fs::create_dir_all(parent)?;
    }

    if from.is_symlink() {
        return std::os::unix::fs::symlink(link_target(from)?, to);
    }
    fs::copy(from, to)?;
    Ok(())
}

/// A relative link would lead nowhere from the worktree. One that is broken is kept as it is.
fn link_target(link: &Path) -> io::Result<PathBuf> {
    link.canonicalize().or_else(|_| link.read_link())
}
