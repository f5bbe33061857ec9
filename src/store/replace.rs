//! Making a folder hold exactly the given records, as a restore does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clawteam_transport::durable::{self, Replacement};
use serde::Serialize;

use super::paths::json_files;
use crate::base::{Result, json};

/// Makes `records` the only files `<prefix>*.json` in `dir`, each under its `file_name`. If this is
/// cut short, doing it again finishes it.
pub fn replace_json_files<T: Serialize>(
    dir: &Path,
    prefix: &str,
    records: &[T],
    file_name: impl Fn(&T) -> String,
) -> Result<()> {
    let mut files: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for record in records {
        files.push((dir.join(file_name(record)), json::to_bytes(record)?));
    }

    // The new files are written before any old one goes, so that a full disk changes nothing.
    durable::create_dir(dir)?;
    let staged = Replacement::stage(dir, &files)?;

    let kept: HashSet<_> = files.iter().map(|(path, _)| path).collect();
    for path in json_files(dir, prefix)? {
        if !kept.contains(&path) {
            durable::unlink(&path)?;
        }
    }
    // This syncs the folder, and with it the removals.
    Ok(staged.commit()?)
}
