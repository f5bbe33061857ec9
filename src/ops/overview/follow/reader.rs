//! Reading one source of an overview again and again in the background, each time that it is due.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use clawteam_transport::Waker;
use serde::Serialize;

use super::fingerprint::CLOCK_TICK;
use crate::base::msgpack;
use crate::ops::scope::TeamScope;

/// Some changes leave no trace in the fingerprint. So a source is also read after resting for this
/// many times as long as its last reading took, within the two limits below.
const IDLE_REST_FACTOR: u32 = 500;
const SHORTEST_IDLE_REST: Duration = Duration::from_secs(10);
const LONGEST_IDLE_REST: Duration = Duration::from_secs(300);
/// A costly source rests this many times as long even while the fingerprint keeps changing.
const BUSY_REST_FACTOR: u32 = 20;
/// A source that is partly on other hosts rests as a costly one does, and at least this long.
const SHORTEST_REMOTE_REST: Duration = Duration::from_secs(1);

/// One source, with at most one reading under way. Its threads belong to `scope`.
pub struct BackgroundReader<'scope, 'env, T> {
    scope: &'scope Scope<'scope, 'env>,
    team: &'scope TeamScope,
    waker: Waker,
    read: fn(&TeamScope) -> T,
    schedule: Schedule,
    under_way: Option<Receiver<Reading<T>>>,
    last: Option<Reading<T>>,
}

struct Reading<T> {
    value: T,
    /// A hash of the value, which tells whether it is new.
    digest: u64,
    took: Duration,
}

impl<'scope, 'env, T: Serialize + Send + 'scope> BackgroundReader<'scope, 'env, T> {
    /// `waker` is woken whenever a reading ends.
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        team: &'scope TeamScope,
        waker: Waker,
        read: fn(&TeamScope) -> T,
    ) -> Self {
        Self { scope, team, waker, read, schedule: Schedule::default(), under_way: None, last: None }
    }

    /// Has it rest between readings even while the team is busy.
    pub fn costly(mut self) -> Self {
        self.schedule = Schedule::costly();
        self
    }

    /// Says whether it is partly on other hosts, whose changes leave no trace in the fingerprint.
    pub fn set_remote(&mut self, is_remote: bool) {
        self.schedule.is_remote = is_remote;
    }

    pub fn start_if_due(&mut self, fingerprint: u64) {
        let now = Instant::now();
        if self.under_way.is_some() || !self.schedule.is_due(fingerprint, now) {
            return;
        }
        self.schedule.note_start(fingerprint, now);

        let (sender, receiver) = mpsc::channel();
        self.under_way = Some(receiver);
        let Self { team, read, .. } = *self;
        let waker = self.waker.clone();
        self.scope.spawn(move || {
            thread::sleep(CLOCK_TICK);
            // Nobody receives it if the follower has ended meanwhile.
            let _ = sender.send(take_reading(team, read));
            waker.wake();
        });
    }

    /// Waits up to `patience` for the reading under way. True if that brought something new.
    pub fn collect(&mut self, patience: Duration) -> bool {
        let Some(under_way) = &self.under_way else {
            return false;
        };
        let Ok(reading) = under_way.recv_timeout(patience) else {
            return false;
        };
        // The fingerprint may have changed meanwhile, when no reading could start. So look again.
        self.waker.wake();

        let is_new = self.last.as_ref().is_none_or(|last| last.digest != reading.digest);
        self.schedule.note_end(reading.took);
        self.under_way = None;
        self.last = Some(reading);
        is_new
    }

    /// What the last reading that was collected gave.
    pub fn latest(&self) -> Option<&T> {
        self.last.as_ref().map(|last| &last.value)
    }
}

fn take_reading<T: Serialize>(team: &TeamScope, read: fn(&TeamScope) -> T) -> Reading<T> {
    let start = Instant::now();
    let value = read(team);
    let mut hasher = DefaultHasher::new();
    msgpack::encode(&value).hash(&mut hasher);
    Reading { value, digest: hasher.finish(), took: start.elapsed() }
}

/// When a source is to be read.
#[derive(Default)]
pub struct Schedule {
    is_costly: bool,
    is_remote: bool,
    /// The fingerprint and the time at which the last reading began.
    last_start: Option<(u64, Instant)>,
    last_took: Duration,
}

impl Schedule {
    /// For a source that rests between readings even while the team is busy.
    pub fn costly() -> Self {
        Self { is_costly: true, ..Self::default() }
    }

    pub fn note_start(&mut self, fingerprint: u64, now: Instant) {
        self.last_start = Some((fingerprint, now));
    }

    pub fn note_end(&mut self, took: Duration) {
        self.last_took = took;
    }

    pub fn is_due(&self, fingerprint: u64, now: Instant) -> bool {
        let Some((fingerprint_then, started_at)) = self.last_start else {
            return true;
        };
        let rested = now - started_at;
        if fingerprint != fingerprint_then {
            !self.is_costly || rested > self.last_took * BUSY_REST_FACTOR
        } else if self.is_remote {
            rested > (self.last_took * BUSY_REST_FACTOR).clamp(SHORTEST_REMOTE_REST, LONGEST_IDLE_REST)
        } else {
            rested > (self.last_took * IDLE_REST_FACTOR).clamp(SHORTEST_IDLE_REST, LONGEST_IDLE_REST)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::Schedule;

    /// Whether a source is due `seconds` after the start of a reading of fingerprint 1 that took 0.1 s.
    fn is_due(is_costly: bool, fingerprint: u64, seconds: u64) -> bool {
        let start = Instant::now();
        let schedule = Schedule {
            is_costly,
            is_remote: false,
            last_start: Some((1, start)),
            last_took: Duration::from_millis(100),
        };
        schedule.is_due(fingerprint, start + Duration::from_secs(seconds))
    }

    #[test]
    fn a_change_is_read_at_once_unless_the_source_is_costly() {
        assert!(is_due(false, 2, 0));
        assert!(!is_due(true, 2, 1));
        assert!(is_due(true, 2, 3));
    }

    #[test]
    fn with_no_change_a_source_is_read_again_after_a_long_rest() {
        assert!(!is_due(false, 1, 49));
        assert!(is_due(false, 1, 51));
    }
}
