//! OpenCode's spending, from the `message.updated` events that our plugin writes down. An answer has several.

use jiff::Timestamp;
use serde_json::Value;

use super::OpenCode;
use crate::base::Tokens;
use crate::clis::meter::{Meter, Response, Spending, count, text};

impl Meter for OpenCode {
    fn read(&self, line: &Value) -> Option<Spending> {
        let message = &line["properties"]["info"];
        if line["type"] != "message.updated" || message["role"] != "assistant" {
            return None;
        }
        let usage = &message["tokens"];

        Some(Spending::Response(Response {
            id: text(&message["id"])?,
            at: Timestamp::from_millisecond(message["time"]["created"].as_i64()?).ok()?,
            model: format!("{}/{}", message["providerID"].as_str()?, message["modelID"].as_str()?),
            tokens: Tokens {
                input: count(&usage["input"]),
                cache_read: count(&usage["cache"]["read"]),
                cache_write: count(&usage["cache"]["write"]),
                output: count(&usage["output"]).saturating_add(count(&usage["reasoning"])),
            },
            // It also says 0 of a model whose price it does not know.
            cents: message["cost"].as_f64().filter(|dollars| *dollars > 0.0).map(|dollars| dollars * 100.0),
            conversation: None,
        }))
    }
}
