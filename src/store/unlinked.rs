//! Folders that a sandboxed agent can replace with links.

use std::path::Path;

use crate::base::{Error, Result};

/// Refuses if `dir`, or a folder between it and `root`, is a symbolic link. Call this before removing,
/// moving or appending to what is in `dir`, which could otherwise be any folder of the user's.
pub fn require_no_link(root: &Path, dir: &Path) -> Result<()> {
    let mut below_root = dir.ancestors().take_while(|folder| *folder != root);
    match below_root.find(|folder| folder.is_symlink()) {
        Some(link) => {
            let error = Error::refused(format!("{} is a link, where a folder should be", link.display()));
            Err(error.hint("an agent may have put it there; remove the link"))
        }
        None => Ok(()),
    }
}
