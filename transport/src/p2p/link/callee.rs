//! The side that runs calls. A call must run at most once, however often it is sent.
//!
//! So each is remembered with its answer, and a repeat is answered from that memory. A restart
//! loses the memory, but also changes our incarnation, after which the caller sends no repeat.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_bytes::ByteBuf;

use super::CALL_LIFETIME;
use crate::p2p::wire::{Call, Frame};

/// How long past a call's expiry its answer is sure to be kept for a caller who asks again.
const ANSWER_MEMORY: Duration = Duration::from_secs(10);

/// Names a call. Each incarnation of the caller counts its ids from the start.
#[derive(Clone, Copy, Debug)]
pub(in crate::p2p) struct CallKey {
    caller_incarnation: u64,
    id: u64,
}

#[derive(Debug)]
pub(in crate::p2p) struct IncomingCall {
    pub key: CallKey,
    pub expires: Duration,
    pub request: Vec<u8>,
}

/// What to do about a call that has arrived.
pub(super) enum Reaction {
    Run(IncomingCall),
    StillRunning,
    AnswerAgain(Frame),
    /// It may have run and been forgotten, so even "too late" could be a lie.
    TooOldToTell,
}

#[derive(Default)]
pub(super) struct Callee {
    caller_incarnation: u64,
    /// By id.
    known: BTreeMap<u64, KnownCall>,
}

struct KnownCall {
    expires: Duration,
    /// `None` while it runs.
    answer: Option<Frame>,
}

impl Callee {
    /// Forgets the calls of any other incarnation, whose ids this one will use again.
    pub fn set_caller(&mut self, incarnation: u64) {
        if self.caller_incarnation != incarnation {
            self.caller_incarnation = incarnation;
            self.known.clear();
        }
    }

    /// Whether some call is running.
    pub fn is_busy(&self) -> bool {
        self.known.values().any(|known| known.answer.is_none())
    }

    pub fn receive(&mut self, call: Call, now: Duration) -> Reaction {
        // The caller will not ask again for those before this.
        self.known = self.known.split_off(&call.oldest_open);

        if let Some(known) = self.known.get(&call.id) {
            return match &known.answer {
                Some(answer) => Reaction::AnswerAgain(answer.clone()),
                None => Reaction::StillRunning,
            };
        }
        if now >= call.expires.saturating_add(ANSWER_MEMORY) {
            return Reaction::TooOldToTell;
        }

        // No caller can have a call kept for longer than calls live.
        let expires = call.expires.min(now + CALL_LIFETIME);
        self.known.insert(call.id, KnownCall { expires, answer: None });
        let key = CallKey { caller_incarnation: self.caller_incarnation, id: call.id };
        Reaction::Run(IncomingCall { key, expires, request: call.request })
    }

    /// Remembers an answer, and gives its frame. `None` if nobody waits for it any more.
    pub fn ran(&mut self, key: CallKey, answer: Option<Vec<u8>>) -> Option<Frame> {
        if key.caller_incarnation != self.caller_incarnation {
            return None;
        }
        let known = self.known.get_mut(&key.id)?;
        let frame = Frame::Answer { id: key.id, body: answer.map(ByteBuf::from) };
        known.answer = Some(frame.clone());
        Some(frame)
    }

    pub fn forget_expired(&mut self, now: Duration) {
        // Kept for twice as long, since a repeat's expiry can differ from the first by the age of a beat.
        self.known.retain(|_, known| known.answer.is_none() || now < known.expires + 2 * ANSWER_MEMORY);
    }
}
