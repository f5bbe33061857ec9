//! A real link, with a model of all that its peer task, its session and its disk would do.
//!
//! A letter is only its number. A call is its number too, and asks for the next free task.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crate::p2p::WireLetter;
use crate::p2p::link::{
    CALL_LIFETIME, CallKey, CallOutcome, Effect, EndedCall, IncomingCall, Link, StoreOutcome,
};
use crate::p2p::wire::{Batch, Frame};

pub(super) const BATCH_LETTERS: usize = 3;
const TASKS: usize = 4;

pub(super) struct Host {
    pub clock: Duration,
    pub disk: Disk,
    process: Process,
    /// Frames on their way here.
    pub incoming: VecDeque<SentFrame>,
    /// How each of this host's calls ended.
    pub call_outcomes: BTreeMap<u8, CallOutcome>,
}

/// What survives a restart.
#[derive(Default)]
pub(super) struct Disk {
    pub letters_sent: usize,
    outbox: VecDeque<usize>,
    history: BTreeSet<usize>,
    pub inbox: Vec<usize>,
    /// The call that won each task.
    pub task_winners: Vec<u8>,
    pub calls_run: BTreeSet<u8>,
}

/// What does not.
struct Process {
    link: Link,
    session: Option<Session>,
    /// The length of each batch that has been offered in this session, and not acked.
    unacked: VecDeque<usize>,
    storing: Option<Arc<Batch>>,
    calls_to_start: VecDeque<IncomingCall>,
    calls_to_finish: VecDeque<(CallKey, Option<Vec<u8>>)>,
    /// Our own calls, by the link's id for each.
    open_calls: BTreeMap<u64, u8>,
}

/// It counts its frames as Noise does, and so notices any that is out of turn.
struct Session {
    number: u64,
    frames_sent: usize,
    frames_received: usize,
}

#[derive(Clone)]
pub(super) struct SentFrame {
    session_number: u64,
    position: usize,
    frame: Frame,
}

impl Process {
    fn new(incarnation: u64) -> Self {
        Self {
            link: Link::new(incarnation),
            session: None,
            unacked: VecDeque::new(),
            storing: None,
            calls_to_start: VecDeque::new(),
            calls_to_finish: VecDeque::new(),
            open_calls: BTreeMap::new(),
        }
    }
}

