//! A log that cannot fill the disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use super::{Error, Result};

/// A log file that moves to `<name>.1` when it is full, so the two hold at most twice the limit.
pub struct BoundedLog {
    path: PathBuf,
    file: File,
    length: u64,
    limit: u64,
}

impl BoundedLog {
    /// Appends to `path`.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        if let Some(dir) = path.parent() {
            durable::create_dir(dir)?;
        }
        Self::append(path, limit).map_err(|cause| Error::io(format!("write {}", path.display()), cause))
    }

    fn append(path: &Path, limit: u64) -> io::Result<Self> {
        let file = durable::without_links().append(true).create(true).open(path)?;
        Ok(Self { path: path.to_owned(), length: file.metadata()?.len(), file, limit })
    }
}

impl Write for BoundedLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.length > 0 && self.length + bytes.len() as u64 > self.limit {
            fs::rename(&self.path, self.path.with_added_extension("1"))?;
            *self = Self::append(&self.path, self.limit)?;
        }
        let written = self.file.write(&bytes[..bytes.len().min(self.limit as usize)])?;
        self.length += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
