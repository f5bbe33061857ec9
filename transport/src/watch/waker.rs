//! The flag that a watch sleeps on. It stays set until a sleep takes it, so a wakeup that comes
//! while the watch is looking is not lost.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// Wakes or cancels a [`Watch`](crate::Watch) from any thread.
#[derive(Clone, Default)]
pub struct Waker(Arc<State>);

#[derive(Default)]
struct State {
    flags: Mutex<Flags>,
    changed: Condvar,
}

#[derive(Default)]
struct Flags {
    woken: bool,
    cancelled: bool,
}

impl Waker {
    /// Makes the watch look again.
    pub fn wake(&self) {
        self.0.flags.lock().woken = true;
        self.0.changed.notify_all();
    }

    /// Ends the watch, as if its time had run out.
    pub fn cancel(&self) {
        self.0.flags.lock().cancelled = true;
        self.wake();
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.0.flags.lock().cancelled
    }

    /// Sleeps for at most `limit`. True if it was woken.
    pub(super) fn sleep(&self, limit: Duration) -> bool {
        let mut flags = self.0.flags.lock();
        self.0.changed.wait_while_for(&mut flags, |flags| !flags.woken, limit);
        mem::take(&mut flags.woken)
    }
}
