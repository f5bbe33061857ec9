//! Noticing that another version of the program has been installed, so that the node makes way for it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A program that changed more lately than this may still be being written.
const SETTLES_WITHIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
struct ProgramFile {
    inode: u64,
    modified: i64,
    length: u64,
}

impl ProgramFile {
    /// `None` while there is nothing to run.
    fn at(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        let can_run = file.mode() & 0o100 != 0 && file.len() > 0;
        can_run.then(|| Self { inode: file.ino(), modified: file.mtime(), length: file.len() })
    }
}

struct LastSeen {
    file: Option<ProgramFile>,
    since: Instant,
}

pub struct UpgradeWatch {
    program: PathBuf,
    at_start: Option<ProgramFile>,
    last_seen: Mutex<LastSeen>,
}

impl UpgradeWatch {
    pub fn new(program: PathBuf) -> Self {
        let last_seen = Mutex::new(LastSeen { file: None, since: Instant::now() });
        Self { at_start: ProgramFile::at(&program), program, last_seen }
    }

    /// Whether the program is another file than at the start, and has stopped changing.
    pub fn has_happened(&self) -> bool {
        let file = ProgramFile::at(&self.program);
        let mut last_seen = self.last_seen.lock().unwrap_or_else(PoisonError::into_inner);
        if last_seen.file != file {
            *last_seen = LastSeen { file, since: Instant::now() };
        }
        let is_another = matches!((self.at_start, file), (Some(then), Some(now)) if then != now);
        is_another && last_seen.since.elapsed() >= SETTLES_WITHIN
    }
}
