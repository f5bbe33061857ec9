//! Letters that wait for one host, in `outbox/<host id>/`, until it acks them.

use std::collections::{HashSet, VecDeque};

use super::wire::Refusal;
use super::{Delegate, Event, Group, HostId, Parcel};
use crate::file::{Entry, Queue, named_folders};
use crate::{FileTransport, Result, durable};

pub(super) const BATCH_LETTERS: usize = 256;
/// A batch ends with the letter that takes it past this.
const BATCH_BYTES: usize = 512 << 10;

pub(super) fn queue(files: &FileTransport, host: HostId) -> Queue {
    Queue::new(files.dir().join("outbox").join(host.to_string()))
}

/// The hosts that have an outbox.
pub(super) fn hosts(files: &FileTransport) -> Result<Vec<HostId>> {
    Ok(named_folders(&files.dir().join("outbox"))?.into_iter().filter_map(|name| name.parse().ok()).collect())
}

/// Notices, for the cost of a `stat`, letters whose sender was killed before it rang the bell.
pub(super) struct Lookout {
    queue: Queue,
    /// The folder's time at the last two looks. One is not enough, since that clock is coarse.
    changed_at: [Option<[i64; 4]>; 2],
}

impl Lookout {
    pub fn new(group: &Group, host: HostId) -> Self {
        Self { queue: queue(&FileTransport::new(&group.dir), host), changed_at: [None; 2] }
    }

    pub fn sees_mail(&self) -> bool {
        !self.queue.is_empty().unwrap_or(false)
    }

    pub fn sees_new_mail(&mut self) -> bool {
        let now = durable::version(self.queue.dir());
        let [older, old] = self.changed_at;
        self.changed_at = [old, now];
        older != now && self.sees_mail()
    }
}

/// One session's progress through an outbox.
pub(super) struct Outbox {
    group: String,
    files: FileTransport,
    queue: Queue,
    /// The rest of the last listing, so that a long queue is not listed again for every batch.
    backlog: VecDeque<Entry>,
    unacked: VecDeque<Vec<Entry>>,
    /// Removals that a power loss could undo; unknown, and so taken to be many, at first.
    unsynced: usize,
}

impl Outbox {
    pub fn new(group: &Group, host: HostId) -> Self {
        let files = FileTransport::new(&group.dir);
        let (queue, group) = (queue(&files, host), group.name.clone());
        Self {
            group,
            files,
            queue,
            backlog: VecDeque::new(),
            unacked: VecDeque::new(),
            unsynced: BATCH_LETTERS,
        }
    }

    /// The letters after those already taken, and whether more may follow.
    pub fn take_batch(&mut self) -> Result<(Vec<Parcel>, bool)> {
        let listing_is_old = !self.backlog.is_empty();
        if !listing_is_old {
            let sent: HashSet<_> = self.unacked.iter().flatten().collect();
            self.backlog =
                self.queue.entries_to_take()?.into_iter().filter(|entry| !sent.contains(entry)).collect();
        }
        let (mut entries, mut parcels, mut bytes) = (Vec::new(), Vec::new(), 0);
        while parcels.len() < BATCH_LETTERS && bytes < BATCH_BYTES {
            let Some(entry) = self.backlog.pop_front() else { break };
            if let Some(parcel) = self.read(&entry)? {
                bytes += parcel.body.len();
                parcels.push(parcel);
                entries.push(entry);
            }
        }
        if !entries.is_empty() {
            self.unacked.push_back(entries);
        }
        Ok((parcels, listing_is_old || !self.backlog.is_empty()))
    }

    /// Removes the oldest batch taken. Seldom synced: the receiver skips what a crash brings back,
    /// as long as that is no more than its history is sure to remember.
    pub fn settle(&mut self, refused: &[Refusal], delegate: &dyn Delegate) -> Result<()> {
        let entries = self.unacked.pop_front().unwrap_or_default();
        let mut returned = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            if let Some(refusal) = refused.iter().find(|refusal| refusal.index == index)
                && let Some(parcel) = self.read(entry)?.filter(|parcel| !parcel.recipient.is_empty())
            {
                returned.push((entry, parcel, &refusal.reason));
            }
        }
        if !returned.is_empty() {
            // The sender is told first: after a crash, twice is better than never.
            let letters = returned.iter().map(|(_, parcel, reason)| (parcel.clone(), (*reason).clone()));
            delegate.observe(&self.group, Event::Returned(letters.collect()));
        }
        for (entry, parcel, reason) in returned {
            self.files.dead_letters().bury(&self.queue, entry, &parcel.recipient, reason)?;
        }
        entries.iter().try_for_each(|entry| durable::unlink(&self.queue.paths(entry)[0]).map(drop))?;
        self.unsynced += entries.len();
        if self.unsynced >= BATCH_LETTERS {
            durable::sync_dir(self.queue.dir())?;
            self.unsynced = 0;
        }
        Ok(())
    }

    fn read(&self, entry: &Entry) -> Result<Option<Parcel>> {
        let Some((tag, recipient)) = entry.tag_and_label() else { return Ok(None) };
        let body = self.queue.open(entry)?.map(|(_, body)| body);
        Ok(body.map(|body| Parcel { tag: tag.to_string(), recipient: recipient.to_owned(), body }))
    }
}

/// The hosts that have letters waiting for them though they are not in `group`.
pub(super) fn strays(group: &Group) -> Result<Vec<HostId>> {
    let hosts = hosts(&FileTransport::new(&group.dir))?.into_iter();
    Ok(hosts.filter(|host| !group.has(*host) && Lookout::new(group, *host).sees_mail()).collect())
}

/// Moves all that waits for a host that has left to dead letters.
pub(super) fn return_all(group: &Group, host: HostId, delegate: &dyn Delegate) -> Result<()> {
    let mut outbox = Outbox::new(group, host);
    loop {
        let (parcels, _) = outbox.take_batch()?;
        // Read after the letters, which a command may have queued on a newer roster than `group`.
        if parcels.is_empty() || delegate.group(&group.name).is_none_or(|now| now.has(host)) {
            return Ok(());
        }
        let reason = format!("this host and host {host} are no longer in the team together");
        let refused: Vec<_> =
            (0..parcels.len()).map(|index| Refusal { index, reason: reason.clone() }).collect();
        outbox.settle(&refused, delegate)?;
    }
}
