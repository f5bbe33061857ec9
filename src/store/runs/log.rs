//! What an agent has printed.
//!
//! The supervisor appends to `log/output`, which moves to `log/output.1` when it is full. A new run
//! moves the whole folder to `previous-log`, from where a spawn that fails brings it back.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::{Watch, durable};
use serde::{Deserialize, Serialize};

use crate::base::log::BoundedLog;
use crate::base::{Error, Result};
use crate::process::plain_text::end_of;
use crate::store::unlinked::require_no_link;

const FILE_BYTES: u64 = 4 << 20;
const CURRENT_FOLDER: &str = "log";
const PREVIOUS_FOLDER: &str = "previous-log";

/// The log of one agent.
pub struct AgentLog {
    team_dir: PathBuf,
    agent_dir: PathBuf,
}

/// Reads a log as it grows.
pub struct LogFollower {
    path: PathBuf,
    file: File,
}

/// How far a reader has come that keeps no file open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogPosition {
    inode: u64,
    offset: u64,
}

impl AgentLog {
    pub(super) fn new(team_dir: &Path, agent_dir: PathBuf) -> Self {
        Self { team_dir: team_dir.to_owned(), agent_dir }
    }

    pub fn open_for_writing(&self) -> Result<BoundedLog> {
        require_no_link(&self.team_dir, &self.agent_dir.join(CURRENT_FOLDER))?;
        BoundedLog::open(&self.path(), FILE_BYTES)
    }

    /// How long ago anything was added.
    pub fn age(&self) -> Result<Option<Duration>> {
        Ok(durable::age(&self.path())?)
    }

    /// As much of its end as fits in `max_bytes`.
    pub fn tail(&self, max_bytes: usize) -> Result<String> {
        let newer = read_end(&self.path(), max_bytes)?;
        let older = read_end(&self.path().with_added_extension("1"), max_bytes - newer.len())?;

        let bytes = [older, newer].concat();
        // Replacing what is not UTF-8 may have made it longer.
        Ok(end_of(&String::from_utf8_lossy(&bytes), max_bytes).to_owned())
    }

    /// Starts to read at `max_bytes` before the end, and has `watch` woken when there is more.
    pub fn follow(&self, max_bytes: usize, watch: &mut Watch) -> Result<LogFollower> {
        let path = self.path();
        let file = self.open_newest().and_then(|file| seek_near_end(file, max_bytes));
        let file = file.map_err(|cause| cannot_read(&path, cause))?;
        self.watch(watch);
        Ok(LogFollower { path, file })
    }

    pub fn watch(&self, watch: &mut Watch) {
        watch.folder(&self.agent_dir.join(CURRENT_FOLDER));
    }

    /// The position that is `bytes` before the end.
    pub fn position_near_end(&self, bytes: usize) -> Result<LogPosition> {
        let path = self.path();
        let metadata =
            self.open_newest().and_then(|file| file.metadata()).map_err(|cause| cannot_read(&path, cause))?;
        Ok(LogPosition { inode: metadata.ino(), offset: metadata.len().saturating_sub(bytes as u64) })
    }

    /// Reads up to `max_bytes` from `position`, and moves that on. A reader that has fallen behind by more than is
    /// kept goes on with the newest file.
    pub fn read_from(&self, position: &mut LogPosition, max_bytes: usize) -> Result<Vec<u8>> {
        let path = self.path();
        let mut read = || {
            // Opened first, as in `LogFollower`.
            let current = self.open_newest()?;
            if let Ok(older) = open(&path.with_added_extension("1"))
                && position.is_in(&older)?
            {
                let rest = position.read(older, max_bytes)?;
                if !rest.is_empty() || position.is_in(&current)? {
                    return Ok(rest);
                }
            }
            if !position.is_in(&current)? {
                *position = LogPosition { inode: current.metadata()?.ino(), offset: 0 };
            }
            position.read(current, max_bytes)
        };
        read().map_err(|cause| cannot_read(&path, cause))
    }

