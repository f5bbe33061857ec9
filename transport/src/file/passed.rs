//! The letters of a long inbox that a search has already read, and passed over.
//!
//! A reader that looks for one kind of letter before each small claim would otherwise read the whole inbox
//! each time. A letter never changes and its name is never used again, so a list of names cannot go stale:
//! every other letter, whoever wrote it, is read.
//!
//! The file only saves work: one that cannot be read or written is as good as none.

use std::collections::HashSet;

use super::backlog::LONG_INBOX;
use super::{LetterFile, Queue, checked_name};
use crate::{Result, durable};

/// Reading fewer letters than this again is about as quick as saving the list.
const WORTH_SAVING: usize = 32;
/// The one character that no file's name contains.
const BETWEEN_NAMES: &str = "/";

/// False only if `inbox` is long, and none of its letters is `wanted`.
pub(super) fn is_worth_searching(
    inbox: &Queue,
    search: &str,
    wanted: &dyn Fn(&[u8]) -> bool,
) -> Result<bool> {
    let mut names = durable::list(inbox.dir())?;
    if names.len() < LONG_INBOX {
        return Ok(true);
    }

    let path = inbox.dir().join(format!(".passed-{}", checked_name(search)?));
    let saved = std::fs::read_to_string(&path).unwrap_or_default();
    let passed: HashSet<&str> = saved.split(BETWEEN_NAMES).collect();

    let mut newly_passed = 0;
    for name in names.iter().filter(|name| !passed.contains(name.as_str())) {
        let Some(letter) = LetterFile::from_file_name(name.clone()) else { continue };
        if inbox.open(&letter)?.is_some_and(|opened| wanted(&opened.body)) {
            return Ok(true);
        }
        newly_passed += 1;
    }

    if newly_passed >= WORTH_SAVING {
        names.retain(|name| !name.starts_with('.'));
        let _ = durable::replace_cache(&path, names.join(BETWEEN_NAMES).as_bytes(), |_| Ok(()));
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn each_letter_is_read_once_and_a_new_one_is_found_wherever_it_sorts() {
        let root = tempfile::tempdir().unwrap();
        let inbox = Queue::new(root.path().to_owned());
        let put = |name: &str, body: &str| std::fs::write(inbox.dir().join(name), body).unwrap();
        for number in 0..LONG_INBOX {
            put(&format!("msg-2{number:012}-a.json"), "plain");
        }
        let reads = Cell::new(0);
        let is_urgent = |body: &[u8]| {
            reads.set(reads.get() + 1);
            body == b"urgent"
        };

        assert!(!is_worth_searching(&inbox, "urgent", &is_urgent).unwrap());
        assert!(!is_worth_searching(&inbox, "urgent", &is_urgent).unwrap());
        assert_eq!(reads.get(), LONG_INBOX);

        put("msg-1000000000000-a.json", "urgent");
        assert!(is_worth_searching(&inbox, "urgent", &is_urgent).unwrap());
        assert!(is_worth_searching(&inbox, "urgent", &is_urgent).unwrap());
    }
}
