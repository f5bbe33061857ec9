//! Mail as files: `inboxes/<name>/` for what is unread, `events/` for all that was ever sent,
//! and `dead_letters/<name>/` for what could not be read or delivered.

mod backlog;
mod dead_letters;
mod history;
mod hold;
mod note;
mod queue;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use dead_letters::{DeadLetter, DeadLetters};
pub use history::History;
pub(crate) use queue::{Entry, Queue, Tag};

use crate::{Claims, Error, Letter, MAX_LETTER_BYTES, Result, Transport, Watch, durable};

/// The default transport: one synced file a message, in a folder that all agents can reach.
#[derive(Clone, Debug)]
pub struct FileTransport {
    dir: PathBuf,
}

/// A body bound for one queue.
pub(crate) struct Posting<'a> {
    pub queue: Queue,
    /// Kept in the file's name, for a queue that serves many recipients.
    pub label: Option<&'a str>,
    pub body: &'a [u8],
    pub in_history: bool,
}

impl FileTransport {
    /// Mail kept under `dir`. Nothing is created until something is written.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// Makes an empty inbox, so that [`Transport::recipients`] lists it.
    pub fn create_inbox(&self, recipient: &str) -> Result<()> {
        durable::create_dir(self.inbox(recipient)?.dir())
    }

    /// Tells an inbox's readers of files that were put there by other means than a delivery.
    pub fn rescan(&self, recipient: &str) -> Result<()> {
        let inbox = self.inbox(recipient)?;
        backlog::forget(&inbox).inspect(|()| crate::ring(inbox.dir()))
    }

    /// Every letter that was sent or received here.
    pub fn history(&self) -> History {
        History::new(self.dir.join("events"))
    }

    /// The letters that were set aside.
    pub fn dead_letters(&self) -> DeadLetters {
        DeadLetters::new(self.clone())
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn inbox(&self, recipient: &str) -> Result<Queue> {
        Ok(Queue::new(self.dir.join("inboxes").join(checked_name(recipient)?)))
    }

    pub(crate) fn posting<'a>(&self, letter: &'a Letter) -> Result<Posting<'a>> {
        Ok(Posting {
            queue: self.inbox(&letter.recipient)?,
            label: None,
            body: &letter.body,
            in_history: true,
        })
    }

    /// Writes every body before it publishes any, so that a full disk changes nothing. `on_view`
    /// runs once they can be read, which is before their names are synced.
    pub(crate) fn post(&self, postings: &[Posting], on_view: impl FnOnce()) -> Result<()> {
        if let Some(large) = postings.iter().find(|posting| posting.body.len() > MAX_LETTER_BYTES) {
            return Err(Error::TooLarge(large.body.len()));
        }
        let staged = durable::stage(postings.iter().map(|posting| (posting.queue.dir(), posting.body)))?;
        let mut by_queue = BTreeMap::<_, Vec<_>>::new();
        for (posting, file) in postings.iter().zip(staged) {
            by_queue.entry(&posting.queue).or_default().push((posting, file));
        }
        let history = self.history();
        let mut changed: Vec<_> = by_queue.keys().map(|queue| queue.dir()).collect();
        for (queue, files) in by_queue {
            let mut tail = queue.lock_tail(files.len())?;
            for (posting, file) in files {
                let tag = tail.next_tag();
                // Linked first: once published, the file may be read and removed at any moment.
                let event = posting.in_history.then(|| history.path(&tag, None));
                event.iter().try_for_each(|event| durable::link(&file, event, posting.body))?;
                if let Err(error) = tail.publish(&file, &tag, posting.label) {
                    event.iter().try_for_each(|event| durable::unlink(event).map(drop))?;
                    return Err(error);
                }
                drop(file.keep());
            }
        }
        on_view();
        changed.extend(postings.iter().any(|posting| posting.in_history).then(|| history.dir()));
        durable::sync_dirs(&changed)
    }
}

impl Transport for FileTransport {
    fn deliver(&self, letters: &[Letter]) -> Result<()> {
        self.post(&letters.iter().map(|letter| self.posting(letter)).collect::<Result<Vec<_>>>()?, || ())
    }

    fn claim<'a>(&'a self, recipient: &str, wanted: &'a dyn Fn(&[u8]) -> bool) -> Result<Claims<'a>> {
        let (inbox, recipient) = (self.inbox(recipient)?, recipient.to_owned());
        let claim = move |entry| hold::claim(self, &recipient, entry, wanted);
        Ok(Box::new(backlog::entries(inbox)?.filter_map(move |entry| entry.and_then(&claim).transpose())))
    }

    fn peek(&self, recipient: &str, limit: usize) -> Result<Vec<Vec<u8>>> {
        let inbox = self.inbox(recipient)?;
        let opened = inbox.entries()?.into_iter().filter_map(|entry| inbox.open(&entry).transpose());
        opened.take(limit).map(|opened| Ok(opened?.1)).collect()
    }

    fn count(&self, recipient: &str) -> Result<usize> {
        self.inbox(recipient)?.len()
    }

    fn count_up_to(&self, recipient: &str, most: usize) -> Result<usize> {
        self.inbox(recipient)?.len_up_to(most)
    }

    fn recipients(&self) -> Result<Vec<String>> {
        named_folders(&self.dir.join("inboxes"))
    }

    fn watch(&self, recipient: &str, watch: &mut Watch) -> Result<()> {
        self.create_inbox(recipient)?;
        watch.rung_folder(self.inbox(recipient)?.dir());
        Ok(())
    }
}

pub(crate) fn named_folders(dir: &Path) -> Result<Vec<String>> {
    let mut names = durable::list(dir)?;
    names.retain(|name| checked_name(name).is_ok() && dir.join(name).is_dir());
    names.sort_unstable();
    Ok(names)
}

/// Admits only what is one plain path component on every system.
pub(crate) fn checked_name(name: &str) -> Result<&str> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if plain && (1..=160).contains(&name.len()) && !name.starts_with('.') {
        return Ok(name);
    }
    Err(Error::BadName(name.to_owned()))
}
