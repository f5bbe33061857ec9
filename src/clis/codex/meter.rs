//! Codex's spending, from the `token_usage_record` that it writes for each response. It names no price.

use serde_json::Value;

use super::Codex;
use crate::base::Tokens;
use crate::clis::meter::{Meter, Response, Spending, count, text, time};

impl Meter for Codex {
    fn read(&self, line: &Value) -> Option<Spending> {
        if line["type"] != "token_usage_record" {
            return None;
        }
        let record = &line["payload"];
        let usage = &record["usage"];

        // Its input includes what was cached, and its output includes the reasoning.
        let cache_read = count(&usage["cached_input_tokens"]);
        let cache_write = count(&usage["cache_write_input_tokens"]);
        let input = count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);

        Some(Spending::Response(Response {
            // A local server may give every response the same id, but the thread's total only grows.
            id: format!("{} {}", record["response_id"], record["thread_token_usage"]["total_tokens"]),
            at: time(&line["timestamp"])?,
            model: text(&record["model"]).unwrap_or_default(),
            tokens: Tokens { input, cache_read, cache_write, output: count(&usage["output_tokens"]) },
            cents: None,
            conversation: None,
        }))
    }
}
