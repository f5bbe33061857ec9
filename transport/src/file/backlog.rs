//! What one reader of a long inbox leaves for the next, so that a small claim need not list or read
//! all of it. These files only save work: one that cannot be read or written is as good as none.
//!
//! The listing expires, since the Python ClawTeam adds letters without taking a stamp.

use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::iter;
use std::time::Duration;

use super::{Entry, Queue, note};
use crate::durable::{self, Lock};
use crate::{Result, clock};

const LISTING: &str = ".backlog";
/// Looking at fewer letters than this is about as quick as leaving a note.
const LONG: usize = 256;
const SHORTEST_LIFE: Duration = Duration::from_secs(1);
/// A longer inbox takes longer to look at anew, and so is looked at less often.
const LIFE_PER_LETTER: Duration = Duration::from_micros(100);

/// The letters of `inbox`, oldest first, for a caller that will remove some.
pub(super) fn entries(inbox: Queue) -> Result<Box<dyn Iterator<Item = Result<Entry>>>> {
    let Some((first, mut names)) = resume(&inbox) else {
        let entries = inbox.entries_to_take()?;
        if entries.len() >= LONG {
            let _ = save(&inbox, &entries);
        }
        return Ok(Box::new(entries.into_iter().map(Ok)));
    };
    let (mut given, mut later) = (HashSet::from([first.clone()]), None);
    let rest = iter::from_fn(move || {
        if later.is_none() {
            if let Some(entry) = next_entry(&mut names) {
                given.insert(entry.clone());
                return Some(Ok(entry));
            }
            match inbox.entries_to_take() {
                Ok(entries) => later = Some(entries.into_iter()),
                Err(error) => return Some(Err(error)),
            }
        }
        later.as_mut()?.find(|entry| !given.contains(entry)).map(Ok)
    });
    Ok(Box::new(iter::once(Ok(first)).chain(rest)))
}

/// The first letter of the saved listing that is still there, and the names after it.
fn resume(inbox: &Queue) -> Option<(Entry, BufReader<File>)> {
    let path = inbox.dir().join(LISTING);
    let file = OpenOptions::new().read(true).write(true).open(&path).ok()?;
    let lock = Lock::wait_for_file(file.try_clone().ok()?, &path).ok()?;
    let mut names = BufReader::new(file);
    let mut advance = || {
        let [mut start, expires] = read_unexpired(lock.file())?;
        names.seek(SeekFrom::Start(start)).ok()?;
        loop {
            let entry = next_entry(&mut names)?;
            if inbox.paths(&entry).iter().any(|path| path.try_exists().unwrap_or(true)) {
                return note::write(lock.file(), [start, expires]).ok().map(|()| entry);
            }
            start += line(&entry).len() as u64;
        }
    };
    let first = advance();
    if first.is_none() {
        // Emptied too, for the readers that have it open and wait for its lock.
        let _ = (lock.file().set_len(0), durable::unlink(&path));
    }
    Some((first?, names))
}

fn save(inbox: &Queue, entries: &[Entry]) -> Result<()> {
    let (path, mut bytes) = (inbox.dir().join(LISTING), vec![0; note::length(2)]);
    let start = bytes.len() as u64;
    entries.iter().for_each(|entry| bytes.extend(line(entry).into_bytes()));
    durable::replace_cache(&path, &bytes, |file| note::write(file, [start, expiry(entries.len())]))
}

/// Ends with the one character that no file's name holds.
fn line(entry: &Entry) -> String {
    entry.file_name() + "/"
}

fn next_entry(names: &mut impl BufRead) -> Option<Entry> {
    Entry::from_file_name(String::from_utf8(names.split(b'/').next()?.ok()?).ok()?)
}

/// Makes the next reader look at all of `inbox`.
pub(super) fn forget(inbox: &Queue) -> Result<()> {
    durable::unlink(&inbox.dir().join(LISTING)).map(drop)
}

fn expiry(letters: usize) -> u64 {
    (clock::uptime() + LIFE_PER_LETTER.mul_f64(letters as f64).max(SHORTEST_LIFE)).as_micros() as u64
}

fn read_unexpired(file: &File) -> Option<[u64; 2]> {
    note::read(file).ok()?.filter(|[_, expires]| clock::uptime() < Duration::from_micros(*expires))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{FileTransport, Letter, Transport};

    const NEVER: u64 = u64::MAX;

    fn inbox_of(letters: usize) -> (tempfile::TempDir, FileTransport, Queue) {
        let dir = tempfile::tempdir().unwrap();
        let files = FileTransport::new(dir.path());
        files.deliver(&vec![Letter::new("ann", "common"); letters]).unwrap();
        let inbox = files.inbox("ann").unwrap();
        (dir, files, inbox)
    }

    fn set_expiry(inbox: &Queue, name: &str, expires: u64) {
        let file = OpenOptions::new().read(true).write(true).open(inbox.dir().join(name)).unwrap();
        let [value, _] = note::read(&file).unwrap().unwrap();
        note::write(&file, [value, expires]).unwrap();
    }

    fn all(inbox: &Queue) -> Vec<Entry> {
        entries(inbox.clone()).unwrap().map(Result::unwrap).collect()
    }

    #[test]
    fn a_listing_is_followed_by_what_came_after_it_and_a_spoilt_one_is_ignored() {
        let (_dir, _, inbox) = inbox_of(LONG);
        let path = inbox.dir().join(LISTING);
        fs::remove_file(&inbox.paths(&all(&inbox)[0])[0]).unwrap();
        set_expiry(&inbox, LISTING, NEVER);
        fs::write(inbox.dir().join("msg-9999999999999-a.json"), "late").unwrap();
        fs::write(inbox.dir().join("msg-0000000000001-a.json"), "early").unwrap();
        assert_eq!(all(&inbox)[LONG - 1..], [0, LONG].map(|at| inbox.entries().unwrap()[at].clone()));
        fs::remove_file(inbox.dir().join("msg-0000000000001-a.json")).unwrap();
        let (listed, saved) = (inbox.entries().unwrap(), fs::read(&path).unwrap());
        assert_eq!(resume(&inbox).unwrap().0, listed[0]);
        assert_eq!(all(&inbox), listed);

        let mut from_another_boot = saved[..note::length(2)].to_vec();
        from_another_boot[note::length(2) - 2] ^= 1;

        from_another_boot.extend(line(&listed[9]).bytes());
        for spoilt in [&from_another_boot[..], &saved[..saved.len() / 2], &[0; 999], &[]] {
            fs::write(&path, spoilt).unwrap();
            assert_eq!(all(&inbox), listed);
        }
    }
}
