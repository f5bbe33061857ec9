//! Ignored files: those that a new worktree is given, and those that are not worth keeping.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::git::{self, Git};
use crate::{Error, Result, Team, text};

/// Folders that tools fill again by themselves. Many more say so with a `CACHEDIR.TAG`.
const CACHES: [&str; 8] =
    ["node_modules", "__pycache__", ".venv", "venv", ".tox", ".gradle", ".next", ".DS_Store"];
const COMPILED: [&str; 3] = ["pyc", "o", "class"];

impl Team {
    /// Copies what the setting `workspace_copy` lists from the checkout `from`, and gives notes.
    pub(super) fn copy_listed_files(&self, from: &Path, worktree: &Git) -> Result<Vec<String>> {
        let patterns = self.clawteam().settings().read("workspace_copy", patterns)?.unwrap_or_default();
        if patterns.is_empty() || !from.join(".git").exists() {
            return Ok(Vec::new());
        }
        let mut arguments = vec!["ls-files", "-z", "--others", "--"];
        arguments.extend(patterns.iter().map(String::as_str));
        let mut found = worktree.in_worktree(from).records(&arguments)?;
        found.retain(|path| !path.ends_with(b"/"));
        let found: Vec<_> = found.iter().map(|path| git::as_path(path)).collect();
        // One that the worktree does not ignore would end up in a commit, secrets and all.
        let (_, ignored) =
            worktree.ask(&["check-ignore", "-z", "--stdin"], &git::nul_separated("", &found))?;
        let ignored: std::collections::BTreeSet<PathBuf> =
            git::split_records(&ignored).map(git::as_path).collect();
        for path in &ignored {
            copy(&from.join(path), &worktree.dir.join(path))
                .map_err(|cause| Error::io(format!("copy {}", from.join(path).display()), cause))?;
        }
        let left: Vec<_> =
            found.iter().filter(|path| !ignored.contains(*path)).map(|path| path.to_string_lossy()).collect();
        let note = format!(
            "not copied, since no committed .gitignore covers them: {}",
            text::brief_list(&left, ", ")
        );
        Ok(Vec::from_iter((!left.is_empty()).then_some(note)))
    }
}

/// Patterns between commas, or a JSON list of them.
fn patterns(typed: &str) -> Result<Vec<String>> {
    let listed: Vec<String> =
        serde_json::from_str(typed).unwrap_or_else(|_| typed.split([',', '\n']).map(str::to_owned).collect());
    let checked =
        |pattern: &str| match pattern.starts_with('/') || pattern.split('/').any(|part| part == "..") {
            true => Err(Error::invalid(format!(
                "'{pattern}' in workspace_copy is not a path inside the repository"
            ))),
            false => Ok(format!(":(glob){}", pattern.trim_start_matches("./"))),
        };
    listed.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty()).map(checked).collect()
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    to.parent().map(fs::create_dir_all).transpose()?;
    match from.is_symlink() {
        // A relative link would lead nowhere from the worktree.
        true => std::os::unix::fs::symlink(from.canonicalize().or_else(|_| from.read_link())?, to),
        false => fs::copy(from, to).map(drop),
    }
}

/// Whether the ignored `path` in `worktree` is a cache, or the same as in the main checkout.
pub(super) fn is_disposable(worktree: &Path, path: &Path, main: &Path) -> bool {
    let is_cache = |part: &Path| {
        part.file_name().is_some_and(|name| {
            CACHES.iter().any(|cache| name == *cache) || worktree.join(part).join("CACHEDIR.TAG").exists()
        })
    };
    path.ancestors().any(is_cache)
        || path.extension().is_some_and(|extension| COMPILED.iter().any(|compiled| extension == *compiled))
        || adds_nothing(&worktree.join(path), &main.join(path)).unwrap_or(false)
}

fn adds_nothing(copy: &Path, original: &Path) -> io::Result<bool> {
    const LARGEST_COMPARED: u64 = 64 << 20;
    let file = copy.symlink_metadata()?;
    if file.is_dir() {
        for entry in fs::read_dir(copy)? {
            let name = entry?.file_name();
            if !adds_nothing(&copy.join(&name), &original.join(&name))? {
                return Ok(false);
            }
        }
        return Ok(true);
    }
    let is_comparable =
        || Ok::<_, io::Error>(file.len() <= LARGEST_COMPARED && file.len() == original.metadata()?.len());
    Ok(!file.is_file() || (is_comparable()? && fs::read(copy)? == fs::read(original)?))
}
