//! The side that makes calls. A call must never start after its caller has been told that it failed.
//!
//! So each carries its expiry, by the callee's clock, and a call that was sent is not failed until
//! that has passed. Until then it is sent again in each new session.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_bytes::ByteBuf;

use super::{CALL_LIFETIME, HeardBeat};
use crate::p2p::CallError;
use crate::p2p::wire::Call;

/// Time for a call that started at the last moment to finish.
const GRACE: Duration = Duration::from_millis(500);

pub(in crate::p2p) type CallOutcome = Result<Vec<u8>, CallError>;

#[derive(Debug)]
pub(in crate::p2p) struct EndedCall {
    pub id: u64,
    pub outcome: CallOutcome,
}

#[derive(Default)]
pub(super) struct Caller {
    last_id: u64,
    open: BTreeMap<u64, OpenCall>,
}

struct OpenCall {
    request: Vec<u8>,
    connect_by: Duration,
    expires: Duration,
    progress: Progress,
}

/// Where a call has been sent, with the incarnation of the callee that it went to.
#[derive(Clone, Copy)]
enum Progress {
    Unsent,
    SentInThisSession(u64),
    SentInEarlierSession(u64),
}

impl OpenCall {
    fn should_be_sent_to(&self, incarnation: u64, now: Duration) -> bool {
        let may_be_sent = match self.progress {
            Progress::Unsent => true,
            Progress::SentInThisSession(_) => false,
            // No other incarnation may get it, since that could not know whether it has run.
            Progress::SentInEarlierSession(sent_to) => sent_to == incarnation,
        };
        may_be_sent && now < self.expires
    }

    /// When it fails unless something changes, and how.
    fn failure(&self) -> Option<(Duration, CallError)> {
        match self.progress {
            Progress::Unsent => Some((self.connect_by.min(self.expires), CallError::Unreachable)),
            // While its session lives, a call is waited for: the callee always answers.
            Progress::SentInThisSession(_) => None,
            Progress::SentInEarlierSession(_) => Some((self.expires + GRACE, CallError::Unconfirmed)),
        }
    }
}

impl Caller {
    pub fn add(&mut self, request: Vec<u8>, asked: Duration, connect_by: Duration) -> u64 {
        self.last_id += 1;
        let call =
            OpenCall { request, connect_by, expires: asked + CALL_LIFETIME, progress: Progress::Unsent };
        self.open.insert(self.last_id, call);
        self.last_id
    }

    /// Whether an answer is due in this session.
    pub fn is_expecting(&self) -> bool {
        self.open.values().any(|call| matches!(call.progress, Progress::SentInThisSession(_)))
    }

    pub fn disconnected(&mut self) {
        for call in self.open.values_mut() {
            if let Progress::SentInThisSession(incarnation) = call.progress {
                call.progress = Progress::SentInEarlierSession(incarnation);
            }
        }
    }

    /// The calls to send to the host whose last beat this is. They count as sent from here on.
    pub fn take_calls_to_send(&mut self, last_beat: HeardBeat, now: Duration) -> Vec<Call> {
        let incarnation = last_beat.beat.incarnation;
        let oldest_open = self.open.keys().next().copied().unwrap_or_default();

        let mut calls = Vec::new();
        for (&id, call) in &mut self.open {
            if call.should_be_sent_to(incarnation, now) {
                call.progress = Progress::SentInThisSession(incarnation);
                // This errs on the early side, so the callee gives up no later than we do.
                let expires = last_beat.their_clock_at(call.expires);
                calls.push(Call { id, oldest_open, expires, request: call.request.clone() });
            }
        }
        calls
    }

    /// `None` if the call has already ended.
    pub fn answered(&mut self, id: u64, body: Option<ByteBuf>) -> Option<EndedCall> {
        self.open.remove(&id)?;
        let outcome = match body {
            Some(body) => Ok(body.into_vec()),
            None => Err(CallError::Unreachable),
        };
        Some(EndedCall { id, outcome })
    }

    pub fn take_overdue(&mut self, now: Duration) -> Vec<EndedCall> {
        let mut failed = Vec::new();
        self.open.retain(|&id, call| match call.failure() {
            Some((at, error)) if now >= at => {
                failed.push(EndedCall { id, outcome: Err(error) });
                false
            }
            _ => true,
        });
        failed
    }

    pub fn wakes_at(&self) -> Option<Duration> {
        self.open.values().filter_map(OpenCall::failure).map(|(at, _)| at).min()
    }
}
