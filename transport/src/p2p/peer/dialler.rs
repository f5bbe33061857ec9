//! When to dial a host that has no session: often just after something has happened, and then less
//! often, but for ever. Dials overlap, so a heal is noticed within one pause however long each
//! attempt hangs.

use std::time::Duration;

use tokio::task::JoinSet;

use crate::p2p::Obstacle;
use crate::p2p::dial::NewSession;
use crate::random_bytes;

const EAGER_PAUSE: Duration = Duration::from_millis(500);
const PAUSE_WHILE_MAIL_WAITS: Duration = Duration::from_secs(1);
const IDLE_PAUSE: Duration = Duration::from_secs(2);
const EAGER_FOR: Duration = Duration::from_secs(10);
/// With this many dials under way, nothing brings the next one forward.
const MAX_HURRIED_DIALS: usize = 8;

pub(super) struct FinishedDial {
    pub outcome: Result<NewSession, Obstacle>,
    /// Ours when the dial began.
    pub roster_version: u64,
}

/// Dropping it ends the dials that are under way.
pub(super) struct Dialler {
    pub dials: JoinSet<FinishedDial>,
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
    pub fn after_session(session_began: Duration, mail_waits: bool, now: Duration) -> Self {
        let [random] = random_bytes();
        let pause = EAGER_PAUSE.mul_f32(f32::from(random) / 255.0);
        Self { next_at: session_began + pause, ..Self::new(mail_waits, now) }
    }

    /// Only the first letter counts, or a stream of them would become a stream of dials.
    pub fn mail_queued(&mut self, now: Duration) {
        if !self.mail_waits {
            self.mail_waits = true;
            self.become_eager(now);
        }
    }

    /// Dials now, and often for a while.
    pub fn become_eager(&mut self, now: Duration) {
        self.eager_until = now + EAGER_FOR;
        self.hurry(now);
    }

    /// Brings the next dial forward.
    pub fn hurry(&mut self, now: Duration) {
        if self.dials.len() < MAX_HURRIED_DIALS {
            self.next_at = self.next_at.min(now);
        }
    }

    /// Whether to dial now. If so, the next dial is planned.
    pub fn take_turn(&mut self, now: Duration) -> bool {
        if now < self.next_at {
            return false;
        }
        self.next_at = now + self.pause(now);
        true
    }

    fn pause(&self, now: Duration) -> Duration {
        if now < self.eager_until {
            EAGER_PAUSE
        } else if self.mail_waits {
            PAUSE_WHILE_MAIL_WAITS
        } else {
            IDLE_PAUSE
        }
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
            assert!(dialler.take_turn(next_week));
            assert!(!dialler.take_turn(next_week));
            assert_eq!(dialler.next_at - next_week, Duration::from_secs(seconds));
        }
    }

    #[test]
    fn only_the_first_letter_brings_a_dial_forward() {
        let mut dialler = Dialler::new(false, Duration::ZERO);
        let now = Duration::from_secs(60);
        assert!(dialler.take_turn(now));

        dialler.mail_queued(now);
        assert!(dialler.take_turn(now));

        dialler.mail_queued(now);
        assert!(!dialler.take_turn(now));
    }
}
