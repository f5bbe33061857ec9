//! Two links joined by an unreliable network, in virtual time.
//!
//! `PROPTEST_CASES=100000 cargo test --release -p clawteam-transport simulation` runs it at length.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{CALL_LIFETIME, CallError, Effect, Link};
use crate::p2p::Parcel;
use crate::p2p::wire::Frame;

const BATCH: usize = 3;
const TASKS: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Step {
    Send,
    /// Asks the other host for a task.
    Claim,
    /// Lets this many frames through.
    Carry(usize),
    Lose,
    Duplicate,
    Reorder,
    /// A new session; with `false` the other host never learns of it.
    Connect(bool),
    Reset,
    FinishStore,
    /// The disk fills up after this many letters.
    FailStore(usize),
    StartRun,
    FinishRun,
    /// The node is killed after storing this many letters; a reboot also resets its clock.
    Restart {
        stored: usize,
        reboot: bool,
    },
    Pass(u64),
    /// Time passes while this host is stopped, as by a suspend.
    Pause(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => Just(Step::Send),
        4 => Just(Step::Claim),
        14 => (1..5usize).prop_map(Step::Carry),
        1 => prop_oneof![Just(Step::Lose), Just(Step::Duplicate), Just(Step::Reorder), Just(Step::Reset)],
        3 => prop::bool::weighted(0.9).prop_map(Step::Connect),
        4 => Just(Step::FinishStore),
        1 => (0..BATCH).prop_map(Step::FailStore),
        4 => Just(Step::StartRun),
        3 => Just(Step::FinishRun),
        1 => (0..=BATCH, any::<bool>()).prop_map(|(stored, reboot)| Step::Restart { stored, reboot }),
        3 => (1..1500u64).prop_map(Step::Pass),
        1 => (1..40_000u64).prop_map(Step::Pause),
    ]
}

/// What survives a restart.
#[derive(Default)]
struct Disk {
    accepted: usize,
    outbox: VecDeque<usize>,
    history: BTreeSet<usize>,
    inbox: Vec<usize>,
    /// The call that won each task.
    holders: Vec<u8>,
    ran: BTreeSet<u8>,
}

/// What does not.
struct Process {
    link: Link,
    /// The session's number, and how many frames it has sent and received. The seal counts so.
    session: Option<(u32, usize, usize)>,
    unacked: VecDeque<usize>,
    storing: Option<Arc<Vec<Parcel>>>,
    queued: VecDeque<(u64, u64, Duration, u8)>,
    running: VecDeque<(u64, u64, Option<Vec<u8>>)>,
    calls: BTreeMap<u64, u8>,
}

impl Process {
    fn new(run: u64) -> Self {
        let (unacked, queued, running, calls) = Default::default();
        Self { link: Link::new(run), session: None, unacked, storing: None, queued, running, calls }
    }
}

struct Host {
    clock: Duration,
    disk: Disk,
    process: Process,
    /// Frames on their way here.
    wire: VecDeque<(u32, usize, Frame)>,
    /// How each of this host's calls ended.
    outcomes: BTreeMap<u8, Result<Vec<u8>, CallError>>,
}

struct World {
    hosts: [Host; 2],
    /// Numbers sessions, runs and calls.
    serial: u32,
    calls: u8,
}

impl World {
    fn new() -> Self {
        let host = |run, clock| {
            let (disk, wire, outcomes) = Default::default();
            Host { clock: Duration::from_secs(clock), disk, process: Process::new(run), wire, outcomes }
        };
        Self { hosts: [host(1, 5), host(2, 3600)], serial: 2, calls: 0 }
    }

