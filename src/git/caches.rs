//! Folders that a tool fills again by itself, and that hold nobody's work.

use std::io::Read;
use std::path::Path;

use crate::base::files;

/// Names that only a tool gives to a folder. People also call one `venv`, `target` or `build`.
const CACHE_NAMES: [&str; 6] = ["node_modules", "__pycache__", ".venv", ".tox", ".gradle", ".next"];
/// How a `CACHEDIR.TAG` must begin.
const TAG_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// Whether `path` is a cache, by its name or by a mark in it. A link to one is not.
pub fn is_cache(path: &Path) -> bool {
    let is_virtual_environment = path.ends_with("venv") && path.join("pyvenv.cfg").is_file();
    files::is_folder(path) && (has_cache_name(path) || is_virtual_environment || is_tagged(path))
}

pub fn has_cache_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| CACHE_NAMES.iter().any(|cache| name == *cache))
}

fn is_tagged(folder: &Path) -> bool {
    let Some(tag) = files::open_plain_file(&folder.join("CACHEDIR.TAG")) else { return false };
    files::have_same_bytes(tag.take(TAG_SIGNATURE.len() as u64), TAG_SIGNATURE).unwrap_or(false)
}
