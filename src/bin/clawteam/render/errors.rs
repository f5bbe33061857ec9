//! An error as its cause and its hint, and the errors that several front ends raise.

use clawteam::Error;
use clawteam::mailbox::Sent;
use serde_json::{Value, json};

use crate::render::hints::{self, FrontEnd};

/// The cause, and under it the hint if there is one.
pub fn with_hint(error: &Error, front_end: FrontEnd) -> String {
    match hints::of(error, front_end) {
        Some(hint) => format!("{error}\nhint: {hint}"),
        None => error.to_string(),
    }
}

pub fn as_json(error: &Error, front_end: FrontEnd) -> Value {
    json!({ "error": error.message, "hint": hints::of(error, front_end), "kind": error.kind })
}

/// For a result that JSON cannot hold, such as a path that is not UTF-8.
pub fn has_no_json_form(cause: serde_json::Error) -> Error {
    Error::invalid(format!("cannot be shown as JSON: {cause}")).caused_by(cause)
}

/// For a question that has had no reply in time.
pub fn unanswered(to: &str, question: &Sent) -> Error {
    Error::unavailable(format!("{to} has yet to answer message {}", question.message.id))
}