    fn act(&mut self, at: usize, step: Step) {
        self.serial += 1;
        let Ok([host, other]) = self.hosts.get_disjoint_mut([at, 1 - at]) else { unreachable!() };
        let (now, process) = (host.clock, &mut host.process);
        match step {
            Step::Send => {
                host.disk.outbox.push_back(host.disk.accepted);
                host.disk.accepted += 1;
            }
            Step::Claim => {
                self.calls += 1;
                let id = process.link.call(vec![self.calls], now, now + CALL_LIFETIME, now);
                process.calls.insert(id, self.calls);
            }
            Step::Carry(frames) => (0..frames).for_each(|_| self.carry(at)),
            Step::Lose => drop(host.wire.pop_front()),
            Step::Duplicate => host.wire.extend(host.wire.front().cloned()),
            Step::Reorder => host.wire.make_contiguous().reverse(),
            Step::Connect(both) => {
                for host in [host, other].into_iter().take(1 + usize::from(both)) {
                    (host.process.session, host.process.unacked) =
                        (Some((self.serial, 0, 0)), VecDeque::new());
                    host.process.link.connected(host.clock);
                }
            }
            Step::Reset => host.hang_up(),
            Step::FinishStore | Step::FailStore(_) if process.storing.is_none() => {}
            Step::FinishStore => {
                host.store(usize::MAX);
                host.process.link.stored(Some(Vec::new()), now);
            }
            Step::FailStore(stored) => {
                host.store(stored);
                host.process.link.stored(None, now);
            }
            Step::StartRun => {
                let Some((run, id, expires, call)) = process.queued.pop_front() else { return };
                let answer = (now < expires).then(|| {
                    assert!(
                        !other.outcomes.contains_key(&call),
                        "call {call} ran after its caller was given its end"
                    );
                    assert!(host.disk.ran.insert(call), "call {call} ran twice");
                    let task = (host.disk.holders.len() < TASKS).then_some(host.disk.holders.len() as u8);
                    host.disk.holders.extend(task.map(|_| call));
                    Vec::from_iter(task)
                });
                process.running.push_back((run, id, answer));
            }
            Step::FinishRun => {
                if let Some((run, id, answer)) = process.running.pop_front() {
                    process.link.ran(run, id, answer, now);
                }
            }
            Step::Restart { stored, reboot } => {
                host.store(stored);
                host.process = Process::new(self.serial.into());
                host.clock = if reboot { Duration::from_secs(1) } else { now };
            }
            Step::Pass(millis) => self.pass(Duration::from_millis(millis), None),
            Step::Pause(millis) => self.pass(Duration::from_millis(millis), Some(at)),
        }
        self.perform_effects();
    }

    fn carry(&mut self, at: usize) {
        let host = &mut self.hosts[at];
        let (Some((number, position, frame)), Some((session, _, received))) =
            (host.wire.pop_front(), &mut host.process.session)
        else {
            return;
        };
        if number == *session {
            *received += 1;
            if position + 1 == *received {
                host.process.link.receive(Some(frame), host.clock)
            } else {
                host.hang_up()
            }
            self.perform_effects();
        }
    }

    /// A link is ticked only when it has asked to be.
    fn pass(&mut self, mut left: Duration, paused: Option<usize>) {
        loop {
            let awake = || (0..2).filter(|at| Some(*at) != paused);
            let due = |at: usize| {
                self.hosts[at]
                    .process
                    .link
                    .wakes_at()
                    .map(|wake| (wake.saturating_sub(self.hosts[at].clock), at))
            };
            let next = awake().filter_map(due).min().filter(|(wait, _)| *wait <= left);
            let passing = next.map_or(left, |(wait, _)| wait);
            self.hosts.iter_mut().for_each(|host| host.clock += passing);
            left -= passing;
            let Some((_, at)) = next else { return };
            let host = &mut self.hosts[at];
            host.process.link.tick(host.clock);
            assert!(host.process.link.wakes_at().is_none_or(|wake| wake > host.clock), "the link would spin");
            self.perform_effects();
        }
    }

    fn perform_effects(&mut self) {
        for at in 0..2 {
            let Ok([host, other]) = self.hosts.get_disjoint_mut([at, 1 - at]) else { unreachable!() };
            loop {
                host.offer_mail();
                let Some(effect) = host.process.link.next_effect() else { break };
                host.perform(effect, other);
            }
        }
    }

    /// Gives both hosts a sound network and disk until nothing is left to do.
    fn heal(&mut self) {
        self.act(0, Step::Connect(true));
        for _ in 0..200 {
            let is_done = |host: &Host| {
                host.disk.outbox.is_empty() && host.process.calls.is_empty() && host.process.queued.is_empty()
            };
            if self.hosts.iter().all(is_done) {
                return;
            }
            for step in
                [Step::Carry(1000), Step::FinishStore, Step::StartRun, Step::FinishRun, Step::Pass(25)]
            {
                (0..2).for_each(|at| self.act(at, step));
            }
        }
        panic!("work is stuck on a sound network");
    }
}

