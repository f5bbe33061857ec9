//! The rule for an agent that ends its turn while it still holds a task. Nothing would wake it, so it is reminded
//! once. If it ends another turn with the same task, it has stalled.

use std::time::{Duration, Instant};

/// How long it must have been at its prompt. Its records may yet tell that the turn failed.
const AFTER_TURN: Duration = Duration::from_secs(3);
/// A person who types in its pane has taken over, and may have ended the turn on purpose.
const AFTER_PERSON: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Unfinished {
    /// The hold of which it was last reminded.
    reminded_of: Option<String>,
    is_reported: bool,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// Ask again then.
    Wait(Instant),
    Remind,
    /// It has stalled, which is news.
    Report,
    /// It has stalled, and that is known.
    Stalled,
}

/// An agent that is at its prompt, with no news.
pub struct Idling {
    pub since: Instant,
    /// When a person last typed in its pane.
    pub typed_at: Option<Instant>,
}

impl Unfinished {
    /// What to do about an agent that idles with a task. `hold` differs each time that a task is claimed.
    pub fn judge(&mut self, now: Instant, idling: &Idling, hold: &str) -> Verdict {
        let after_person = idling.typed_at.map(|typed_at| typed_at + AFTER_PERSON);
        let due = after_person.unwrap_or(idling.since).max(idling.since + AFTER_TURN);
        if now < due {
            return Verdict::Wait(due);
        }

        if self.reminded_of.as_deref() != Some(hold) {
            *self = Self { reminded_of: Some(hold.to_owned()), is_reported: false };
            return Verdict::Remind;
        }
        if self.is_reported {
            return Verdict::Stalled;
        }
        self.is_reported = true;
        Verdict::Report
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::Verdict::{Remind, Report, Stalled, Wait};
    use super::{AFTER_PERSON, AFTER_TURN, Idling, Unfinished};

    #[test]
    fn each_hold_gets_one_reminder_and_then_one_report() {
        let idling = Idling { since: Instant::now(), typed_at: None };
        let due = idling.since + AFTER_TURN;
        let mut unfinished = Unfinished::default();
        assert_eq!(unfinished.judge(idling.since, &idling, "one"), Wait(due));

        let verdicts = ["one", "one", "one", "two", "two"].map(|hold| unfinished.judge(due, &idling, hold));
        assert_eq!(verdicts, [Remind, Report, Stalled, Remind, Report]);
    }

    #[test]
    fn a_person_at_the_pane_is_given_time() {
        let now = Instant::now();
        let idling = Idling { since: now, typed_at: Some(now) };
        assert_eq!(Unfinished::default().judge(now + AFTER_TURN, &idling, "one"), Wait(now + AFTER_PERSON));
    }
}
