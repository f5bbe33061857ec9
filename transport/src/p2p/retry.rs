//! Waiting for a node's process to start or end. That takes a few milliseconds, and changes no
//! file that could be watched, so it is polled for.

use std::thread;
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);

/// Repeats `attempt`, less and less often, until it gives something or `limit` has passed.
pub(super) fn retry_for<T>(limit: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let outcome = attempt();
        if outcome.is_some() || start.elapsed() > limit {
            return outcome;
        }
        thread::sleep(SHORTEST_PAUSE.max(start.elapsed() / 10));
    }
}
