//! Times are seconds since 1970.

use std::time::Duration;

use jiff::Timestamp;

use super::Recovery;
use crate::clis::outage::{Fault, FaultKind, Sign};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn recovery() -> Recovery {
    Recovery::new(Some(Duration::from_secs(30)))
}

fn failure() -> Fault {
    Fault::new(FaultKind::Failure, "500")
}

fn limit(until: Option<i64>) -> Fault {
    Fault { until: until.map(at), ..Fault::new(FaultKind::Limit, "429") }
}

#[test]
fn tries_come_ever_more_slowly_and_start_over_once_the_model_has_answered() {
    let mut recovery = recovery();
    let mut now = at(0);
    let mut pauses = Vec::new();
    for _ in 0..40 {
        recovery.note(now, Sign::Failed(failure()));
        let due = recovery.step(now).unwrap();
        assert!(!recovery.is_try_due(now) && recovery.is_try_due(due));
        pauses.push(due.duration_since(now).as_secs());
        recovery.tried(due);
        now = due;
    }
    assert_eq!(pauses[..7], [30, 60, 120, 240, 480, 900, 900]);
    assert_eq!(pauses[39], 900);
    assert_eq!(recovery.outage().unwrap().began_at, at(0));

    recovery.note(now, Sign::Answered);
    assert!(recovery.outage().is_none());
    recovery.note(now, Sign::Failed(failure()));
    assert_eq!(recovery.step(now).unwrap().duration_since(now).as_secs(), 30);
}

#[test]
fn a_limit_with_a_known_end_is_tried_just_after_that_and_one_whose_end_has_passed_after_a_pause() {
    let mut recovery = recovery();
    recovery.note(at(0), Sign::UsedUpUntil(at(5000)));
    assert!(recovery.outage().is_none());
    recovery.note(at(0), Sign::Failed(limit(None)));
    assert_eq!(recovery.outage().unwrap().fault.until, Some(at(5000)));
    assert_eq!(recovery.step(at(0)), Some(at(5002)));

    recovery.tried(at(5002));
    recovery.note(at(5003), Sign::Failed(limit(Some(5000))));
    assert_eq!(recovery.outage().unwrap().fault.until, None);
    assert_eq!(recovery.step(at(5003)), Some(at(5063)));
}

#[test]
fn a_failure_that_is_seen_again_or_a_screen_that_lags_does_not_put_the_try_off() {
    let mut recovery = recovery();
    recovery.note(at(0), Sign::Failed(failure()));
    recovery.note(at(1), Sign::Retrying(failure()));
    recovery.note(at(29), Sign::Failed(failure()));
    assert!(recovery.is_try_due(at(30)));
    // The agent may not be at its prompt, and there is then nothing to wake up for.
    assert_eq!(recovery.step(at(1000)), None);
    assert!(recovery.is_try_due(at(1000)));
}

#[test]
fn a_try_of_which_nothing_is_heard_is_followed_by_another() {
    let mut recovery = recovery();
    recovery.note(at(0), Sign::Failed(failure()));
    recovery.tried(at(30));
    assert!(!recovery.is_waiting());
    assert_eq!(recovery.step(at(30)), Some(at(90)));
}

#[test]
fn a_clis_own_retries_count_once_they_last_are_left_to_it_and_lapse() {
    let mut recovery = recovery();
    recovery.note(at(0), Sign::Retrying(failure()));
    recovery.note(at(9), Sign::Retrying(failure()));
    assert!(recovery.outage().is_none() && !recovery.take_news());

    recovery.note(at(10), Sign::Retrying(failure()));
    assert!(recovery.outage().is_some() && !recovery.is_try_due(at(99)));
    assert_eq!(recovery.step(at(10)), Some(at(100)));
    assert_eq!(recovery.step(at(100)), None);
    assert!(recovery.outage().is_none());
}

#[test]
fn a_long_wait_counts_at_once_and_for_as_long_as_it_lasts() {
    let mut recovery = recovery();
    recovery.note(at(0), Sign::Retrying(limit(Some(3600))));
    assert_eq!(recovery.step(at(3000)), Some(at(3690)));
    assert!(recovery.outage().is_some());
}

#[test]
fn outages_that_follow_each_other_closely_are_news_once() {
    let mut recovery = recovery();
    let mut news = Vec::new();
    for second in [0, 100, 600, 1300] {
        recovery.note(at(second), Sign::Failed(failure()));
        news.push(recovery.take_news());
        recovery.tried(at(second + 30));
        recovery.note(at(second + 31), Sign::Failed(failure()));
        assert!(!recovery.take_news());
        recovery.note(at(second + 40), Sign::Answered);
    }
    assert_eq!(news, [true, false, false, true]);
}

#[test]
fn with_no_pause_set_or_an_endless_one_nothing_is_tried() {
    for first_pause in [None, Some(Duration::MAX)] {
        let mut recovery = Recovery::new(first_pause);
        recovery.note(at(0), Sign::Failed(limit(Some(60))));
        assert!(recovery.outage().is_some() && !recovery.is_try_due(at(1_000_000_000)));
    }
}
