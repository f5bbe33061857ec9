//! The two clocks. The wall clock only names letters; every timeout and deadline uses the steady
//! clock, which a user or NTP cannot set.

use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};

// Both count through a suspend, so a request cannot outlive its deadline in a closed laptop.
#[cfg(target_os = "linux")]
const STEADY: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const STEADY: ClockId = ClockId::Monotonic;

/// Time since boot: it never steps, and all of a machine's processes agree on it.
pub(crate) fn uptime() -> Duration {
    clock_gettime(STEADY).try_into().unwrap_or_default()
}

/// The wall clock, which may step either way.
pub(crate) fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The moment after which a request must not start to take effect.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(pub(crate) Duration);

impl Deadline {
    /// Whether it is too late.
    pub fn has_passed(self) -> bool {
        uptime() >= self.0
    }
}