impl Host {
    pub fn new(incarnation: u64, clock: Duration) -> Self {
        Self {
            clock,
            disk: Disk::default(),
            process: Process::new(incarnation),
            incoming: VecDeque::new(),
            call_outcomes: BTreeMap::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.disk.outbox.is_empty()
            && self.process.open_calls.is_empty()
            && self.process.calls_to_start.is_empty()
    }

    pub fn restart(&mut self, letters_stored: usize, reboot: bool, incarnation: u64) {
        self.store(letters_stored);
        self.process = Process::new(incarnation);
        if reboot {
            self.clock = Duration::from_secs(1);
        }
    }

    pub fn time_to_next_tick(&self) -> Option<Duration> {
        Some(self.process.link.wakes_at()?.saturating_sub(self.clock))
    }

    pub fn tick(&mut self) {
        self.process.link.tick(self.clock);
        assert_ne!(self.time_to_next_tick(), Some(Duration::ZERO), "the link would spin");
    }

    pub fn connect(&mut self, number: u64) {
        self.process.session = Some(Session { number, frames_sent: 0, frames_received: 0 });
        self.process.unacked.clear();
        self.process.link.connected(self.clock);
    }

    pub fn hang_up(&mut self) {
        self.process.link.disconnected();
        self.process.session = None;
    }

    pub fn receive_next_frame(&mut self) {
        let Some(sent) = self.incoming.pop_front() else { return };
        let Some(session) = &mut self.process.session else { return };
        if sent.session_number != session.number {
            return;
        }

        if sent.position == session.frames_received {
            session.frames_received += 1;
            self.process.link.receive(sent.frame, self.clock);
        } else {
            self.hang_up();
        }
    }

    pub fn queue_letter(&mut self) {
        self.disk.outbox.push_back(self.disk.letters_sent);
        self.disk.letters_sent += 1;
    }

    pub fn finish_store(&mut self) {
        if self.process.storing.is_some() {
            self.store(usize::MAX);
            self.process.link.stored(StoreOutcome::Stored { refused: Vec::new() }, self.clock);
        }
    }

    pub fn fail_store(&mut self, letters_stored: usize) {
        if self.process.storing.is_some() {
            self.store(letters_stored);
            self.process.link.stored(StoreOutcome::TryAgain, self.clock);
        }
    }

    /// Stores up to `limit` letters of the batch under way, if there is one.
    fn store(&mut self, limit: usize) {
        let Some(batch) = self.process.storing.take() else { return };
        for letter in batch.letters.iter().take(limit) {
            let number = letter.tag.parse().unwrap();
            let is_new = self.disk.history.insert(number);
            if is_new {
                self.disk.inbox.push(number);
            }
        }
    }

    pub fn call(&mut self, number: u8) {
        let now = self.clock;
        let id = self.process.link.call(vec![number], now, now + CALL_LIFETIME, now);
        self.process.open_calls.insert(id, number);
    }

    pub fn start_call(&mut self, caller: &Host) {
        let Some(call) = self.process.calls_to_start.pop_front() else { return };
        let answer =
            if self.clock < call.expires { Some(self.run_call(call.request[0], caller)) } else { None };
        self.process.calls_to_finish.push_back((call.key, answer));
    }

    /// The answer is the task that was won, or empty if none was left.
    fn run_call(&mut self, number: u8, caller: &Host) -> Vec<u8> {
        assert!(
            !caller.call_outcomes.contains_key(&number),
            "call {number} ran after its caller was given its end"
        );
        assert!(self.disk.calls_run.insert(number), "call {number} ran twice");

        let task = self.disk.task_winners.len();
        if task == TASKS {
            return Vec::new();
        }
        self.disk.task_winners.push(number);
        vec![task as u8]
    }

    pub fn finish_call(&mut self) {
        if let Some((key, answer)) = self.process.calls_to_finish.pop_front() {
            self.process.link.ran(key, answer, self.clock);
        }
    }

    pub fn perform_effects(&mut self, other: &mut Host) {
        loop {
            self.offer_mail();
            let Some(effect) = self.process.link.next_effect() else { return };
            self.perform(effect, other);
        }
    }

    fn offer_mail(&mut self) {
        let already_offered = self.process.unacked.iter().sum();
        let numbers = self.disk.outbox.iter().skip(already_offered).take(BATCH_LETTERS);
        let letters: Vec<_> = numbers
            .map(|number| WireLetter { tag: number.to_string(), recipient: "ann".into(), body: Vec::new() })
            .collect();

        if self.process.link.has_room() && !letters.is_empty() {
            self.process.unacked.push_back(letters.len());
            self.process.link.offer(Batch { roster_version: 0, letters }, self.clock);
        }
    }

    fn perform(&mut self, effect: Effect, other: &mut Host) {
        let process = &mut self.process;
        match effect {
            Effect::Send(frame) => {
                let session = process.session.as_mut().expect("frames are sent only in a session");
                let sent = SentFrame { session_number: session.number, position: session.frames_sent, frame };
                other.incoming.push_back(sent);
                session.frames_sent += 1;
            }
            Effect::Close(_) => self.hang_up(),
            Effect::Store(batch) => {
                assert!(process.storing.is_none(), "two stores at once");
                process.storing = Some(batch);
            }
            Effect::Acked(_) => {
                let length = process.unacked.pop_front().expect("an ack is for a batch");
                for letter in self.disk.outbox.drain(..length) {
                    assert!(other.disk.history.contains(&letter), "letter {letter} was acked but not stored");
                }
            }
            Effect::Run(call) => process.calls_to_start.push_back(call),
            Effect::CallEnded(EndedCall { id, outcome }) => {
                let number = process.open_calls.remove(&id).expect("a call ends once");
                self.call_outcomes.insert(number, outcome);
            }
            Effect::Roster(_) | Effect::Announcement => unreachable!("neither is sent here"),
        }
    }
}
