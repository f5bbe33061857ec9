//! When to dial a host that has no session.

use std::time::Duration;

use tokio::task::JoinSet;

use crate::p2p::dial::{Met, Obstacle};
use crate::random_bytes;

/// Dials overlap, so a heal is noticed this soon however long each attempt hangs.
const EAGER_PAUSE: Duration = Duration::from_millis(500);
const PAUSE_WHILE_MAIL_WAITS: Duration = Duration::from_secs(1);
const IDLE_PAUSE: Duration = Duration::from_secs(2);
const EAGER_FOR: Duration = Duration::from_secs(10);
/// Past this many dials under way, nothing brings the next one forward.
const HURRIED_DIALS: usize = 8;

/// How a dial ended, and the version of the roster that it began with.
pub(super) type Dialled = (Result<Met, Obstacle>, u64);

pub(super) struct Dialler {
    pub dials: JoinSet<Dialled>,
    pub next_at: Duration,
    /// Why the last dial failed.
    pub obstacle: Option<Obstacle>,
    eager_until: Duration,
    mail_waits: bool,
}

impl Dialler {
    pub fn new(mail_waits: bool, now: Duration) -> Self {
        Self { dials: JoinSet::new(), next_at: now, obstacle: None, eager_until: now + EAGER_FOR, mail_waits }
    }

    /// Dials at once after a long session; else after a random pause, so that dials stop crossing.
    pub fn after_session(since: Duration, mail_waits: bool, now: Duration) -> Self {
        let pause = EAGER_PAUSE.mul_f32(f32::from(random_bytes::<1>()[0]) / 255.0);
        Self { next_at: since + pause, ..Self::new(mail_waits, now) }
    }

    pub fn mail_queued(&mut self, now: Duration) {
        if !std::mem::replace(&mut self.mail_waits, true) {
            self.call_waits(now);
        }
    }

    pub fn call_waits(&mut self, now: Duration) {
        self.eager_until = now + EAGER_FOR;
        self.hurry(now);
    }

    pub fn hurry(&mut self, now: Duration) {
        if self.dials.len() < HURRIED_DIALS {
            self.next_at = self.next_at.min(now);
        }
    }

    /// Whether to dial now. If so, the next dial is planned.
    pub fn take_turn(&mut self, now: Duration) -> bool {
        let pause = match self.mail_waits {
            _ if now < self.eager_until => EAGER_PAUSE,
            true => PAUSE_WHILE_MAIL_WAITS,
            false => IDLE_PAUSE,
        };
        let due = now >= self.next_at;
        if due {
            self.next_at = now + pause;
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_with_mail_waiting_is_dialled_each_second_however_long_it_is_away() {
        let next_week = Duration::from_secs(7 * 86_400);
        for (mail_waits, seconds) in [(true, 1), (false, 2)] {
            let mut dialler = Dialler::new(mail_waits, Duration::ZERO);
            assert!(dialler.take_turn(next_week) && !dialler.take_turn(next_week));
            assert_eq!(dialler.next_at - next_week, Duration::from_secs(seconds));
        }
    }

    #[test]
    fn only_the_first_letter_brings_a_dial_forward() {
        let (mut dialler, now) = (Dialler::new(false, Duration::ZERO), Duration::from_secs(60));
        assert!(dialler.take_turn(now));
        dialler.mail_queued(now);
        assert!(dialler.take_turn(now));
        dialler.mail_queued(now);
        assert!(!dialler.take_turn(now));
    }
}
