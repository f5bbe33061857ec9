//! Which ignored files may be deleted with a worktree, because they can be had again.

use std::path::Path;
use std::{fs, io};

/// What tools fill again by themselves. Many more folders say so with a `CACHEDIR.TAG`.
const CACHE_NAMES: [&str; 8] =
    ["node_modules", "__pycache__", ".venv", "venv", ".tox", ".gradle", ".next", ".DS_Store"];
const COMPILED_EXTENSIONS: [&str; 3] = ["pyc", "o", "class"];
/// A larger file is kept without being compared.
const LARGEST_COMPARED_BYTES: u64 = 64 << 20;

/// Whether the ignored `path` in `worktree` is a cache, is compiled, or is the same in `main_checkout`.
pub fn is_disposable(worktree: &Path, path: &Path, main_checkout: &Path) -> bool {
    if path.ancestors().any(|ancestor| is_cache(worktree, ancestor)) || is_compiled(path) {
        return true;
    }
    // What cannot be compared is kept.
    adds_nothing(&worktree.join(path), &main_checkout.join(path)).unwrap_or(false)
}

fn is_cache(worktree: &Path, path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    CACHE_NAMES.iter().any(|cache| name == *cache) || worktree.join(path).join("CACHEDIR.TAG").exists()
}

fn is_compiled(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| COMPILED_EXTENSIONS.iter().any(|compiled| extension == *compiled))
}

/// Whether `original` has every byte that `copy`, a file or a folder, has.
fn adds_nothing(copy: &Path, original: &Path) -> io::Result<bool> {
    let metadata = copy.symlink_metadata()?;
    if metadata.is_dir() {
        for entry in fs::read_dir(copy)? {
            let name = entry?.file_name();
            if !adds_nothing(&copy.join(&name), &original.join(&name))? {
                return Ok(false);
            }
        }
        return Ok(true);
    }

    // A link, a socket or a pipe has no content of its own.
    if !metadata.is_file() {
        return Ok(true);
    }
    if metadata.len() > LARGEST_COMPARED_BYTES || metadata.len() != original.metadata()?.len() {
        return Ok(false);
    }
    Ok(fs::read(copy)? == fs::read(original)?)
}
