//! The files in which an agent's CLI writes its conversations down, one JSON value to a line.
//!
//! The list of them is where no sandbox writes, since it has files read.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use clawteam_transport::Watch;
use serde_json::Value;

use crate::base::{Error, Result, json};

/// The list of one agent's records. It lasts from run to run.
#[derive(Clone)]
pub struct RecordList {
    path: PathBuf,
}

/// Reads what is added to the records on a list, and to those that join it.
pub struct RecordFollower {
    list: RecordList,
    bytes_read: HashMap<PathBuf, u64>,
}

impl RecordList {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// Oldest first. A CLI may name a record before it writes that.
    pub fn all(&self) -> Result<Vec<PathBuf>> {
        Ok(json::read(&self.path)?.unwrap_or_default())
    }

    pub fn add(&self, record: &Path) -> Result<()> {
        json::update(&self.path, |records: &mut Vec<PathBuf>| {
            if !records.iter().any(|known| known == record) {
                records.push(record.to_owned());
            }
            Ok(())
        })
    }

    /// It starts at the top of each record.
    pub fn follow(&self) -> RecordFollower {
        RecordFollower { list: self.clone(), bytes_read: HashMap::new() }
    }

    /// It leaves out what the records that are listed hold so far.
    pub fn follow_from_end(&self) -> Result<RecordFollower> {
        let mut follower = self.follow();
        for record in self.all()? {
            let length = record.metadata().map_or(0, |metadata| metadata.len());
            follower.bytes_read.insert(record, length);
        }
        Ok(follower)
    }
}

impl RecordFollower {
    /// Has `watch` woken when there may be more to read. Call it at each wake-up, since there may be new folders.
    pub fn watch(&self, watch: &mut Watch) -> Result<()> {
        for file in self.list.all()?.iter().chain([&self.list.path]) {
            // Until the CLI has made a folder, the one above it is watched.
            if let Some(folder) = file.ancestors().skip(1).find(|folder| folder.is_dir()) {
                watch.folder(folder);
            }
        }
        Ok(())
    }

    /// Hands over each whole line that is new, with its record. One that is not JSON is passed over.
    pub fn read_new(&mut self, handle: impl FnMut(&Path, Value)) -> Result<()> {
        self.read_new_in(&self.list.all()?, handle)
    }

    /// The same for `records`, in their order, whether or not they are on the list.
    pub fn read_new_in(&mut self, records: &[PathBuf], mut handle: impl FnMut(&Path, Value)) -> Result<()> {
        for record in records {
            let bytes_read = self.bytes_read.entry(record.clone()).or_default();
            match read_lines(record, bytes_read, |line| handle(record, line)) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::io(format!("read {}", record.display()), cause));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn read_lines(record: &Path, bytes_read: &mut u64, mut handle: impl FnMut(Value)) -> io::Result<()> {
    let mut file = File::open(record)?;
    // One that has shrunk was written anew.
    if file.metadata()?.len() < *bytes_read {
        *bytes_read = 0;
    }
    file.seek(SeekFrom::Start(*bytes_read))?;

    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        *bytes_read += line.len() as u64;
        if let Ok(value) = serde_json::from_slice(&line) {
            handle(value);
        }
        line.clear();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::{Value, json};

    use super::{RecordFollower, RecordList};

    fn new_lines(follower: &mut RecordFollower) -> Vec<Value> {
        let mut lines = Vec::new();
        follower.read_new(|_, line| lines.push(line)).unwrap();
        lines
    }

    #[test]
    fn each_line_is_read_once_and_only_when_it_is_whole() {
        let dir = tempfile::tempdir().unwrap();
        let list = RecordList::new(dir.path().join("list"));
        let record = dir.path().join("record");
        let mut follower = list.follow();
        list.add(&record).unwrap();
        list.add(&record).unwrap();
        assert!(new_lines(&mut follower).is_empty());

        fs::write(&record, "1\nnot JSON\n2").unwrap();
        assert_eq!(new_lines(&mut follower), [json!(1)]);

        fs::write(&record, "1\nnot JSON\n23\n").unwrap();
        assert_eq!(new_lines(&mut follower), [json!(23)]);
    }
}
