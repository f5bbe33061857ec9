//! Giving a new worktree the ignored files that the setting `workspace_copy` lists, such as `.env`.

use std::path::Path;
use std::{fs, io};

use crate::base::{Error, Result, text};
use crate::git::Worktree;
use crate::ops::scope::LocalHost;

/// Copies the listed files from the checkout at `from`. Gives a note for the user if some were left out.
pub fn copy_listed_files(local: &LocalHost, from: &Path, worktree: &Worktree) -> Result<Option<String>> {
    let globs = local.settings().read("workspace_copy", parse_globs)?.unwrap_or_default();
    if globs.is_empty() || !from.join(".git").exists() {
        return Ok(None);
    }
    let listed = Worktree::at(worktree.repository(), from).untracked_files_matching(&globs)?;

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
        // A relative link would lead nowhere from the worktree. One that is broken is kept as it is.
        let target = from.canonicalize().or_else(|_| from.read_link())?;
        return std::os::unix::fs::symlink(target, to);
    }
    fs::copy(from, to)?;
    Ok(())
}
