//! Requests that another host answers only at the next change. A node serves just so many calls at once, and claims
//! must not queue behind these.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Within the life of a call between hosts.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const PLACES: usize = 6;

/// The requests of one kind that wait in this process.
pub struct WaitingRoom(AtomicUsize);

impl WaitingRoom {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// Runs `wait` with the time for which it may wait, which is none if the room is full.
    pub fn enter<T>(&self, wait: impl FnOnce(Duration) -> T) -> T {
        let has_room = self.0.fetch_add(1, Relaxed) < PLACES;
        let outcome = wait(if has_room { LONGEST_WAIT } else { Duration::ZERO });
        self.0.fetch_sub(1, Relaxed);
        outcome
    }
}
