//! The rules for an agent whose model does not answer: when that counts as an outage, when to try again, and
//! when it is over.
//!
//! [`Recovery`] is a state machine with no I/O and no clock. Its times are the wall clock's, since a limit ends
//! at a time of day however long the machine has slept.
//!
//! ```text
//! sound ──retries──► Retrying ──gives up──► Waiting ──our try──► Trying
//!   ▲                    │                   │   ▲                 │
//!   │                    │                   │   └────gives up─────┤
//!   └────────────────────┴─the model answers─┴─────────────────────┘
//! ```

#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;

use crate::clis::outage::{Fault, FaultKind, Sign};

/// A CLI's own retries are no outage until they have gone on for this long. Most end sooner.
const BRIEF: Duration = Duration::from_secs(10);
/// Retries of which nothing more is heard for this long are over. A person may have ended the turn.
const RETRIES_LAPSE: Duration = Duration::from_secs(90);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// The provider's clock may be behind ours.
const AFTER_LIMIT: Duration = Duration::from_secs(2);
/// An outage that comes this soon after the last is no news.
const SAME_SPELL: Duration = Duration::from_secs(10 * 60);

pub struct Recovery {
    /// `None` if the agent is not to go on by itself.
    first_pause: Option<Duration>,
    episode: Option<Episode>,
    used_up_until: Option<Timestamp>,
    last_outage_ended_at: Option<Timestamp>,
    has_news: bool,
}

/// From a failed request until the model's next answer.
pub struct Episode {
    pub fault: Fault,
    pub began_at: Timestamp,
    /// When it was last seen to hold.
    pub seen_at: Timestamp,
    phase: Phase,
    is_outage: bool,
    tries: u32,
    /// `None` while the CLI retries by itself, and if nothing is to be tried.
    next_try: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The CLI is at its own retries.
    Retrying,
    /// It has given up.
    Waiting,
    /// It has been told to go on, and the outcome is not known.
    Trying,
}

impl Recovery {
    pub fn new(first_pause: Option<Duration>) -> Self {
        Self { first_pause, episode: None, used_up_until: None, last_outage_ended_at: None, has_news: false }
    }

    /// The outage, if there is one.
    pub fn outage(&self) -> Option<&Episode> {
        self.episode.as_ref().filter(|episode| episode.is_outage)
    }

    /// Whether the CLI has given up, and has not been told to go on since.
    pub fn is_waiting(&self) -> bool {
        self.episode.as_ref().is_some_and(|episode| episode.phase == Phase::Waiting)
    }

    pub fn is_try_due(&self, now: Timestamp) -> bool {
        self.episode.as_ref().and_then(|episode| episode.next_try).is_some_and(|due| due <= now)
    }

    /// Whether an outage has begun of which the leader should hear. It is true once.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    pub fn note(&mut self, now: Timestamp, sign: Sign) {
        match sign {
            Sign::Answered => self.end(now),
            Sign::Retrying(fault) => self.note_retry(now, fault),
            Sign::Failed(fault) => self.note_failure(now, fault),
            Sign::UsedUpUntil(end) => self.used_up_until = Some(end),
        }
    }

    /// Takes note that the agent has been told to go on.
    pub fn tried(&mut self, now: Timestamp) {
        let Some(episode) = &mut self.episode else { return };
        episode.phase = Phase::Trying;
        episode.tries += 1;
        // Nothing may ever be heard of this try, as when the line that was typed is lost.
        episode.next_try = self.first_pause.map(|first| after(now, pause(first, episode.tries)));
    }

    /// Ends the episode, as when the model has answered or the program has gone.
    pub fn end(&mut self, now: Timestamp) {
        if self.outage().is_some() {
            self.last_outage_ended_at = Some(now);
        }
        self.episode = None;
        self.used_up_until = None;
    }

    /// Lets time pass. Says when more of it would change something.
    pub fn step(&mut self, now: Timestamp) -> Option<Timestamp> {
        let episode = self.episode.as_ref()?;
        if episode.phase != Phase::Retrying {
            return episode.next_try.filter(|due| *due > now);
        }
        let last_word = episode.fault.until.unwrap_or(episode.seen_at);
        let lapses_at = after(last_word, RETRIES_LAPSE);
        if lapses_at <= now {
            self.end(now);
            return None;
        }
        Some(lapses_at)
    }

    fn note_retry(&mut self, now: Timestamp, fault: Fault) {
        // A screen may still show the retries after the records have told of their end.
        if self.is_waiting() {
            return;
        }
        let is_long_wait = fault.until.is_some();
        let began_at = self.continue_episode(now, fault).began_at;
        if is_long_wait || after(began_at, BRIEF) <= now {
            self.count_as_outage(now);
        }
    }

    fn note_failure(&mut self, now: Timestamp, mut fault: Fault) {
        // One failure may be seen many times, as a menu is, and must not put the next try off.
        if self.is_waiting() {
            return;
        }
        if fault.kind == FaultKind::Limit {
            fault.until = fault.until.or(self.used_up_until);
        }
        fault.until = fault.until.filter(|until| *until > now);

        let first_pause = self.first_pause;
        let episode = self.continue_episode(now, fault);
        episode.phase = Phase::Waiting;
        if let Some(first_pause) = first_pause {
            let after_pause = after(now, pause(first_pause, episode.tries));
            let after_limit = episode.fault.until.map(|until| after(until, AFTER_LIMIT));
            episode.next_try = after_limit.max(Some(after_pause));
        }
        self.count_as_outage(now);
    }

    fn continue_episode(&mut self, now: Timestamp, fault: Fault) -> &mut Episode {
        let episode = match self.episode.take() {
            Some(earlier) => Episode { fault, seen_at: now, ..earlier },
            None => Episode {
                fault,
                began_at: now,
                seen_at: now,
                phase: Phase::Retrying,
                is_outage: false,
                tries: 0,
                next_try: None,
            },
        };
        self.episode.insert(episode)
    }

    fn count_as_outage(&mut self, now: Timestamp) {
        let Some(episode) = self.episode.as_mut().filter(|episode| !episode.is_outage) else { return };
        episode.is_outage = true;
        self.has_news |= self.last_outage_ended_at.is_none_or(|ended_at| after(ended_at, SAME_SPELL) <= now);
    }
}

/// It doubles with each try. The user may have set a first pause that is longer than our longest.
fn pause(first: Duration, tries: u32) -> Duration {
    let doubled = first.max(SHORTEST_PAUSE).saturating_mul(2_u32.saturating_pow(tries));
    doubled.min(LONGEST_PAUSE.max(first))
}

/// A setting may be too long to be added to any time.
fn after(start: Timestamp, time: Duration) -> Timestamp {
    start.checked_add(time).unwrap_or(Timestamp::MAX)
}
