//! Claude Code writes a turn's failure into its transcript, as a message that no model sent.

use jiff::Timestamp;
use serde_json::Value;

use super::{Claude, SPINNER};
use crate::clis::outage::{Fault, FaultKind, OutageSigns, Sign, time_in_seconds};
use crate::clis::screens::foot_of;
use crate::process::screen::Screen;

/// What stands in for the model in a message that Claude Code wrote itself.
const NO_MODEL: &str = "<synthetic>";

impl OutageSigns for Claude {
    fn read_record(&self, line: &Value, _now: Timestamp) -> Option<Sign> {
        if line["type"] != "assistant" || line["isSidechain"] == true {
            return None;
        }
        if line["isApiErrorMessage"] != true {
            return (line["message"]["model"] != NO_MODEL).then_some(Sign::Answered);
        }

        let reason = line["message"]["content"][0]["text"].as_str().unwrap_or_default();
        let fault = match line["error"].as_str()? {
            "rate_limit" => Fault::new(FaultKind::Limit, reason),
            "server_error" => Fault::new(FaultKind::Failure, reason),
            _ => Fault::of_status(line["apiErrorStatus"].as_u64()?, reason)?,
        };
        Some(Sign::Failed(Fault { until: time_in_seconds(&line["quotaLimits"]["resetsAt"]), ..fault }))
    }

    /// It shows `✻ 500 Internal server error · retrying in 9s · attempt 5/10`.
    fn read_retry(&self, screen: &Screen) -> Option<Fault> {
        let progress = foot_of(screen).into_iter().rev().find_map(|line| line.strip_prefix(SPINNER))?;
        let (reason, _) = progress.split_once(" · retrying in ")?;
        // It also retries after a 401, which is a matter for a person.
        match reason.split_whitespace().next()?.parse() {
            Ok(status) => Fault::of_status(status, reason),
            Err(_) => Some(Fault::of_words(reason)),
        }
    }
}
