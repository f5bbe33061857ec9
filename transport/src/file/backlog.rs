//! The listing that one reader of a long inbox leaves for the next, so that a small claim need not
//! list all of it.
//!
//! `.backlog` has a header, and then the letters' names, oldest first. The header says where the
//! names of the letters that are left begin, and when the listing expires. It must expire, since the
//! Python ClawTeam takes no stamp, and so may add a letter that sorts before those listed.
//!
//! The file only saves work: one that cannot be read or written is as good as none.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;
use std::{iter, vec};

use super::{LetterFile, Queue, header};
use crate::durable::{self, Lock};
use crate::{Result, clock};

/// Listing fewer letters than this is about as quick as saving the listing.
pub(super) const LONG_INBOX: usize = 256;
const SHORTEST_LIFE: Duration = Duration::from_secs(1);
/// A longer inbox takes longer to list anew, and so is listed less often.
const LIFE_PER_LETTER: Duration = Duration::from_micros(100);
/// Ends each name: the one character that no file's name contains.
const END_OF_NAME: u8 = b'/';

/// The letters of `inbox`, oldest first, for a caller that will remove some.
pub(super) fn letters(inbox: Queue) -> Result<Box<dyn Iterator<Item = Result<LetterFile>>>> {
    if let Some((first, saved_names)) = resume(&inbox) {
        let given = HashSet::from([first.clone()]);
        let rest = SavedThenNew { inbox, saved_names, given, new_listing: None };
        return Ok(Box::new(iter::once(Ok(first)).chain(rest)));
    }

    let letters = inbox.letters_to_take()?;
    if letters.len() >= LONG_INBOX {
        let _ = save(&inbox, &letters);
    }
    Ok(Box::new(letters.into_iter().map(Ok)))
}

/// Makes the next reader list all of `inbox`.
pub(super) fn forget(inbox: &Queue) -> Result<()> {
    durable::unlink(&backlog_path(inbox))?;
    Ok(())
}

/// The rest of a saved listing and then, for a reader that gets so far, the letters that it lacks.
struct SavedThenNew {
    inbox: Queue,
    saved_names: BufReader<File>,
    /// The letters that came from the saved listing.
    given: HashSet<LetterFile>,
    /// Made when the saved listing has run out.
    new_listing: Option<vec::IntoIter<LetterFile>>,
}

impl Iterator for SavedThenNew {
    type Item = Result<LetterFile>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.new_listing.is_none() {
            if let Some(letter) = read_name(&mut self.saved_names) {
                self.given.insert(letter.clone());
                return Some(Ok(letter));
            }
            match self.inbox.letters_to_take() {
                Ok(letters) => self.new_listing = Some(letters.into_iter()),
                Err(error) => return Some(Err(error)),
            }
        }
        let letter = self.new_listing.as_mut()?.find(|letter| !self.given.contains(letter))?;
        Some(Ok(letter))
    }
}

struct Header {
    /// The offset of the first name whose letter may still be there.
    start: u64,
    /// By the steady clock.
    expires: Duration,
}

impl Header {
    const LENGTH: usize = header::length(2);

    fn read(file: &File) -> Option<Self> {
        let [start, expires_micros] = header::read(file).ok().flatten()?;
        Some(Self { start, expires: Duration::from_micros(expires_micros) })
    }

    fn write(&self, file: &File) -> io::Result<()> {
        header::write(file, [self.start, self.expires.as_micros() as u64])
    }
}

fn save(inbox: &Queue, letters: &[LetterFile]) -> Result<()> {
    let mut bytes = vec![0; Header::LENGTH];
    for letter in letters {
        bytes.extend(encode_name(letter));
    }

    let life = LIFE_PER_LETTER.mul_f64(letters.len() as f64).max(SHORTEST_LIFE);
    durable::replace_cache(&backlog_path(inbox), &bytes, |file| {
        Header { start: Header::LENGTH as u64, expires: clock::uptime() + life }.write(file)
    })
}

