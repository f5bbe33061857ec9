//! Gemini's spending, from `tmp/<project>/chats/session-<time>-<start of the conversation's id>.jsonl`.
//!
//! It writes an answer again each time that it changes, and names no price.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Gemini;
use crate::base::{Environment, Tokens};
use crate::clis::meter::{Meter, Response, Spending, count, entries_of, records_in, text, time};

const ID_CHARACTERS_IN_NAME: usize = 8;

impl Meter for Gemini {
    fn read(&self, line: &Value) -> Option<Spending> {
        if line["type"] != "gemini" {
            return None;
        }
        let usage = &line["tokens"];

        // Its input includes what was cached. What its built-in tools read, and its thoughts, are extra.
        let cache_read = count(&usage["cached"]);
        let input = count(&usage["input"]).saturating_sub(cache_read).saturating_add(count(&usage["tool"]));
        let output = count(&usage["output"]).saturating_add(count(&usage["thoughts"]));

        Some(Spending::Response(Response {
            id: text(&line["id"])?,
            at: time(&line["timestamp"])?,
            model: text(&line["model"]).unwrap_or_default(),
            tokens: Tokens { input, cache_read, cache_write: 0, output },
            cents: None,
            conversation: None,
        }))
    }

    fn projects_folder(&self, environment: &Environment) -> Option<PathBuf> {
        let home = environment.get("GEMINI_CLI_HOME").map(PathBuf::from).or(environment.home().ok())?;
        Some(home.join(".gemini/tmp"))
    }

    fn find_records(&self, projects_folder: &Path, conversation: &str) -> Vec<PathBuf> {
        let ending = format!("-{conversation:.ID_CHARACTERS_IN_NAME$}.jsonl");
        let chats = entries_of(projects_folder).flat_map(|project| entries_of(&project.join("chats")));
        chats.filter(|path| path.to_string_lossy().ends_with(&ending)).collect()
    }

    fn subagent_records(&self, record: &Path) -> Vec<PathBuf> {
        match conversation_of(record) {
            Some(conversation) => records_in(&record.with_file_name(conversation)),
            None => Vec::new(),
        }
    }
}

/// The whole id, which the first line has.
fn conversation_of(record: &Path) -> Option<String> {
    let first_line = BufReader::new(File::open(record).ok()?).lines().next()?.ok()?;
    let header: Value = serde_json::from_str(&first_line).ok()?;
    text(&header["sessionId"]).filter(|id| uuid::Uuid::try_parse(id).is_ok())
}
