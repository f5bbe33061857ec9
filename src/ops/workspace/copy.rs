//! Giving a new worktree the ignored files that the setting `workspace_copy` and the repository's `copy` list,
//! such as `.env`, and those under `core.hooksPath`, without which git would run no hook there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io, slice};

use super::settings::{RepositorySettings, checked_globs};
use crate::base::{Error, Result, files, text};
use crate::git::Worktree;
use crate::ops::scope::LocalHost;

/// Copies the listed files from the checkout at `from`. Gives a note for the user if some were left out.
pub fn copy_listed_files(
    local: &LocalHost,
    settings: &RepositorySettings,
    from: &Path,
    worktree: &Worktree,
) -> Result<Option<String>> {
    let left_out = copy_if_ignored(&listed_files(local, settings, from, worktree)?, from, worktree)?;
    Ok(left_out.map(|files| format!("not copied, since no committed .gitignore covers them: {files}")))
}

/// The same for the hooks that git does not track, such as those that husky generates.
pub fn copy_hooks(from: &Path, worktree: &Worktree) -> Result<Option<String>> {
    let hooks = untracked_hooks(from, worktree)?;

    // Such a folder is often ignored by a `.gitignore` of its own, which has to be there first.
    for rules in hooks.iter().filter(|path| path.ends_with(".gitignore")) {
        let rules = slice::from_ref(rules);
        let ignores_itself = !checkout(from, worktree)?.ignored_among(rules)?.is_empty();
        // Git fails here if the way to it leads through a link.
        if ignores_itself && worktree.ignored_among(rules)?.is_empty() {
            copy(&rules[0], from, worktree)?;
        }
    }

    let left_out = copy_if_ignored(&hooks, from, worktree)?;
    Ok(left_out
        .map(|files| format!("these hooks are not in force, being neither committed nor ignored: {files}")))
}

/// A note for the user if `core.hooksPath` leads to hooks from the checkout at `from`, and to none from
/// `worktree`, as `.git/hooks` and `../hooks` do. No copy can mend that.
pub fn note_unreachable_hooks(from: &Path, worktree: &Worktree) -> Result<Option<String>> {
    let Some(path) = worktree.hooks_path()? else { return Ok(None) };
    let users_hooks = from.join(&path);
    if !users_hooks.is_dir() || worktree.dir().join(&path).is_dir() || worktree.hooks_folder()?.is_some() {
        return Ok(None);
    }
    Ok(Some(format!(
        "no hook is in force, since core.hooksPath leads nowhere from a worktree; `git config core.hooksPath {}` \
         mends that",
        text::shell_word(&users_hooks.to_string_lossy())
    )))
}

/// Gives a list of those that were left out, if any were.
fn copy_if_ignored(paths: &[PathBuf], from: &Path, worktree: &Worktree) -> Result<Option<String>> {
    if paths.is_empty() {
        return Ok(None);
    }

    // A file that the worktree does not ignore would end up in a commit, secrets and all.
    let ignored = worktree.ignored_among(paths)?;
    for path in &ignored {
        copy(path, from, worktree)?;
    }

    let left_out: Vec<_> =
        paths.iter().filter(|path| !ignored.contains(*path)).map(|path| path.to_string_lossy()).collect();
    Ok((!left_out.is_empty()).then(|| text::brief_list(&left_out, ", ")))
}

fn copy(path: &Path, from: &Path, worktree: &Worktree) -> Result<()> {
    let original = from.join(path);
    copy_unless_present(&original, &worktree.dir().join(path))
        .map_err(|cause| Error::io(format!("copy {}", original.display()), cause))
}

/// The listed files and hooks that `worktree` has just as copying them from the checkout at `from` would give them.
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
    let settings = RepositorySettings::of_repository(from).unwrap_or_default();
    let mut copies = listed_files(local, &settings, from, worktree).unwrap_or_default();
    copies.extend(untracked_hooks(from, worktree).unwrap_or_default());
    copies.into_iter().filter(is_unchanged).collect()
}

fn untracked_hooks(from: &Path, worktree: &Worktree) -> Result<Vec<PathBuf>> {
    match worktree.hooks_folder()? {
        Some(folder) if from.join(".git").exists() => {
            // The folder itself is listed if it is a link.
            let globs = [folder.display().to_string(), format!("{}/**", folder.display())];
            checkout(from, worktree)?.untracked_files_matching(&globs)
        }
        _ => Ok(Vec::new()),
    }
}

fn checkout(from: &Path, worktree: &Worktree) -> Result<Worktree> {
    Worktree::at(worktree.repository(), from)
}

fn listed_files(
    local: &LocalHost,
    settings: &RepositorySettings,
    from: &Path,
    worktree: &Worktree,
) -> Result<Vec<PathBuf>> {
    let mut globs = local.settings().read("workspace_copy", parse_globs)?.unwrap_or_default();
    globs.extend(settings.copy.iter().cloned());
    if globs.is_empty() || !from.join(".git").exists() {
        return Ok(Vec::new());
    }
    checkout(from, worktree)?.untracked_files_matching(&globs)
}

/// Reads patterns between commas, or a JSON list of them.
fn parse_globs(typed: &str) -> Result<Vec<String>> {
    let patterns: Vec<String> = match serde_json::from_str(typed) {
        Ok(list) => list,
        Err(_) => typed.split([',', '\n']).map(str::to_owned).collect(),
    };
    checked_globs(&patterns, "workspace_copy")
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
