//! OpenCode tells our plugin of each retry. It waits for as long as its provider asks, even for hours, and is
//! left to do so.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::OpenCode;
use crate::clis::outage::{Fault, FaultKind, OutageSigns, Sign};

/// Its own pauses are shorter than this, so a longer one is the provider's word on when a limit ends.
const LONG_WAIT: SignedDuration = SignedDuration::from_secs(60);

impl OutageSigns for OpenCode {
    fn read_record(&self, line: &Value, now: Timestamp) -> Option<Sign> {
        let event = &line["properties"];
        match line["type"].as_str()? {
            "session.status" if event["status"]["type"] == "retry" => {
                retry_of(&event["status"], now).map(Sign::Retrying)
            }
            "session.error" => fault_of(&event["error"]).map(Sign::Failed),
            "message.updated" => {
                let message = &event["info"];
                let is_answer = message["finish"].is_string() && message["error"].is_null();
                is_answer.then_some(Sign::Answered)
            }
            _ => None,
        }
    }
}

/// It does not give the status of a request that it retries.
fn retry_of(status: &Value, now: Timestamp) -> Option<Fault> {
    let fault = Fault::of_words(status["message"].as_str()?);
    let next_try = Timestamp::from_millisecond(status["next"].as_i64()?).ok()?;
    let is_long_wait = next_try.duration_since(now) >= LONG_WAIT;
    Some(Fault { until: is_long_wait.then_some(next_try), ..fault })
}

fn fault_of(error: &Value) -> Option<Fault> {
    let details = &error["data"];
    let reason = details["message"].as_str()?;
    match details["statusCode"].as_u64() {
        Some(status) => Fault::of_status(status, reason),
        None if details["isRetryable"] == true => Some(Fault::new(FaultKind::Failure, reason)),
        None => None,
    }
}