    /// Between the move of a full file and the start of the next, the full one is the newest.
    fn open_newest(&self) -> io::Result<File> {
        match open(&self.path()) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                open(&self.path().with_added_extension("1"))
            }
            opened => opened,
        }
    }

    /// Makes room for the log of a new run.
    pub(super) fn set_aside(&self) -> Result<()> {
        self.move_folder(CURRENT_FOLDER, PREVIOUS_FOLDER)
    }

    /// Puts the log of the run before in place of this one.
    pub fn bring_back_previous(&self) -> Result<()> {
        self.move_folder(PREVIOUS_FOLDER, CURRENT_FOLDER)
    }

    fn move_folder(&self, from: &str, to: &str) -> Result<()> {
        require_no_link(&self.team_dir, &self.agent_dir)?;
        let from = self.agent_dir.join(from);
        let to = self.agent_dir.join(to);
        durable::remove_dir(&to)?;
        if from.exists() {
            durable::relocate(&from, &to)?;
        }
        Ok(())
    }

    fn path(&self) -> PathBuf {
        self.agent_dir.join(CURRENT_FOLDER).join("output")
    }
}

impl LogPosition {
    fn is_in(self, file: &File) -> io::Result<bool> {
        let metadata = file.metadata()?;
        Ok(metadata.ino() == self.inode && metadata.len() >= self.offset)
    }

    fn read(&mut self, mut file: File, max_bytes: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(self.offset))?;
        self.offset += file.take(max_bytes as u64).read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    }
}

impl LogFollower {
    /// Adds to `bytes` all that has been written since the last call.
    pub fn read_new(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        self.read_across_files(bytes).map_err(|cause| cannot_read(&self.path, cause))
    }

    fn read_across_files(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        // Opened first: if this is another file, ours was complete before we read to its end.
        let current = open(&self.path);
        self.file.read_to_end(bytes)?;

        if let Ok(current) = current
            && current.metadata()?.ino() != self.file.metadata()?.ino()
        {
            self.file = current;
            self.file.read_to_end(bytes)?;
        }
        Ok(())
    }
}

/// The last `max_bytes` of a file, or nothing if there is no such file.
fn read_end(path: &Path, max_bytes: usize) -> Result<Vec<u8>> {
    let file = match open(path).and_then(|file| seek_near_end(file, max_bytes)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened.map_err(|cause| cannot_read(path, cause))?,
    };
    let mut bytes = Vec::new();
    file.take(max_bytes as u64).read_to_end(&mut bytes).map_err(|cause| cannot_read(path, cause))?;
    Ok(bytes)
}

/// The end of a log is mailed to the leader, so a link must not lead to another file.
fn open(path: &Path) -> io::Result<File> {
    durable::without_links().read(true).open(path)
}

fn seek_near_end(mut file: File, max_bytes: usize) -> io::Result<File> {
    let start = file.metadata()?.len().saturating_sub(max_bytes as u64);
    file.seek(SeekFrom::Start(start))?;
    Ok(file)
}

fn cannot_read(path: &Path, cause: io::Error) -> Error {
    Error::io(format!("read {}", path.display()), cause)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::AgentLog;

    #[test]
    fn a_reader_goes_on_through_the_move_of_a_full_file() {
        let dir = tempfile::tempdir().unwrap();
        let log = AgentLog::new(dir.path(), dir.path().join("ann"));
        log.open_for_writing().unwrap().write_all(b"one two").unwrap();
        let mut position = log.position_near_end(usize::MAX).unwrap();
        assert_eq!(log.read_from(&mut position, 4).unwrap(), b"one ");

        fs::rename(log.path(), log.path().with_added_extension("1")).unwrap();
        assert_eq!(log.read_from(&mut position, 9).unwrap(), b"two");
        assert_eq!(log.read_from(&mut position, 9).unwrap(), b"");

        log.open_for_writing().unwrap().write_all(b"three").unwrap();
        assert_eq!(log.read_from(&mut position, 9).unwrap(), b"three");
    }
}
