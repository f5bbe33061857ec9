//! Reading the settings that the user has given a CLI, so that ours can add to them.

use std::path::Path;

use clawteam_transport::durable;
use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::base::{Error, Result};

/// The settings in `file`, which are `null` if there is no such file.
pub fn read_settings(file: &Path) -> Result<Value> {
    match durable::read(file)? {
        Some(bytes) => parse_settings(&String::from_utf8_lossy(&bytes), &file.to_string_lossy()),
        None => Ok(Value::Null),
    }
}

/// Reads JSON that may hold comments. `source` names it in an error.
pub fn parse_settings(text: &str, source: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    jsonc_parser::parse_to_serde_value(text, &ParseOptions::default()).map_err(|cause| {
        Error::invalid(format!("{source} cannot be read, so its rules cannot be kept: {cause}"))
            .hint("correct it")
            .caused_by(cause)
    })
}
