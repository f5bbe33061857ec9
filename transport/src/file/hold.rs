//! To claim a file is to `flock` it, so a reader that dies lets go by itself.

use super::{Entry, FileTransport, Queue};
use crate::durable::{self, Lock};
use crate::{Claim, Hold, Result};

struct FileHold {
    files: FileTransport,
    recipient: String,
    inbox: Queue,
    entry: Entry,
    _lock: Lock,
}

pub(super) fn claim(
    files: &FileTransport,
    recipient: &str,
    entry: Entry,
    wanted: &dyn Fn(&[u8]) -> bool,
) -> Result<Option<Claim>> {
    let inbox = files.inbox(recipient)?;
    // Judged before locking: a passing lock would make another reader skip it, out of order.
    let Some((file, body)) = inbox.open(&entry)?.filter(|(_, body)| wanted(body)) else { return Ok(None) };
    let paths = inbox.paths(&entry);
    let Some(_lock) = Lock::try_file(file, &paths[0])? else { return Ok(None) };
    // Its last holder may have acked it between our opening and locking it.
    if !paths.iter().any(|path| path.exists()) {
        return Ok(None);
    }
    let hold = FileHold { files: files.clone(), recipient: recipient.to_owned(), inbox, entry, _lock };
    Ok(Some(Claim::new(body, hold)))
}

impl Hold for FileHold {
    fn remove(&mut self) -> Result<()> {
        let [unread, consumed] = self.inbox.paths(&self.entry);
        if !durable::unlink(&unread)? {
            durable::unlink(&consumed)?;
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        durable::sync_dir(self.inbox.dir())
    }

    fn quarantine(&mut self, reason: &str) -> Result<()> {
        self.files.dead_letters().bury(&self.inbox, &self.entry, &self.recipient, reason)
    }
}
