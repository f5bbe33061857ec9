//! What one host says to another, and when: a state machine with no socket, disk or clock.
//!
//! A session delivers a prefix of what was sent, and each new one starts again from the head of
//! the outbox. So the receiver meets every letter after all those before it, and need only skip
//! the ones that it already has.

mod calls;
#[cfg(test)]
mod simulation;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub use calls::CallError;
pub(super) use calls::{CALL_LIFETIME, Outcome};
use calls::{Callee, Caller};

use super::Parcel;
use super::wire::{Beat, Frame, Refusal};

/// Batches sent and not yet acked.
pub(super) const WINDOW: usize = 4;
const IDLE_BEAT: Duration = Duration::from_secs(3);
const IDLE_SILENCE: Duration = Duration::from_secs(8);
/// How often a host that owes an ack or an answer shows that it is working on it.
const BUSY_BEAT: Duration = Duration::from_millis(500);
/// Short, because TCP's own retries back off far beyond the end of an outage.
const BUSY_SILENCE: Duration = Duration::from_secs(2);
const STORE_RETRY: Duration = Duration::from_millis(250);

/// What the link's owner must do. `now` is always that owner's steady clock.
#[derive(Debug)]
pub(super) enum Effect {
    Send(Frame),
    /// Drop the session; the link already has.
    Close(&'static str),
    /// Store these, then call [`Link::stored`].
    Store {
        version: u64,
        parcels: Arc<Vec<Parcel>>,
    },
    /// The oldest batch offered in this session has been acked.
    Acked(Vec<Refusal>),
    /// Run this unless it is past `expires`, then call [`Link::ran`].
    Run {
        run: u64,
        id: u64,
        expires: Duration,
        request: Vec<u8>,
    },
    /// A call made with [`Link::call`] has ended.
    Ended {
        id: u64,
        outcome: Outcome,
    },
    Roster(Vec<u8>),
    Announcement,
}

pub(super) struct Link {
    run: u64,
    session: Option<Session>,
    /// Whether a `Store` is under way, perhaps for an earlier session. There is one at a time.
    storing: bool,
    caller: Caller,
    callee: Callee,
    effects: VecDeque<Effect>,
}

struct Session {
    /// The last beat, and when it came.
    beat: Option<(Beat, Duration)>,
    round_trip: Option<Duration>,
    last_heard: Duration,
    last_sent: Duration,
    last_beat_sent: Duration,
    /// When we last went from expecting nothing to expecting something.
    expecting_since: Duration,
    unacked: usize,
    mid_frame: bool,
    arrived: VecDeque<(u64, Arc<Vec<Parcel>>)>,
    /// When to store the head of `arrived`; `None` while that is being done.
    store_at: Option<Duration>,
}

impl Link {
    /// `run` must differ from that of every earlier link on this host.
    pub fn new(run: u64) -> Self {
        let (caller, callee) = Default::default();
        Self { run, session: None, storing: false, caller, callee, effects: VecDeque::new() }
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    pub fn is_online(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.beat.is_some())
    }

    /// Whether the other host is owed the answer to a call that is running.
    pub fn is_answering(&self) -> bool {
        self.is_online() && self.callee.is_busy()
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.session.as_ref()?.round_trip
    }

    pub fn has_room(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.unacked < WINDOW)
    }

    /// A new session replaces any other.
    pub fn connected(&mut self, now: Duration) {
        self.disconnected();
        self.session = Some(Session {
            beat: None,
            round_trip: None,
            last_heard: now,
            last_sent: now,
            last_beat_sent: now,
            expecting_since: now,
            unacked: 0,
            mid_frame: false,
            arrived: VecDeque::new(),
            store_at: Some(now),
        });
        self.send_beat(now);
    }

    pub fn disconnected(&mut self) {
        self.session = None;
        self.caller.disconnected();
        self.effects.retain(|effect| !matches!(effect, Effect::Send(_)));
    }

    /// Sends the outbox's next batch, for which there must be room.
    pub fn offer(&mut self, version: u64, parcels: Vec<Parcel>, now: Duration) {
        self.begin_to_expect(now);
        if let Some(session) = &mut self.session {
            session.unacked += 1;
            self.send(Frame::Mail { version, parcels }, now);
        }
    }

    /// Sends a frame that needs no answer, if there is a session.
    pub fn send(&mut self, frame: Frame, now: Duration) {
        if let Some(session) = &mut self.session {
            session.last_sent = now;
            self.effects.push_back(Effect::Send(frame));
        }
    }

    /// Starts a call that was asked for at `asked`, and fails unless a session is up by `connect_by`.
    pub fn call(&mut self, request: Vec<u8>, asked: Duration, connect_by: Duration, now: Duration) -> u64 {
        let id = self.caller.add(request, asked, connect_by);
        self.tick(now);
        id
    }

