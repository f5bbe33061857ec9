//! Writing a file that agents use and share.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use crate::base::Result;

/// Makes the file `name` in `folder` hold `text`, and gives its path. Another agent may be using it, so
/// it appears whole.
pub fn install(folder: &Path, name: &str, text: &str, mode: u32) -> Result<PathBuf> {
    let file = folder.join(name);
    if fs::read_to_string(&file).is_ok_and(|present| present == text) {
        return Ok(file);
    }

    durable::create_dir(folder)?;
    let permissions = fs::Permissions::from_mode(mode);
    durable::replace_cache(&file, text.as_bytes(), |written| written.set_permissions(permissions))?;
    Ok(file)
}
