//! Codex runs no hook when a turn fails, but the turn's last record has the error.

use jiff::Timestamp;
use serde_json::Value;

use super::{Codex, shows_progress};
use crate::clis::outage::{Fault, FaultKind, OutageSigns, Sign, time_in_seconds};
use crate::clis::screens::foot_of;
use crate::process::screen::Screen;

impl OutageSigns for Codex {
    fn read_record(&self, line: &Value, _now: Timestamp) -> Option<Sign> {
        if line["type"] == "token_usage_record" {
            return Some(Sign::Answered);
        }
        let event = &line["payload"];
        match event["type"].as_str()? {
            "token_count" => end_of_limit(&event["rate_limits"]).map(Sign::UsedUpUntil),
            "task_complete" if event["error"].is_null() => Some(Sign::Answered),
            "task_complete" => fault_of(&event["error"]).map(Sign::Failed),
            _ => None,
        }
    }

    /// It shows `◦ Reconnecting... 2/5 (9s • esc to interrupt)`, and the reason below that.
    fn read_retry(&self, screen: &Screen) -> Option<Fault> {
        let foot = foot_of(screen);
        let progress = foot.iter().rposition(|line| shows_progress(line))?;
        if !foot[progress].contains("Reconnecting...") {
            return None;
        }
        let reason = foot.get(progress + 1).and_then(|line| line.strip_prefix('└'));
        Some(Fault::of_words(reason.unwrap_or("Reconnecting")))
    }
}

/// A plan has a short window and a long one, and both must have room.
fn end_of_limit(limits: &Value) -> Option<Timestamp> {
    let is_used_up = |window: &&Value| window["used_percent"].as_f64().is_some_and(|used| used >= 100.0);
    let used_up = [&limits["primary"], &limits["secondary"]].into_iter().filter(is_used_up);
    used_up.filter_map(|window| time_in_seconds(&window["resets_at"])).max()
}

fn fault_of(error: &Value) -> Option<Fault> {
    let reason = error["message"].as_str().unwrap_or_default();
    match &error["codex_error_info"] {
        Value::String(kind) => match kind.as_str() {
            "usage_limit_exceeded" | "rate_limit_exceeded" => Some(Fault::new(FaultKind::Limit, reason)),
            "internal_server_error" | "server_overloaded" => Some(Fault::new(FaultKind::Failure, reason)),
            _ => None,
        },
        // Each kind of failed request has the status, which is null if there was no answer.
        Value::Object(kinds) => match kinds.values().next()?.get("http_status_code")?.as_u64() {
            Some(status) => Fault::of_status(status, reason),
            None => Some(Fault::new(FaultKind::Failure, reason)),
        },
        _ => None,
    }
}
