//! How soon a keeper tries again when its agents end without finishing, and when it gives up on a task.
//!
//! An agent that fails at once says more of the pool than of its task: a missing key, say. So such failures slow
//! the whole pool down, and a task is blamed only if the pool has got others done meanwhile.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::base::TaskId;

/// An agent that has run for this long did get going.
const GOT_GOING: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// After this many rounds of failures, a person is told.
const MOST_ROUNDS: u32 = 5;
/// After this many ends of its agent, a task is set aside.
pub const MOST_ENDS: u32 = 5;

#[derive(Default)]
pub struct Pace {
    /// Agents that fail side by side count as one round.
    rounds: u32,
    last_round_at: Option<Instant>,
    last_failure: String,
    last_success_at: Option<Instant>,
    tasks: HashMap<TaskId, Ends>,
}

struct Ends {
    count: u32,
    first_at: Instant,
}

impl Pace {
    /// Takes note that the agent for `task` has ended without handing it in. True if the task is to be set aside.
    pub fn failed(&mut self, task: &TaskId, started_at: Instant, now: Instant, why: &str) -> bool {
        let got_going = now - started_at >= GOT_GOING;
        if got_going {
            self.rounds = 0;
        } else if self.last_round_at.is_none_or(|last| started_at >= last) {
            self.rounds += 1;
            self.last_round_at = Some(now);
            why.clone_into(&mut self.last_failure);
        }

        let ends = self.tasks.entry(task.clone()).or_insert(Ends { count: 0, first_at: now });
        ends.count += 1;
        let is_pool_sound = got_going || self.last_success_at.is_some_and(|success| success >= ends.first_at);
        let is_to_blame = ends.count >= MOST_ENDS && is_pool_sound;
        if is_to_blame {
            self.tasks.remove(task);
            self.rounds = 0;
        }
        is_to_blame
    }

    /// Takes note that an agent has handed its task in.
    pub fn succeeded(&mut self, task: &TaskId, now: Instant) {
        self.tasks.remove(task);
        self.last_success_at = Some(now);
        self.rounds = 0;
    }

    /// Takes note of an agent that still runs.
    pub fn is_running(&mut self, started_at: Instant, now: Instant) {
        let is_latest_try = self.last_round_at.is_none_or(|last| started_at >= last);
        if is_latest_try && now - started_at >= GOT_GOING {
            self.rounds = 0;
        }
    }

    /// How long it is until another agent may be started.
    pub fn pause(&self, now: Instant) -> Duration {
        let (Some(last), 1..) = (self.last_round_at, self.rounds) else { return Duration::ZERO };
        let pause = FIRST_PAUSE.saturating_mul(1 << (self.rounds - 1).min(16)).min(LONGEST_PAUSE);
        (last + pause).saturating_duration_since(now)
    }

    /// Whether the agent for `task` has ended more than once. Such a task lets others go first.
    pub fn keeps_failing(&self, task: &TaskId) -> bool {
        self.tasks.get(task).is_some_and(|ends| ends.count > 1)
    }

    /// What to tell a person, once the pool has failed for long enough.
    pub fn trouble(&self) -> Option<String> {
        (self.rounds >= MOST_ROUNDS).then(|| self.last_failure.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::{GOT_GOING, Pace};

    const MOMENT: Duration = Duration::from_millis(10);

    #[test]
    fn agents_that_fail_at_once_are_tried_ever_more_slowly_and_then_reported_and_no_task_is_blamed() {
        let mut pace = Pace::default();
        let mut now = Instant::now();
        let mut pauses = Vec::new();
        while pace.trouble().is_none() {
            for task in ["a", "b", "c"] {
                assert!(!pace.failed(&task.into(), now, now + MOMENT, "no key"));
            }
            now += MOMENT;
            pauses.push(pace.pause(now).as_millis());
            now += pace.pause(now);
        }
        assert_eq!(pauses, [500, 1000, 2000, 4000, 8000]);
        assert_eq!(pace.trouble().unwrap(), "no key");

        pace.is_running(now, now + GOT_GOING);
        assert_eq!(pace.trouble(), None);
    }

    #[test]
    fn a_task_is_blamed_for_its_fifth_end_if_the_pool_has_finished_another_or_its_agent_got_going() {
        for (runs_for, other_succeeds) in [(MOMENT, true), (GOT_GOING, false)] {
            let mut pace = Pace::default();
            let mut now = Instant::now();
            let mut blamed = Vec::new();
            for _ in 0..5 {
                blamed.push(pace.failed(&"bad".into(), now, now + runs_for, "it ended"));
                now += runs_for;
                if other_succeeds {
                    pace.succeeded(&"good".into(), now);
                }
            }
            assert_eq!(blamed, [false, false, false, false, true]);
        }
    }
}
