//! The records and screens are cut down from those of the versions in `.ci/agents.sh`.

use jiff::{Timestamp, ZonedDateTime};
use serde_json::{Value, json};

use super::FaultKind::{self, Failure, Limit};
use super::{Fault, Menu, OutageSigns, Sign};
use crate::clis::screens::{DOWN, ENTER};
use crate::process::screen::Screen;

const NOW: i64 = 1_800_000_000;

fn signs(cli: &str) -> &'static dyn OutageSigns {
    crate::clis::of(&[cli.into()]).outage_signs().unwrap()
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn read(cli: &str, line: Value) -> Option<Sign> {
    signs(cli).read_record(&line, at(NOW))
}

fn failed(kind: FaultKind) -> Option<Sign> {
    Some(Sign::Failed(Fault::new(kind, "why")))
}

fn screen(text: &str) -> Screen {
    Screen { text: text.into(), cursor_row: None }
}

fn gemini_menu(lines: &[&str]) -> Option<Menu> {
    let framed: String = lines.iter().map(|line| format!("│ {line:50} │\n")).collect();
    let now: ZonedDateTime = "2027-01-04T18:00:30+01:00[+01:00]".parse().unwrap();
    signs("gemini").read_menu(&screen(&format!("╭──────╮\n{framed}╰──────╯\n")), &now)
}

#[test]
fn claude_code_records_a_limit_with_its_end_and_a_wrong_key_is_no_outage() {
    let error = |error: &str, status: u16| {
        let message = json!({ "model": "<synthetic>", "content": [{ "text": "why" }] });
        json!({ "type": "assistant", "isApiErrorMessage": true, "error": error, "apiErrorStatus": status, "message": message })
    };
    assert_eq!(read("claude", error("server_error", 500)), failed(Failure));
    assert_eq!(read("claude", error("authentication_failed", 401)), None);

    let mut limit = error("rate_limit", 429);
    limit["quotaLimits"] = json!({ "resetsAt": NOW + 60 });
    let fault = Fault { until: Some(at(NOW + 60)), ..Fault::new(Limit, "why") };
    assert_eq!(read("claude", limit), Some(Sign::Failed(fault)));

    let message_of = |model: &str| json!({ "type": "assistant", "message": { "model": model } });
    assert_eq!(read("claude", message_of("any")), Some(Sign::Answered));
    assert_eq!(read("claude", message_of("<synthetic>")), None);
}

#[test]
fn codex_records_each_kind_of_failure_and_the_end_of_the_longest_full_window() {
    let error = |info: Value| {
        let error = json!({ "message": "why", "codex_error_info": info });
        read("codex", json!({ "payload": { "type": "task_complete", "error": error } }))
    };
    let after_retries =
        |status: Value| json!({ "response_too_many_failed_attempts": { "http_status_code": status } });
    assert_eq!(error(json!("usage_limit_exceeded")), failed(Limit));
    assert_eq!(error(json!("internal_server_error")), failed(Failure));
    assert_eq!(error(json!("context_window_exceeded")), None);
    assert_eq!(error(after_retries(json!(429))), failed(Limit));
    assert_eq!(error(after_retries(Value::Null)), failed(Failure));
    assert_eq!(error(after_retries(json!(401))), None);

    let windows = |short: f64, long: f64| {
        let limits = json!({
            "primary": { "used_percent": short, "resets_at": 10 },
            "secondary": { "used_percent": long, "resets_at": 20 },
        });
        read("codex", json!({ "payload": { "type": "token_count", "rate_limits": limits } }))
    };
    assert_eq!(windows(99.0, 5.0), None);
    assert_eq!(windows(100.0, 5.0), Some(Sign::UsedUpUntil(at(10))));
    assert_eq!(windows(100.0, 100.0), Some(Sign::UsedUpUntil(at(20))));
}