/// The first letter of the saved listing that is still there, and the names after it. A listing
/// that is used up, expired or damaged is removed.
fn resume(inbox: &Queue) -> Option<(LetterFile, BufReader<File>)> {
    let path = backlog_path(inbox);
    let file = durable::without_links().read(true).write(true).open(&path).ok()?;
    // The lock guards only the header. The names never change, so they are read on without it.
    let lock = Lock::wait_for_file(file.try_clone().ok()?, &path).ok()?;
    let mut names = BufReader::new(file);

    match skip_removed_letters(inbox, &mut names) {
        Some(first) => Some((first, names)),
        None => {
            // Emptied too, for the readers that have it open and wait for its lock.
            let _ = lock.file().set_len(0);
            let _ = durable::unlink(&path);
            None
        }
    }
}

/// Reads on to the first letter that is still there, and records its place for the next reader.
fn skip_removed_letters(inbox: &Queue, names: &mut BufReader<File>) -> Option<LetterFile> {
    let mut header = Header::read(names.get_ref())?;
    if clock::uptime() >= header.expires {
        return None;
    }

    names.seek(SeekFrom::Start(header.start)).ok()?;
    loop {
        let letter = read_name(names)?;
        // A letter that cannot be checked is not skipped, so that its reader meets the error.
        let may_exist = inbox.possible_paths(&letter).iter().any(|path| path.try_exists().unwrap_or(true));
        if may_exist {
            header.write(names.get_ref()).ok()?;
            return Some(letter);
        }
        header.start += encode_name(&letter).len() as u64;
    }
}

fn encode_name(letter: &LetterFile) -> Vec<u8> {
    let mut bytes = letter.file_name().into_bytes();
    bytes.push(END_OF_NAME);
    bytes
}

/// `None` at the end of the listing, or where it is damaged.
fn read_name(names: &mut impl BufRead) -> Option<LetterFile> {
    let bytes = names.split(END_OF_NAME).next()?.ok()?;
    let name = String::from_utf8(bytes).ok()?;
    LetterFile::from_file_name(name)
}

fn backlog_path(inbox: &Queue) -> PathBuf {
    inbox.dir().join(".backlog")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;
    use crate::{FileTransport, Letter, Transport};

    /// A long inbox whose listing has been saved and will not expire, less its first letter.
    fn inbox_with_backlog() -> (TempDir, Queue) {
        let dir = tempfile::tempdir().unwrap();
        let files = FileTransport::new(dir.path());
        files.deliver(&vec![Letter::new("ann", "common"); LONG_INBOX]).unwrap();
        let inbox = files.inbox("ann").unwrap();
        fs::remove_file(inbox.path(&all(&inbox)[0])).unwrap();

        let file = durable::without_links().read(true).write(true).open(backlog_path(&inbox)).unwrap();
        let never = Duration::from_micros(u64::MAX);
        Header { expires: never, ..Header::read(&file).unwrap() }.write(&file).unwrap();
        (dir, inbox)
    }

    fn all(inbox: &Queue) -> Vec<LetterFile> {
        letters(inbox.clone()).unwrap().map(Result::unwrap).collect()
    }

    #[test]
    fn a_listing_is_followed_by_what_came_after_it() {
        let (_dir, inbox) = inbox_with_backlog();
        let saved = inbox.letters().unwrap();
        let added = ["msg-0000000000001-a.json", "msg-9999999999999-a.json"].map(|name| {
            fs::write(inbox.dir().join(name), "added").unwrap();
            LetterFile::from_file_name(name.into()).unwrap()
        });

        assert_eq!(resume(&inbox).unwrap().0, saved[0]);
        assert_eq!(all(&inbox), [&saved[..], &added].concat());
    }

    #[test]
    fn a_spoilt_listing_is_ignored() {
        let (_dir, inbox) = inbox_with_backlog();
        let listed = inbox.letters().unwrap();
        let saved = fs::read(backlog_path(&inbox)).unwrap();

        let mut from_another_boot = saved[..Header::LENGTH].to_vec();
        from_another_boot[Header::LENGTH - 2] ^= 1;
        from_another_boot.extend(encode_name(&listed[9]));

        for spoilt in [&from_another_boot[..], &saved[..saved.len() / 2], &[0; 999], &[]] {
            fs::write(backlog_path(&inbox), spoilt).unwrap();
            assert_eq!(all(&inbox), listed);
        }
    }
}
