//! A peer task's work on disk, which runs off the event loop.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinError, JoinSet, spawn_blocking};

use crate::p2p::node::{Reading, Shared};
use crate::p2p::outbox::Outbox;
use crate::p2p::wire::Refusal;
use crate::p2p::{Group, HostKey, Parcel, intake};
use crate::{Deadline, FileTransport, Result};

pub(super) enum Done {
    Stored(Result<Option<Vec<Refusal>>>),
    Ran { run: u64, id: u64, answer: Option<Vec<u8>>, reading: Option<Reading> },
    Sorted { session: u64, outcome: Result<Sorted> },
}

/// An outbox after acked letters were removed from it and the next batch was read.
pub(super) struct Sorted {
    pub outbox: Outbox,
    pub parcels: Vec<Parcel>,
    pub more: bool,
    pub reading: Option<Reading>,
}

pub(super) struct Jobs {
    shared: Arc<Shared>,
    group: Arc<Group>,
    host: HostKey,
    running: JoinSet<Done>,
}

impl Jobs {
    /// Only the name and the folder of `group` are used, and those never change.
    pub fn new(shared: Arc<Shared>, group: Arc<Group>, host: HostKey) -> Self {
        Self { shared, group, host, running: JoinSet::new() }
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<Done, JoinError>> {
        self.running.join_next().await
    }

    pub fn store(&mut self, version: u64, parcels: Arc<Vec<Parcel>>) {
        let (shared, group, host) = (self.shared.clone(), self.group.clone(), self.host);
        self.running.spawn_blocking(move || {
            let judge = |new: &[&Parcel]| shared.delegate.judge(&group.name, host, version, new);
            Done::Stored(intake::store(&FileTransport::new(&group.dir), host.id(), &parcels, judge))
        });
    }

    pub fn run(&mut self, run: u64, id: u64, expires: Duration, request: Vec<u8>) {
        let (shared, group, host) = (self.shared.clone(), self.group.clone(), self.host);
        self.running.spawn(async move {
            let turns = shared.clone();
            let _turn = turns.callers.acquire().await;
            let job = spawn_blocking(move || {
                let deadline = Deadline(expires);
                let answer = (!deadline.has_passed())
                    .then(|| shared.delegate.answer(&group.name, host, &request, deadline));
                Done::Ran { run, id, answer, reading: shared.read_group(&group.name) }
            });
            job.await.expect("the delegate does not panic")
        });
    }

    /// Removes the batches that `acks` answer and, if `read`, takes the next.
    pub fn sort(&mut self, session: u64, mut outbox: Outbox, acks: Vec<Vec<Refusal>>, read: bool) {
        let (shared, group) = (self.shared.clone(), self.group.clone());
        let sort = move || {
            acks.iter().try_for_each(|refused| outbox.settle(refused, &*shared.delegate))?;
            let (parcels, more) = if read { outbox.take_batch()? } else { Default::default() };
            // Read after the letters, so that its version covers whoever wrote them.
            let reading = if parcels.is_empty() { None } else { shared.read_group(&group.name) };
            Ok(Sorted { outbox, parcels, more, reading })
        };
        self.running.spawn_blocking(move || Done::Sorted { session, outcome: sort() });
    }
}
