//! Gemini records no failed request, so its screen and its last words have to tell.
//!
//! In a terminal it retries for ever after a server's error or a rate limit, and is left to do so. At a usage
//! limit it opens a menu. The way out of that is never one that changes the model or buys anything.

use jiff::civil::Time;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use serde_json::Value;

use super::{Gemini, find_input, shows_progress};
use crate::clis::outage::{Fault, FaultKind, Menu, OutageSigns, Sign};
use crate::clis::screens::{Dialog, ENTER, Reading, Screens, foot_of, lines_of};
use crate::process::screen::Screen;

const AT_LIMIT: &str = "Usage limit reached for";
const OVERLOADED: &str = "We are currently experiencing high demand";
const KEEP_TRYING: &str = "Keep trying";
const STOP: &str = "Stop";

/// Not every menu offers to keep trying.
const MENUS: Screens = Screens {
    dialogs: &[
        Dialog { question: AT_LIMIT, answer: KEEP_TRYING, is_about_bypass: false },
        Dialog { question: OVERLOADED, answer: KEEP_TRYING, is_about_bypass: false },
        Dialog { question: AT_LIMIT, answer: STOP, is_about_bypass: false },
    ],
    find_input,
    shows_progress,
};

/// With output in JSON it exits with the HTTP status, of which an exit status keeps the low byte.
const EXIT_ON_429: i32 = 429 % 256;
/// A time of day that has only just passed is today's, since Gemini leaves the seconds out.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(10);

impl OutageSigns for Gemini {
    fn read_record(&self, line: &Value, _now: Timestamp) -> Option<Sign> {
        (line["type"] == "gemini").then_some(Sign::Answered)
    }

    fn read_retry(&self, screen: &Screen) -> Option<Fault> {
        let progress = foot_of(screen).into_iter().rfind(|line| shows_progress(line))?;
        // A hint may be drawn over the start of the line.
        if progress.contains("Cooling down...") {
            return Some(Fault::new(FaultKind::Limit, "Rate limit reached"));
        }
        let is_retrying =
            progress.contains("This is taking a bit longer") || progress.contains("Trying to reach");
        is_retrying.then(|| Fault::new(FaultKind::Failure, "Its requests to the model keep failing"))
    }

    fn read_menu(&self, screen: &Screen, now: &ZonedDateTime) -> Option<Menu> {
        // A command that it asks to run may hold any words, but does not decide the last choice.
        let foot = foot_of(screen);
        let choices: Vec<&str> = foot.iter().filter_map(|line| choice_in(line)).collect();
        if !choices.last()?.starts_with(STOP) {
            return None;
        }
        let Reading::Answerable(key) = MENUS.read(screen, false) else { return None };

        let lines = lines_of(screen);
        let heading = lines.iter().rposition(|line| line.contains(AT_LIMIT) || line.contains(OVERLOADED))?;
        let until = lines[heading..].iter().find_map(|line| reset_time(line, now));
        let fault = Fault { until, ..Fault::of_words(lines[heading]) };
        Some(Menu { fault, key, is_try: key == ENTER && choices.contains(&KEEP_TRYING) })
    }

    /// Its last line is like `An unexpected critical error occurred: Too many requests (Status: 429)`.
    fn read_exit(&self, code: i32, last_output: &str) -> Option<Fault> {
        if code == EXIT_ON_429 {
            return Some(Fault::new(FaultKind::Limit, "Too many requests"));
        }
        let last_line = last_output.trim_end().lines().last()?;
        let (_, error) = last_line.split_once("critical error occurred:")?;
        let (reason, status) = error.rsplit_once("(Status: ")?;
        Fault::of_status(status.split_once(')')?.0.parse().ok()?, reason)
    }

    fn drops_unanswered_prompts(&self) -> bool {
        true
    }
}

/// The words of a line like `● 1. Keep trying`.
fn choice_in(line: &str) -> Option<&str> {
    let (number, words) = line.trim_start_matches(['●', ' ']).split_once(". ")?;
    number.parse::<u8>().is_ok().then_some(words)
}

/// Reads `Access resets at 6:54 PM UTC.`, which is in the zone of this machine.
fn reset_time(line: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let words: Vec<&str> = line.strip_prefix("Access resets at")?.split_whitespace().take(2).collect();
    let time = Time::strptime("%I:%M %p", words.join(" ")).ok()?;

    let today = now.with().time(time).build().ok()?;
    let is_past = now.duration_since(&today) > JUST_PASSED;
    let reset = if is_past { today.tomorrow().ok()? } else { today };
    Some(reset.timestamp())
}
