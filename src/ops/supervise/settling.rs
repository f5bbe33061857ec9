//! When a program has started: once it has stopped computing. So a spawn sees a slow failure, and
//! does not make a quick program wait. No event tells of that, so the program is looked at often.

use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_millis(4);
const CALM: Duration = Duration::from_millis(10);
/// A program may compute for as long as it runs.
const BUSY_AT_MOST: Duration = Duration::from_secs(1);
/// A known CLI pauses for the network as it loads, and its screen usually tells sooner.
const CALM_WHILE_LOADING: Duration = Duration::from_millis(500);
const LOOK_EVERY_WHILE_LOADING: Duration = Duration::from_millis(40);

/// In its methods, `is_loading` says that the program is a known CLI that shows nothing known yet.
pub struct Settling {
    began: Instant,
    looked_at: Instant,
    calm_since: Option<Instant>,
}

impl Settling {
    pub fn new(now: Instant) -> Self {
        Self { began: now, looked_at: now, calm_since: None }
    }

    /// When to call [`Settling::is_over`] next.
    pub fn next_look(&self, is_loading: bool) -> Instant {
        self.looked_at + if is_loading { LOOK_EVERY_WHILE_LOADING } else { LOOK_EVERY }
    }

    /// Takes one look, at a program that `is_busy` or is not, and says whether it has settled.
    pub fn is_over(&mut self, now: Instant, is_busy: bool, is_loading: bool) -> bool {
        self.looked_at = now;
        self.calm_since = if is_busy { None } else { self.calm_since.or(Some(now)) };

        let calm_for = self.calm_since.map_or(Duration::ZERO, |since| now - since);
        if is_loading {
            return calm_for >= CALM_WHILE_LOADING;
        }
        calm_for >= CALM || now - self.began > BUSY_AT_MOST
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::Settling;

    /// After how many milliseconds a program settles that is busy at the times that `is_busy` says.
    fn settles_after(is_loading: bool, is_busy: impl Fn(u128) -> bool) -> u128 {
        let began = Instant::now();
        let mut settling = Settling::new(began);
        loop {
            let now = settling.next_look(is_loading);
            let elapsed = (now - began).as_millis();
            if settling.is_over(now, is_busy(elapsed), is_loading) {
                return elapsed;
            }
        }
    }

    #[test]
    fn a_program_has_started_once_it_is_calm_or_has_computed_for_a_second() {
        assert_eq!(settles_after(false, |_| false), 16);
        assert_eq!(settles_after(false, |time| time < 300 && time != 100), 312);
        assert_eq!(settles_after(false, |_| true), 1004);
    }

    #[test]
    fn a_known_cli_may_load_for_longer_and_pause_as_it_does() {
        assert_eq!(settles_after(true, |time| !(200..600).contains(&time) && time < 3000), 3520);
    }
}