#[test]
fn only_a_long_wait_of_opencode_is_the_end_of_a_limit() {
    let retry_in = |seconds: i64| {
        let status =
            json!({ "type": "retry", "message": "Too many requests", "next": (NOW + seconds) * 1000 });
        read("opencode", json!({ "type": "session.status", "properties": { "status": status } }))
    };
    let fault = Fault::new(Limit, "Too many requests");
    assert_eq!(retry_in(39), Some(Sign::Retrying(fault.clone())));
    assert_eq!(retry_in(3600), Some(Sign::Retrying(Fault { until: Some(at(NOW + 3600)), ..fault })));
}

#[test]
fn retries_are_read_from_the_line_of_progress_alone() {
    let retries = [
        ("claude", "✻ 500 Internal server error · retrying in 9s · attempt 5/10", Some(Failure)),
        ("claude", "✻ 401 Invalid key · retrying in 9s · attempt 5/10", None),
        ("claude", "● It said: 500 · retrying in 9s\n✶ Thinking…", None),
        (
            "codex",
            "◦ Reconnecting... 2/5 (9s • esc to interrupt)\n  └ We’re currently experiencing high demand",
            Some(Failure),
        ),
        ("codex", "Reconnecting... 2/5\n• Working (9s • esc to interrupt)", None),
        (
            "gemini",
            "? for shortcutseached. Cooling down... Retrying in 13s (Attempt 6/10) (esc to cancel, 1m 26s)",
            Some(Limit),
        ),
        (
            "gemini",
            " ⠼ This is taking a bit longer, we're still on it. (esc to cancel, 1m 26s)",
            Some(Failure),
        ),
        ("gemini", "Cooling down...\n ⠋ Thinking... (esc to cancel, 19s)", None),
    ];
    for (cli, text, kind) in retries {
        assert_eq!(signs(cli).read_retry(&screen(text)).map(|fault| fault.kind), kind, "{text}");
    }
}

#[test]
fn geminis_menu_is_left_by_trying_again_or_else_by_stopping_and_never_by_another_model() {
    let heading = "Usage limit reached for all Pro models.";
    let way_out = |choices: [&str; 2]| {
        let menu = gemini_menu(&[heading, choices[0], choices[1]]).unwrap();
        assert_eq!(menu.fault, Fault::new(Limit, heading));
        (menu.key, menu.is_try)
    };
    assert_eq!(way_out(["● 1. Keep trying", "  2. Stop"]), (ENTER, true));
    assert_eq!(way_out(["● 1. Switch to flash", "  2. Stop"]), (DOWN, false));
    assert_eq!(way_out(["  1. Switch to flash", "● 2. Stop"]), (ENTER, false));

    let permission = [heading, "Keep trying", "Allow execution of 'echo'?", "● 1. Allow once", "  2. No"];
    assert_eq!(gemini_menu(&permission), None);
}

#[test]
fn the_time_in_geminis_menu_is_tomorrows_unless_it_is_ahead_or_has_only_just_passed() {
    let until = |time: &str| {
        let resets = format!("Access resets at {time} GMT+1.");
        let menu = gemini_menu(&["Usage limit reached for pro.", &resets, "● 1. Keep trying", "  2. Stop"]);
        menu.unwrap().fault.until.unwrap().to_string()
    };
    assert_eq!(until("6:54\u{202f}PM"), "2027-01-04T17:54:00Z");
    assert_eq!(until("6:00 PM"), "2027-01-04T17:00:00Z");
    assert_eq!(until("9:15 AM"), "2027-01-05T08:15:00Z");
}

#[test]
fn gemini_says_in_its_last_line_why_it_exits() {
    let exit = |status: u16, after: &str| {
        let output = format!("An unexpected critical error occurred: why (Status: {status})\n{after}");
        signs("gemini").read_exit(1, &output).map(Sign::Failed)
    };
    assert_eq!(exit(429, ""), failed(Limit));
    assert_eq!(exit(503, ""), failed(Failure));
    assert_eq!(exit(400, ""), None);
    assert_eq!(exit(429, "Out of memory\n"), None);
}