impl Host {
    fn hang_up(&mut self) {
        self.process.link.disconnected();
        self.process.session = None;
    }

    fn offer_mail(&mut self) {
        let unsent = self.disk.outbox.iter().skip(self.process.unacked.iter().sum());
        let parcel =
            |letter: &usize| Parcel { tag: letter.to_string(), recipient: "ann".into(), body: Vec::new() };
        let batch: Vec<_> = unsent.take(BATCH).map(parcel).collect();
        if self.process.link.has_room() && !batch.is_empty() {
            self.process.unacked.push_back(batch.len());
            self.process.link.offer(0, batch, self.clock);
        }
    }

    /// Stores up to `limit` letters of the batch under way, if there is one.
    fn store(&mut self, limit: usize) {
        let Some(parcels) = self.process.storing.take() else { return };
        let letters = parcels.iter().take(limit).map(|parcel| parcel.tag.parse::<usize>().unwrap());
        self.disk.inbox.extend(letters.filter(|letter| self.disk.history.insert(*letter)));
    }

    fn perform(&mut self, effect: Effect, other: &mut Host) {
        let process = &mut self.process;
        match effect {
            Effect::Send(frame) => {
                let (session, sent, _) = process.session.as_mut().expect("frames are sent only in a session");
                other.wire.push_back((*session, *sent, frame));
                *sent += 1;
            }
            Effect::Close(_) => self.hang_up(),
            Effect::Store { parcels, .. } => {
                assert!(process.storing.replace(parcels).is_none(), "two stores at once")
            }
            Effect::Acked(_) => {
                for letter in
                    self.disk.outbox.drain(..process.unacked.pop_front().expect("an ack is for a batch"))
                {
                    assert!(other.disk.history.contains(&letter), "letter {letter} was acked but not stored");
                }
            }
            Effect::Run { run, id, expires, request } => {
                process.queued.push_back((run, id, expires, request[0]))
            }
            Effect::Ended { id, outcome } => {
                drop(self.outcomes.insert(process.calls.remove(&id).expect("a call ends once"), outcome))
            }
            Effect::Roster(_) | Effect::Announcement => unreachable!("neither is sent here"),
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn mail_arrives_once_and_in_order_and_each_task_has_one_holder(steps in prop::collection::vec((0..2usize, step()), 0..250)) {
        let mut world = World::new();
        steps.into_iter().for_each(|(at, step)| world.act(at, step));
        world.heal();
        for (host, other) in [(0, 1), (1, 0)].map(|(at, other)| (&world.hosts[at], &world.hosts[other])) {
            prop_assert_eq!(&other.disk.inbox, &Vec::from_iter(0..host.disk.accepted));
            for (call, outcome) in &host.outcomes {
                match outcome {
                    Ok(task) => prop_assert_eq!(other.disk.holders.iter().position(|holder| holder == call), task.first().map(|task| *task as usize)),
                    Err(CallError::Unreachable) => prop_assert!(!other.disk.ran.contains(call), "call {} was said not to have run", call),
                    Err(CallError::Unconfirmed) => {}
                }
            }
        }
    }
}

#[test]
fn a_call_into_a_silent_partition_fails_within_five_seconds_and_never_runs() {
    let mut world = World::new();
    for (at, step) in [
        (0, Step::Connect(true)),
        (0, Step::Carry(9)),
        (1, Step::Carry(9)),
        (0, Step::Claim),
        (0, Step::Pass(4999)),
    ] {
        world.act(at, step);
    }
    assert_eq!(world.hosts[0].outcomes[&1], Err(CallError::Unconfirmed));
    world.act(1, Step::Carry(9));
    world.heal();
    assert!(world.hosts[1].disk.ran.is_empty());
}

#[test]
fn a_call_whose_answer_was_lost_is_answered_again_without_running_again() {
    let mut world = World::new();
    for (at, step) in [(0, Step::Connect(true)), (0, Step::Carry(9)), (0, Step::Claim), (1, Step::Carry(9))] {
        world.act(at, step);
    }
    [Step::StartRun, Step::FinishRun].into_iter().for_each(|step| world.act(1, step));
    world.act(0, Step::Reset);
    world.heal();
    assert_eq!((&world.hosts[0].outcomes[&1], &world.hosts[1].disk.holders), (&Ok(vec![0]), &vec![1]));
}
