//! When things last passed through a console. Its threads note them, and its owner reads them.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// What has passed through a console.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// When the program last printed.
    pub printed_at: Option<Instant>,
    /// When a person last pressed a key.
    pub typed_at: Option<Instant>,
    /// Whether that key left a line unfinished.
    pub is_mid_line: bool,
    /// Whether a paste is still under way.
    pub is_pasting: bool,
}

/// The [`Traffic`] of one console, shared between its threads.
pub struct TrafficMonitor {
    state: Mutex<State>,
    output_changed: Condvar,
    on_change: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct State {
    traffic: Traffic,
    /// How often the program has printed.
    outputs: u64,
    /// Whether the output has ended.
    is_closed: bool,
    /// Whether the owner has been told of output, and has yet to look.
    is_announced: bool,
}

impl TrafficMonitor {
    pub fn new(on_change: impl Fn() + Send + Sync + 'static) -> Self {
        Self { state: Mutex::default(), output_changed: Condvar::new(), on_change: Box::new(on_change) }
    }

    /// The traffic so far. More output is announced again.
    pub fn acknowledge(&self) -> Traffic {
        let mut state = locked(&self.state);
        state.is_announced = false;
        state.traffic
    }

    pub fn printed_at(&self) -> Option<Instant> {
        locked(&self.state).traffic.printed_at
    }

    pub fn note_output(&self) {
        let mut state = locked(&self.state);
        state.traffic.printed_at = Some(Instant::now());
        state.outputs += 1;
        self.output_changed.notify_all();
        if !state.is_announced {
            state.is_announced = true;
            (self.on_change)();
        }
    }

    pub fn note_closed(&self) {
        locked(&self.state).is_closed = true;
        self.output_changed.notify_all();
    }

    pub fn note_typing(&self, is_mid_line: bool) {
        let mut state = locked(&self.state);
        state.traffic.typed_at = Some(Instant::now());
        state.traffic.is_mid_line = is_mid_line;
    }

    pub fn note_paste_began(&self) {
        locked(&self.state).traffic.is_pasting = true;
    }

    pub fn note_paste_ended(&self) {
        locked(&self.state).traffic.is_pasting = false;
        (self.on_change)();
    }

    /// Waits for output later than that of `printed_at`, for at most `limit`.
    pub fn wait_for_output_after(&self, printed_at: Option<Instant>, limit: Duration) {
        self.wait_while(limit, |state| state.traffic.printed_at == printed_at && !state.is_closed);
    }

    /// How often the program has printed, once that differs from `seen` or `limit` has passed.
    pub fn count_outputs_after(&self, seen: Option<u64>, limit: Duration) -> u64 {
        self.wait_while(limit, |state| Some(state.outputs) == seen && !state.is_closed);
        locked(&self.state).outputs
    }

    pub fn wait_until_closed(&self, limit: Duration) {
        self.wait_while(limit, |state| !state.is_closed);
    }

    fn wait_while(&self, limit: Duration, condition: impl FnMut(&mut State) -> bool) {
        drop(self.output_changed.wait_timeout_while(locked(&self.state), limit, condition));
    }
}

/// A panic in one of a console's threads must not spread to the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
