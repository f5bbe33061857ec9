//! Letters that wait for one host, in `outbox/<host id>/`, until it acks them.
//!
//! The folder is the only record of what is left to send. What has been sent but not acked is known
//! only to one session's [`Outbox`], so the next session starts again from the oldest letter.

mod monitor;
mod strays;

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;

pub(super) use monitor::OutboxMonitor;
pub(super) use strays::{return_stray_mail, stray_hosts};

use super::wire::Refusal;
use super::{Delegate, Event, Group, HostId, WireLetter};
use crate::file::{LetterFile, Queue, named_folders};
use crate::{FileTransport, Result, durable};

pub(super) const BATCH_LETTERS: usize = 256;
/// A batch ends with the letter that takes it past this.
const BATCH_BYTES: usize = 512 << 10;

/// Its letters are labelled with their recipients.
pub(super) fn queue(files: &FileTransport, host: HostId) -> Queue {
    Queue::new(outboxes_dir(files).join(host.to_string()))
}

/// The hosts that have an outbox.
pub(super) fn hosts(files: &FileTransport) -> Result<Vec<HostId>> {
    let names = named_folders(&outboxes_dir(files))?;
    Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
}

fn outboxes_dir(files: &FileTransport) -> PathBuf {
    files.dir().join("outbox")
}

/// One session's progress through an outbox.
pub(super) struct Outbox {
    group_name: String,
    files: FileTransport,
    queue: Queue,
    /// The rest of the last listing, so that a long queue is not listed again for every batch.
    listed: VecDeque<LetterFile>,
    /// The batches that have been taken, oldest first.
    unacked: VecDeque<Vec<LetterFile>>,
    /// Removals that a power loss could undo.
    unsynced_removals: usize,
}

/// What [`Outbox::take_batch`] has read.
#[derive(Default)]
pub(super) struct NextBatch {
    pub letters: Vec<WireLetter>,
    pub more_may_follow: bool,
}

/// A letter that the other host will not take.
struct RefusedLetter<'a> {
    file: &'a LetterFile,
    letter: WireLetter,
    reason: &'a str,
}

impl Outbox {
    pub fn new(group: &Group, host: HostId) -> Self {
        let files = FileTransport::new(&group.dir);
        Self {
            group_name: group.name.clone(),
            queue: queue(&files, host),
            files,
            listed: VecDeque::new(),
            unacked: VecDeque::new(),
            // An earlier session may have left any number, so the first ack brings a sync.
            unsynced_removals: BATCH_LETTERS,
        }
    }

    /// The letters after those already taken.
    pub fn take_batch(&mut self) -> Result<NextBatch> {
        let listing_is_old = !self.listed.is_empty();
        if !listing_is_old {
            self.listed = self.list_untaken()?;
        }

        let mut files = Vec::new();
        let mut letters = Vec::new();
        let mut bytes = 0;
        while letters.len() < BATCH_LETTERS && bytes < BATCH_BYTES {
            let Some(file) = self.listed.pop_front() else { break };
            if let Some(letter) = self.read(&file)? {
                bytes += letter.body.len();
                letters.push(letter);
                files.push(file);
            }
        }
        if !files.is_empty() {
            self.unacked.push_back(files);
        }

        // An old listing lacks whatever has been queued since it was made.
        Ok(NextBatch { letters, more_may_follow: listing_is_old || !self.listed.is_empty() })
    }

    fn list_untaken(&self) -> Result<VecDeque<LetterFile>> {
        let taken: HashSet<_> = self.unacked.iter().flatten().collect();
        let mut files = self.queue.letters_to_take()?;
        files.retain(|file| !taken.contains(file));
        Ok(files.into())
    }

    /// Removes the oldest batch taken. Those of its letters that were `refused` go to dead letters.
    pub fn remove_acked(&mut self, refused: &[Refusal], delegate: &dyn Delegate) -> Result<()> {
        let batch = self.unacked.pop_front().unwrap_or_default();
        self.return_to_senders(self.read_refused(&batch, refused)?, delegate)?;

        for file in &batch {
            durable::unlink(&self.queue.path(file))?;
        }

        // Seldom synced: the receiver skips what a power loss brings back, as long as that is no
        // more than its history is sure to remember.
        self.unsynced_removals += batch.len();
        if self.unsynced_removals >= BATCH_LETTERS {
            durable::sync_dir(self.queue.dir())?;
            self.unsynced_removals = 0;
        }
        Ok(())
    }

    /// Leaves out the copies for the history, which nobody is waiting for.
    fn read_refused<'a>(
        &self,
        batch: &'a [LetterFile],
        refused: &'a [Refusal],
    ) -> Result<Vec<RefusedLetter<'a>>> {
        let mut letters = Vec::new();
        for (index, file) in batch.iter().enumerate() {
            if let Some(refusal) = refused.iter().find(|refusal| refusal.index == index)
                && let Some(letter) = self.read(file)?
                && !letter.is_only_for_history()
            {
                letters.push(RefusedLetter { file, letter, reason: &refusal.reason });
            }
        }
        Ok(letters)
    }

    fn return_to_senders(&self, letters: Vec<RefusedLetter>, delegate: &dyn Delegate) -> Result<()> {
        if letters.is_empty() {
            return Ok(());
        }

        // The senders are told first: after a crash, twice is better than never.
        let returned = letters.iter().map(|refused| (refused.letter.clone(), refused.reason.to_owned()));
        delegate.observe(&self.group_name, Event::Returned(returned.collect()));

        for RefusedLetter { file, letter, reason } in letters {
            self.files.dead_letters().take_from(&self.queue, file, &letter.recipient, reason)?;
        }
        Ok(())
    }

    /// `None` if the file has gone, or is not named as an outbox's letters are.
    fn read(&self, file: &LetterFile) -> Result<Option<WireLetter>> {
        let Some((tag, recipient)) = file.tag_and_label() else { return Ok(None) };
        let Some(opened) = self.queue.open(file)? else { return Ok(None) };
        Ok(Some(WireLetter { tag: tag.to_string(), recipient: recipient.to_owned(), body: opened.body }))
    }
}
