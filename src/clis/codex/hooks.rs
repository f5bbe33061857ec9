//! Giving Codex our hook for one launch, beside the user's own.
//!
//! It runs a hook only if its settings hold a hash of that very hook, so the trust that goes with ours covers no other.

use std::process::Command;

use ring::digest::{SHA256, digest};
use serde_json::json;

use super::config::OwnConfig;
use crate::clis::project;
use crate::clis::signals::{self, HOOK_SECONDS, PERMISSION_REQUEST, SESSION_START};

/// Each event's name in the settings, and in the record of trust.
const EVENTS: [(&str, &str); 2] =
    [(SESSION_START, "session_start"), (PERMISSION_REQUEST, "permission_request")];

pub fn add(hook: &[String], own: &OwnConfig, command: &mut Command) {
    // Ours would replace any hook that the user gives in the same way.
    let overrides = project::flag_values(command, &["-c", "--config"]);
    if overrides.iter().any(|setting| setting.trim_start().starts_with("hooks")) {
        return;
    }

    // It waits for all its hooks before anything else decides, so ours would hold the user's approver up.
    let leaves_prompts = own.has_own_approver(command);

    let line = signals::shell_line(hook);
    let quoted_line = toml::Value::from(line.as_str());
    let mut trusted = Vec::new();
    for (event, name) in EVENTS {
        if event == PERMISSION_REQUEST && leaves_prompts {
            continue;
        }
        let handler = format!(r#"{{type="command",command={quoted_line},timeout={HOOK_SECONDS}}}"#);
        command.arg("-c").arg(format!("hooks.{event}=[{{hooks=[{handler}]}}]"));

        let hash = hash_of(name, &line);
        trusted
            .push(format!(r#""/<session-flags>/config.toml:{name}:0:0"={{trusted_hash="sha256:{hash}"}}"#));
    }
    command.arg("-c").arg(format!("hooks.state={{{}}}", trusted.join(",")));
}

/// Codex hashes exactly this JSON, with the keys in this order.
fn hash_of(event_name: &str, line: &str) -> String {
    let handler = json!({ "async": false, "command": line, "timeout": HOOK_SECONDS, "type": "command" });
    let hook = json!({ "event_name": event_name, "hooks": [handler] });
    data_encoding::HEXLOWER.encode(digest(&SHA256, hook.to_string().as_bytes()).as_ref())
}
