//! Submodules of a worktree. Their clones lie in that worktree's own part of `.git`, under `modules`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::command::{split_records, to_path};
use super::repository::Repository;
use crate::base::{Result, files};

/// A submodule as `.gitmodules` has it.
pub struct Declared {
    /// Also the path of its clone under `modules`.
    pub name: PathBuf,
    pub path: PathBuf,
}

/// The submodules that are named in the folder from which `repository` is seen.
pub fn declared(repository: &Repository) -> Result<Vec<Declared>> {
    if files::open_plain_file(&repository.dir().join(".gitmodules")).is_none() {
        return Ok(Vec::new());
    }
    let arguments = ["config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
    // A file that git cannot read, as in the middle of a conflict, names none.
    let printed = repository.git.output(&arguments, b"")?.stdout;

    let mut declared = Vec::new();
    for entry in split_records(&printed) {
        // A line break parts each key from its value.
        let mut parts = entry.splitn(2, |byte| *byte == b'\n');
        let name = parts.next().and_then(|key| key.strip_prefix(b"submodule.")?.strip_suffix(b".path"));
        if let (Some(name), Some(path)) = (name.map(to_path), parts.next().map(to_path))
            && leads_down(&path)
        {
            declared.push(Declared { name, path });
        }
    }
    Ok(declared)
}

/// Whether `.gitmodules` names `path`, so that another checkout can fetch it.
pub fn is_declared(repository: &Repository, path: &Path) -> Result<bool> {
    Ok(declared(repository)?.iter().any(|submodule| submodule.path == path))
}

/// The submodule at `path` in the user's checkout `source`, if they have it checked out.
pub(super) fn users_clone(source: &Repository, path: &Path) -> Result<Option<Repository>> {
    let dir = source.dir().join(path);
    let is_checked_out = dir.join(".git").exists() && is_declared(source, path)?;
    Ok(is_checked_out.then(|| source.other(&dir)))
}

/// Whether `path` names something below the folder that it is joined to.
pub(super) fn leads_down(path: &Path) -> bool {
    !path.as_os_str().is_empty() && path.components().all(|step| matches!(step, Component::Normal(_)))
}

/// The clone under `modules` that a `.git` file means by `link`, though the way to it may have changed.
pub fn find_clone(modules: &Path, link: &Path) -> Option<PathBuf> {
    let mut steps = link.components();
    while let Some(step) = steps.next() {
        let clone = modules.join(steps.as_path());
        if step.as_os_str().as_bytes() == b"modules" && clone.join("HEAD").is_file() {
            return Some(clone);
        }
    }
    None
}
