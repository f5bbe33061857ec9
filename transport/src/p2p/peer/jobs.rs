//! A peer task's work on disk and in the delegate. It may block, so it runs off the event loop, and
//! the task goes on sending beats meanwhile.
//!
//! Dropping [`Jobs`] cancels those that have not begun. One that has is waited for at the node's end.

use std::sync::Arc;

use tokio::task::{JoinError, JoinSet, spawn_blocking};

use crate::p2p::link::{CallKey, IncomingCall, StoreOutcome};
use crate::p2p::node::{LoadedGroup, Shared};
use crate::p2p::outbox::{NextBatch, Outbox};
use crate::p2p::wire::{Batch, Refusal};
use crate::p2p::{Event, Group, HostKey, WireLetter, intake};
use crate::{Deadline, FileTransport, Result};

pub(super) enum Finished {
    Store(Result<StoreOutcome>),
    Call {
        key: CallKey,
        /// `None` if it was too late to start.
        answer: Option<Vec<u8>>,
        /// As the call has left it.
        group: Option<LoadedGroup>,
    },
    Outbox {
        connection_number: u64,
        outcome: Result<OutboxProgress>,
    },
}

/// Removes the batches that `acks` answer and, if `reads_batch`, takes the next.
pub(super) struct OutboxJob {
    pub connection_number: u64,
    pub outbox: Outbox,
    pub acks: Vec<Vec<Refusal>>,
    pub reads_batch: bool,
}

/// What an [`OutboxJob`] gives back.
pub(super) struct OutboxProgress {
    pub outbox: Outbox,
    pub batch: NextBatch,
    pub group: Option<LoadedGroup>,
}

pub(super) struct Jobs {
    context: Arc<Context>,
    running: JoinSet<Finished>,
}

/// What every job uses.
struct Context {
    shared: Arc<Shared>,
    /// Only its name and its folder are used, and those never change.
    group: Arc<Group>,
    host: HostKey,
}

impl Jobs {
    pub fn new(shared: Arc<Shared>, group: Arc<Group>, host: HostKey) -> Self {
        Self { context: Arc::new(Context { shared, group, host }), running: JoinSet::new() }
    }

    /// `None` if no job is running. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<Finished, JoinError>> {
        self.running.join_next().await
    }

    pub fn store(&mut self, batch: Arc<Batch>) {
        let context = self.context.clone();
        self.running.spawn_blocking(move || Finished::Store(context.store(&batch)));
    }

    pub fn run_call(&mut self, call: IncomingCall) {
        let context = self.context.clone();
        let shared = context.shared.clone();
        self.running.spawn(async move {
            let _slot = shared.call_slots.acquire().await;
            spawn_blocking(move || context.run_call(call)).await.expect("the delegate does not panic")
        });
    }

    pub fn advance_outbox(&mut self, job: OutboxJob) {
        let context = self.context.clone();
        self.running.spawn_blocking(move || Finished::Outbox {
            connection_number: job.connection_number,
            outcome: context.advance_outbox(job),
        });
    }
}

impl Context {
    fn store(&self, batch: &Batch) -> Result<StoreOutcome> {
        let files = FileTransport::new(&self.group.dir);
        let judge = |new: &[&WireLetter]| {
            self.shared.delegate.judge(&self.group.name, self.host, batch.roster_version, new)
        };
        let outcome = intake::store(&files, self.host.id(), &batch.letters, judge)?;

        let inboxes = batch.letters.iter().map(|letter| letter.recipient.clone()).collect();
        self.shared.delegate.observe(&self.group.name, Event::Stored(inboxes));
        Ok(outcome)
    }

    fn run_call(&self, call: IncomingCall) -> Finished {
        // Checked only now, since the call may have waited for a slot.
        let deadline = Deadline(call.expires);
        let answer = if deadline.has_passed() {
            None
        } else {
            Some(self.shared.delegate.answer(&self.group.name, self.host, &call.request, deadline))
        };

        // The call may have changed the roster, which must then go out ahead of the answer.
        Finished::Call { key: call.key, answer, group: self.shared.load_group(&self.group.name) }
    }

    fn advance_outbox(&self, job: OutboxJob) -> Result<OutboxProgress> {
        let mut outbox = job.outbox;
        for refused in &job.acks {
            outbox.remove_acked(refused, &*self.shared.delegate)?;
        }
        let batch = if job.reads_batch { outbox.take_batch()? } else { NextBatch::default() };

        // Read after the letters, so that its version covers whoever wrote them.
        let group = if batch.letters.is_empty() { None } else { self.shared.load_group(&self.group.name) };
        Ok(OutboxProgress { outbox, batch, group })
    }
}
