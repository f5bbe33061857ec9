//! Requests that run at most once, and never after their caller has been told that they failed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Effect;
use crate::p2p::wire::{Beat, Frame};

/// How long after it is asked for a call may still start.
pub(in crate::p2p) const CALL_LIFETIME: Duration = Duration::from_millis(3500);
/// Time for a call that started at the last moment to finish.
const GRACE: Duration = Duration::from_millis(500);
/// How long past a call's expiry its answer is kept for a caller who asks again.
const ANSWER_MEMORY: Duration = Duration::from_secs(10);

/// Why a call to another host gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum CallError {
    /// The call was not run, and will not be.
    #[error("the host cannot be reached")]
    Unreachable,
    /// The call may have run. It will not start from now on.
    #[error("the host stopped answering")]
    Unconfirmed,
}

pub(in crate::p2p) type Outcome = Result<Vec<u8>, CallError>;

#[derive(Default)]
pub(super) struct Caller {
    next_id: u64,
    open: BTreeMap<u64, Call>,
}

struct Call {
    request: Vec<u8>,
    connect_by: Duration,
    expires: Duration,
    /// The run that was sent this call. No other may get it, since it could not know if it ran.
    sent_to: Option<u64>,
    sent_in_this_session: bool,
}

impl Call {
    /// While its session lives, a call is waited for: the callee always answers.
    fn fails_at(&self) -> Option<(Duration, CallError)> {
        match self.sent_to {
            _ if self.sent_in_this_session => None,
            None => Some((self.connect_by.min(self.expires), CallError::Unreachable)),
            Some(_) => Some((self.expires + GRACE, CallError::Unconfirmed)),
        }
    }
}

impl Caller {
    pub fn add(&mut self, request: Vec<u8>, asked: Duration, connect_by: Duration) -> u64 {
        self.next_id += 1;
        let expires = asked + CALL_LIFETIME;
        self.open.insert(
            self.next_id,
            Call { request, connect_by, expires, sent_to: None, sent_in_this_session: false },
        );
        self.next_id
    }

    pub fn is_expecting(&self) -> bool {
        self.open.values().any(|call| call.sent_in_this_session)
    }

    pub fn disconnected(&mut self) {
        self.open.values_mut().for_each(|call| call.sent_in_this_session = false);
    }

    /// The calls to send to a host whose `beat` came at `heard`.
    pub fn due(&mut self, beat: Beat, heard: Duration, now: Duration) -> Vec<Frame> {
        let oldest_open = self.open.keys().next().copied().unwrap_or_default();
        let mut frames = Vec::new();
        for (&id, call) in &mut self.open {
            if !call.sent_in_this_session
                && now < call.expires
                && call.sent_to.is_none_or(|run| run == beat.run)
            {
                (call.sent_to, call.sent_in_this_session) = (Some(beat.run), true);
                // The beat was old when it came, so this is never later than our own deadline.
                let expires = beat.clock.saturating_add(call.expires - heard);
                frames.push(Frame::Call { id, oldest_open, expires, request: call.request.clone().into() });
            }
        }
        frames
    }

    pub fn answered(&mut self, id: u64, body: Option<ByteBuf>) -> Option<Effect> {
        self.open.remove(&id)?;
        Some(Effect::Ended { id, outcome: body.map(ByteBuf::into_vec).ok_or(CallError::Unreachable) })
    }

    pub fn overdue(&mut self, now: Duration) -> Vec<Effect> {
        let mut ended = Vec::new();
        self.open.retain(|&id, call| {
            let failure = call.fails_at().filter(|(at, _)| now >= *at);
            ended.extend(failure.map(|(_, error)| Effect::Ended { id, outcome: Err(error) }));
            failure.is_none()
        });
        ended
    }

    pub fn wakes_at(&self) -> Option<Duration> {
        self.open.values().filter_map(|call| Some(call.fails_at()?.0)).min()
    }
}

#[derive(Default)]
pub(super) struct Callee {
    caller_run: u64,
    known: BTreeMap<u64, Known>,
}

struct Known {
    expires: Duration,
    /// `None` while it runs.
    answer: Option<Frame>,
}

impl Callee {
    pub fn meet(&mut self, caller_run: u64) {
        if self.caller_run != caller_run {
            *self = Self { caller_run, ..Self::default() };
        }
    }

    pub fn is_busy(&self) -> bool {
        self.known.values().any(|known| known.answer.is_none())
    }

    pub fn receive(
        &mut self,
        id: u64,
        oldest_open: u64,
        expires: Duration,
        request: Vec<u8>,
        now: Duration,
    ) -> Option<Effect> {
        self.known = self.known.split_off(&oldest_open);
        if let Some(known) = self.known.get(&id) {
            return known.answer.clone().map(Effect::Send);
        }
        if now >= expires.saturating_add(ANSWER_MEMORY) {
            // It may have run and been forgotten, so "too late" could be a lie.
            return Some(Effect::Close("a call from long ago"));
        }
        let expires = expires.min(now + CALL_LIFETIME);
        self.known.insert(id, Known { expires, answer: None });
        Some(Effect::Run { run: self.caller_run, id, expires, request })
    }

    pub fn ran(&mut self, run: u64, id: u64, answer: Option<Vec<u8>>) -> Option<Frame> {
        let known = self.known.get_mut(&id).filter(|_| run == self.caller_run)?;
        Some(known.answer.insert(Frame::Answer { id, body: answer.map(ByteBuf::from) }).clone())
    }

    pub fn forget_expired(&mut self, now: Duration) {
        // A retry's expiry can differ from the first try's by the age of a beat.
        self.known.retain(|_, known| known.answer.is_none() || now < known.expires + 2 * ANSWER_MEMORY);
    }
}
