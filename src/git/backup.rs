//! The files of a checkout that git is about to change, kept so that a failure can be taken back.
//!
//! Git cannot do that itself: what stopped it, such as a filter or a full disk, would stop it again.
//! A backup is made of hard links, so it takes no room, and restoring it only renames.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::diff::Change;
use crate::base::files::{self, Stamp};
use crate::base::{Error, Result};

pub struct Backup {
    top: PathBuf,
    dir: TempDir,
    files: Vec<KeptFile>,
    /// The folders that lead to those files, outermost first.
    old_folders: Vec<(PathBuf, fs::Permissions)>,
    /// The same, for those that do not exist yet.
    new_folders: Vec<PathBuf>,
}

struct KeptFile {
    path: PathBuf,
    /// `None` if there was no file.
    stamp: Option<Stamp>,
    copy: PathBuf,
}

impl Backup {
    /// Keeps, in `dir`, what `changes` would touch under `top`.
    pub fn take(top: &Path, changes: &[Change], dir: TempDir) -> Result<Self> {
        let mut kept = Vec::new();
        for (number, Change { path, .. }) in changes.iter().enumerate() {
            let copy = dir.path().join(number.to_string());
            let original = top.join(path);
            if stamp_of_file(top, path).is_some() {
                fs::hard_link(&original, &copy)
                    .or_else(|_| files::copy(&original, &copy))
                    .map_err(|cause| Error::io(format!("back up {}", original.display()), cause))?;
            }
            // Linking changes a file's stamp.
            kept.push(KeptFile { path: path.clone(), stamp: stamp_of_file(top, path), copy });
        }

        let mut backup =
            Self { top: top.to_owned(), dir, files: kept, old_folders: Vec::new(), new_folders: Vec::new() };
        // A path may itself be a folder, or become one, as that of a submodule is.
        let folders: BTreeSet<&Path> = changes.iter().flat_map(|change| change.path.ancestors()).collect();
        for folder in folders {
            match files::look_under(top, folder) {
                Some(found) if found.is_dir() => {
                    backup.old_folders.push((folder.into(), found.permissions()))
                }
                _ => backup.new_folders.push(folder.into()),
            }
        }
        Ok(backup)
    }

    /// Makes every path what it was. If that fails, the backup stays, and the error says where.
    pub fn restore(self) -> Result<()> {
        let Err(cause) = self.put_back() else { return Ok(()) };
        let kept_in = self.dir.keep();
        Err(Error::io(format!("put back the files of {}", self.top.display()), cause)
            .noting(format!("; the old ones are in {}", kept_in.display())))
    }

    fn put_back(&self) -> io::Result<()> {
        let top = &self.top;
        let touched: Vec<&KeptFile> =
            self.files.iter().filter(|file| stamp_of_file(top, &file.path) != file.stamp).collect();

        // All that is new goes first, since a file may have taken the place of a folder, or the reverse.
        for file in &touched {
            if stamp_of_file(top, &file.path).is_some() {
                fs::remove_file(top.join(&file.path))?;
            }
        }
        for folder in self.new_folders.iter().rev() {
            if files::look_under(top, folder).is_some() {
                // This fails, as it should, for a file, or if someone else has put one in the folder.
                let _ = fs::remove_dir(top.join(folder));
            }
        }

        for (folder, permissions) in &self.old_folders {
            if files::look_under(top, folder).is_none() {
                fs::create_dir(top.join(folder))?;
                fs::set_permissions(top.join(folder), permissions.clone())?;
            }
        }
        for file in touched.iter().filter(|file| file.stamp.is_some()) {
            let path = top.join(&file.path);
            fs::rename(&file.copy, &path).or_else(|_| files::copy(&file.copy, &path))?;
        }
        Ok(())
    }
}

fn stamp_of_file(top: &Path, path: &Path) -> Option<Stamp> {
    let metadata = files::look_under(top, path)?;
    (!metadata.is_dir()).then(|| Stamp::of(&metadata))
}
