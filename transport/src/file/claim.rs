//! To claim a letter is to `flock` its file, so a reader that dies lets go by itself.

use super::{FileTransport, LetterFile, Queue};
use crate::durable::{self, Lock};
use crate::{Claim, ClaimGuard, Result};

struct LockedLetter {
    files: FileTransport,
    recipient: String,
    inbox: Queue,
    letter: LetterFile,
    _lock: Lock,
}

/// `None` if the letter has gone, is not `wanted`, or is claimed by another reader.
pub(super) fn try_claim(
    files: &FileTransport,
    recipient: &str,
    letter: LetterFile,
    wanted: &dyn Fn(&[u8]) -> bool,
) -> Result<Option<Claim>> {
    let inbox = files.inbox(recipient)?;
    let Some(opened) = inbox.open(&letter)? else { return Ok(None) };

    // Judged before locking: a passing lock would make another reader skip it, out of order.
    if !wanted(&opened.body) {
        return Ok(None);
    }
    let Some(lock) = Lock::try_file(opened.file, &inbox.path(&letter))? else { return Ok(None) };

    // Another reader may have acked it between our opening and locking it.
    if inbox.locate(&letter).is_none() {
        return Ok(None);
    }

    let guard =
        LockedLetter { files: files.clone(), recipient: recipient.to_owned(), inbox, letter, _lock: lock };
    Ok(Some(Claim::new(opened.body, guard)))
}

impl ClaimGuard for LockedLetter {
    fn remove(&mut self) -> Result<()> {
        for path in self.inbox.possible_paths(&self.letter) {
            if durable::unlink(&path)? {
                break;
            }
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        durable::sync_dir(self.inbox.dir())
    }

    fn quarantine(&mut self, reason: &str) -> Result<()> {
        self.files.dead_letters().take_from(&self.inbox, &self.letter, &self.recipient, reason)
    }
}