    /// Takes a frame, or `None` for a piece of one.
    pub fn receive(&mut self, frame: Option<Frame>, now: Duration) {
        let Some(session) = &mut self.session else { return };
        (session.last_heard, session.mid_frame) = (now, frame.is_none());
        match frame {
            None => {}
            Some(Frame::Beat(beat)) => {
                let first = session.beat.replace((beat, now)).is_none();
                session.round_trip = beat.echo.map(|echo| now.saturating_sub(echo)).or(session.round_trip);
                self.callee.meet(beat.run);
                if first {
                    self.send_beat(now);
                }
            }
            Some(Frame::Goodbye) => self.close("it said goodbye"),
            Some(_) if session.beat.is_none() => self.close("a frame before the first beat"),
            Some(Frame::Mail { version, parcels }) if session.arrived.len() < WINDOW => {
                session.arrived.push_back((version, Arc::new(parcels)));
            }
            Some(Frame::Ack { refused }) if session.unacked > 0 => {
                session.unacked -= 1;
                self.effects.push_back(Effect::Acked(refused));
            }
            Some(Frame::Call { id, oldest_open, expires, request }) => {
                match self.callee.receive(id, oldest_open, expires, request.into_vec(), now) {
                    Some(Effect::Send(answer)) => self.send(answer, now),
                    Some(Effect::Close(reason)) => self.close(reason),
                    other => self.effects.extend(other),
                }
            }
            Some(Frame::Answer { id, body }) => self.effects.extend(self.caller.answered(id, body)),
            Some(Frame::Roster(roster)) => self.effects.push_back(Effect::Roster(roster.into_vec())),
            Some(Frame::Announcement) => self.effects.push_back(Effect::Announcement),
            Some(_) => self.close("a frame out of turn"),
        }
        self.tick(now);
    }

    /// Reports on a `Store`: what was refused, or `None` if it must be tried again.
    pub fn stored(&mut self, refused: Option<Vec<Refusal>>, now: Duration) {
        self.storing = false;
        if let Some(session) = self.session.as_mut().filter(|session| session.store_at.is_none()) {
            session.store_at = Some(if refused.is_some() { now } else { now + STORE_RETRY });
            if let Some(refused) = refused {
                session.arrived.pop_front();
                self.send(Frame::Ack { refused }, now);
            }
        }
        self.tick(now);
    }

    /// Reports on a `Run`: its answer, or `None` if it was too late to start.
    pub fn ran(&mut self, run: u64, id: u64, answer: Option<Vec<u8>>, now: Duration) {
        if let Some(frame) = self.callee.ran(run, id, answer).filter(|_| self.is_online()) {
            self.send(frame, now);
        }
    }

    /// Does whatever is due.
    pub fn tick(&mut self, now: Duration) {
        if self.gives_up_at().is_some_and(|at| now >= at) {
            self.close("the host has gone silent");
        }
        if let Some((beat, heard)) = self.session.as_ref().and_then(|session| session.beat) {
            self.begin_to_expect(now);
            for frame in self.caller.due(beat, heard, now) {
                self.send(frame, now);
            }
        }
        self.effects.extend(self.caller.overdue(now));
        if self.stores_at().is_some_and(|at| now >= at)
            && let Some(session) = &mut self.session
            && let Some((version, parcels)) = session.arrived.front().cloned()
        {
            (self.storing, session.store_at) = (true, None);
            self.effects.push_back(Effect::Store { version, parcels });
        }
        if self.beats_at().is_some_and(|at| now >= at) {
            self.send_beat(now);
        }
        self.callee.forget_expired(now);
    }

    /// When [`Link::tick`] next has something to do.
    pub fn wakes_at(&self) -> Option<Duration> {
        [self.gives_up_at(), self.beats_at(), self.stores_at(), self.caller.wakes_at()]
            .into_iter()
            .flatten()
            .min()
    }

    fn is_expecting(&self) -> bool {
        let waits = |session: &Session| session.beat.is_none() || session.unacked > 0;
        self.session.as_ref().is_some_and(waits) || self.caller.is_expecting()
    }

    fn begin_to_expect(&mut self, now: Duration) {
        let idle = !self.is_expecting();
        if let Some(session) = self.session.as_mut().filter(|_| idle) {
            session.expecting_since = now;
        }
    }

    fn gives_up_at(&self) -> Option<Duration> {
        let session = self.session.as_ref()?;
        Some(match self.is_expecting() {
            true => session.last_heard.max(session.expecting_since) + BUSY_SILENCE,
            false => session.last_heard + IDLE_SILENCE,
        })
    }

    fn beats_at(&self) -> Option<Duration> {
        let session = self.session.as_ref()?;
        let busy = session.mid_frame || !session.arrived.is_empty() || self.callee.is_busy();
        let routine = session.last_beat_sent + IDLE_BEAT;
        Some(if busy { routine.min(session.last_sent + BUSY_BEAT) } else { routine })
    }

    fn stores_at(&self) -> Option<Duration> {
        self.session.as_ref().filter(|session| !self.storing && !session.arrived.is_empty())?.store_at
    }

    fn send_beat(&mut self, now: Duration) {
        let Some(session) = &mut self.session else { return };
        session.last_beat_sent = now;
        let echo = session.beat.map(|(beat, heard)| beat.clock.saturating_add(now - heard));
        self.send(Frame::Beat(Beat { run: self.run, clock: now, echo }), now);
    }

    fn close(&mut self, reason: &'static str) {
        self.disconnected();
        self.effects.push_back(Effect::Close(reason));
    }
}
