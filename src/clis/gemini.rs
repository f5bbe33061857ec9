//! Gemini CLI.

use std::process::Command;

use serde_json::json;

use super::agent_cli::{AgentCli, ConversationSource, Mode, ProviderVariables, Resuming, has_any};
use super::permissions::Permissions;
use super::screens::{Input, Screens};
use crate::base::{Error, Result};

/// Its trust dialog restarts it, and the prompt would then run twice.
const NO_TRUST_DIALOG: &[&str] = &["--skip-trust"];

pub struct Gemini;

impl AgentCli for Gemini {
    fn names(&self) -> &'static [&'static str] {
        &["gemini"]
    }

    fn headless(&self) -> Mode {
        Mode { flags: NO_TRUST_DIALOG, ..Mode::prompt_after(&["-p"]) }
    }

    fn interactive(&self) -> Mode {
        Mode { flags: NO_TRUST_DIALOG, ..Mode::prompt_after(&["-i"]) }
    }

    fn headless_words(&self) -> &'static [&'static str] {
        &["-p", "--prompt"]
    }

    fn provider_variables(&self) -> Option<ProviderVariables> {
        Some(ProviderVariables { endpoint: "GOOGLE_GEMINI_BASE_URL", key: "GEMINI_API_KEY" })
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--yolo")
    }

    fn apply_permissions(&self, permissions: &Permissions, command: &mut Command) -> Result<()> {
        if !has_any(command, &["--approval-mode", "-y"]) {
            command.args(["--approval-mode", "auto_edit"]);
        }
        command.arg("--policy").arg(&permissions.policy_file);
        Ok(())
    }

    /// Of two rules that match, that of the higher priority wins.
    fn policy(&self, permissions: &Permissions) -> Result<Option<String>> {
        let tool = "run_shell_command";
        let allowed: Vec<&str> = permissions.commands_and_reading_git().collect();
        let rules = json!({ "rule": [
            { "toolName": tool, "commandPrefix": allowed, "decision": "allow", "priority": 100 },
            { "toolName": tool, "commandRegex": "git .*--output", "decision": "ask_user", "priority": 101 },
        ] });
        let policy =
            toml::to_string(&rules).map_err(|cause| Error::invalid(cause.to_string()).caused_by(cause))?;
        Ok(Some(policy))
    }

    fn resuming(&self) -> Option<Resuming> {
        Some(Resuming { argument: "--resume", source: ConversationSource::Chosen, needs_prompt_pasted: true })
    }

    fn screens(&self) -> Option<&'static Screens> {
        Some(&Screens { dialogs: &[], find_input, shows_progress })
    }
}

fn find_input(foot: &[&str]) -> Option<Input> {
    let typed = foot.iter().rev().take(5).find_map(|line| line.strip_prefix(['>', '*']))?;
    let is_empty = typed.trim_start().starts_with("Type your message");
    // The same sign marks what was said earlier, so text counts only above the footer. That can be
    // turned off, so an empty box counts without it.
    let has_footer = foot.iter().rev().take(3).any(|line| line.starts_with("workspace"));
    (is_empty || has_footer).then_some(Input { is_empty })
}

fn shows_progress(line: &str) -> bool {
    line.contains("(esc to cancel")
}
