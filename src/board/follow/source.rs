//! One of a followed board's sources. Each is read on a thread of its own, so that a slow one
//! holds no other up.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use clawteam_transport::{Waker, Watch};
use serde::Serialize;

use crate::{Team, operation};

/// Longer than a tick of the clock that times folders, so no change hides behind an equal time.
pub(super) const SETTLE: Duration = Duration::from_millis(11);
/// Commits, stalls and the agents of third hosts leave no trace in the pulse, so a source is also
/// read after resting for this many times as long as its last reading took.
const IDLE_REST: u32 = 500;
const SHORTEST_IDLE_REST: Duration = Duration::from_secs(10);
const LONGEST_IDLE_REST: Duration = Duration::from_secs(300);
/// The same for a costly source while the pulse keeps moving.
const BUSY_REST: u32 = 20;

pub(super) struct Source<T> {
    team: Team,
    waker: Waker,
    read: fn(&Team) -> T,
    is_costly: bool,
    /// The pulse and the time at which the last reading began.
    begun: Option<(u64, Instant)>,
    under_way: Option<Receiver<Reading<T>>>,
    last: Option<Reading<T>>,
}

struct Reading<T> {
    value: T,
    digest: u64,
    took: Duration,
}

impl<T: Serialize + Send + 'static> Source<T> {
    pub fn new(team: &Team, watch: &Watch, read: fn(&Team) -> T) -> Self {
        let (team, waker) = (team.clone(), watch.waker());
        Self { team, waker, read, is_costly: false, begun: None, under_way: None, last: None }
    }

    /// Has it rest between readings even while the team is busy.
    pub fn costly(self) -> Self {
        Self { is_costly: true, ..self }
    }

    /// Begins a reading, if one is due.
    pub fn refresh(&mut self, pulse: u64) {
        let took = self.last.as_ref().map_or(Duration::ZERO, |last| last.took);
        let is_due = |(seen, at): (u64, Instant)| match seen == pulse {
            true => at.elapsed() > (took * IDLE_REST).clamp(SHORTEST_IDLE_REST, LONGEST_IDLE_REST),
            false => !self.is_costly || at.elapsed() > took * BUSY_REST,
        };
        if self.under_way.is_some() || !self.begun.is_none_or(is_due) {
            return;
        }
        let (sender, receiver) = mpsc::channel();
        (self.begun, self.under_way) = (Some((pulse, Instant::now())), Some(receiver));
        let (team, waker, read) = (self.team.clone(), self.waker.clone(), self.read);
        thread::spawn(move || {
            thread::sleep(SETTLE);
            let (start, mut digest) = (Instant::now(), DefaultHasher::new());
            let value = read(&team);
            operation::encode(&value).hash(&mut digest);
            let _ = sender.send(Reading { value, digest: digest.finish(), took: start.elapsed() });
            waker.wake();
        });
    }

    /// Waits up to `patience` for the reading under way. True if that brought something new.
    pub fn collect(&mut self, patience: Duration) -> bool {
        let Some(reading) = self.under_way.as_ref().and_then(|reading| reading.recv_timeout(patience).ok())
        else {
            return false;
        };
        // The pulse may have moved while it was being read.
        self.waker.wake();
        self.under_way = None;
        let digest = reading.digest;
        self.last.replace(reading).is_none_or(|before| before.digest != digest)
    }

    pub fn latest(&self) -> Option<&T> {
        self.last.as_ref().map(|last| &last.value)
    }
}
