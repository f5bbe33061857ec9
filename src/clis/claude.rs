//! Claude Code.

use std::process::Command;

use serde_json::json;

use super::agent_cli::{AgentCli, ConversationSource, Mode, ProviderVariables, Resuming, has_any};
use super::permissions::Permissions;
use super::screens::{Dialog, Input, Screens, typed_between_rules};
use crate::base::{Environment, Error, Result};

const SPINNER: [char; 7] = ['·', '✢', '✳', '✶', '✻', '✽', '*'];
const HOOK_SECONDS: u32 = 24 * 60 * 60;

pub struct Claude;

impl AgentCli for Claude {
    fn names(&self) -> &'static [&'static str] {
        &["claude", "claude-code"]
    }

    fn headless(&self) -> Mode {
        Mode { flags: &["-p"], ..self.interactive() }
    }

    fn interactive(&self) -> Mode {
        // Without it, `--allowedTools` would take the prompt for one more rule.
        Mode::prompt_after(&["--"])
    }

    fn headless_words(&self) -> &'static [&'static str] {
        &["-p", "--print"]
    }

    fn provider_variables(&self) -> Option<ProviderVariables> {
        Some(ProviderVariables { endpoint: "ANTHROPIC_BASE_URL", key: "ANTHROPIC_AUTH_TOKEN" })
    }

    /// It refuses to start where it finds these.
    fn private_variables(&self) -> &'static [&'static str] {
        &["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION"]
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--dangerously-skip-permissions")
    }

    fn check_bypass(&self, environment: &Environment) -> Result<()> {
        let is_in_sandbox = environment.get("IS_SANDBOX").as_deref() == Some("1");
        if rustix::process::getuid().is_root() && !is_in_sandbox {
            return Err(Error::refused("Claude Code refuses to skip permissions as root").hint(
                "run as another user, or pass --no-skip-permissions and name what it needs with --allow",
            ));
        }
        Ok(())
    }

    /// It allows git's commands that only read by itself, and knows to ask about `--output`.
    fn apply_permissions(&self, permissions: &Permissions, command: &mut Command) -> Result<()> {
        if !has_any(command, &["--permission-mode"]) {
            command.args(["--permission-mode", "acceptEdits"]);
        }
        let rules = permissions.commands().map(|start| format!("Bash({start} *)"));
        command.arg("--allowedTools").args(rules);
        Ok(())
    }

    fn resuming(&self) -> Option<Resuming> {
        Some(Resuming {
            argument: "--resume",
            source: ConversationSource::Chosen,
            needs_prompt_pasted: false,
        })
    }

    /// It runs the hook in the background, and starts a turn if that exits with 2.
    fn add_waking_hook(&self, hook: &str, command: &mut Command) {
        if has_any(command, &["--settings"]) {
            return;
        }
        let hook =
            json!({ "type": "command", "command": hook, "asyncRewake": true, "timeout": HOOK_SECONDS });
        let settings = json!({ "hooks": { "Stop": [{ "hooks": [hook] }] } });
        command.arg("--settings").arg(settings.to_string());
    }

    fn screens(&self) -> Option<&'static Screens> {
        Some(&Screens {
            dialogs: &[
                Dialog { question: "Trust this", answer: "Yes, I trust this", is_about_bypass: false },
                Dialog {
                    question: "Bypass Permissions mode",
                    answer: "Yes, I accept",
                    is_about_bypass: true,
                },
            ],
            find_input,
            shows_progress,
        })
    }
}

fn find_input(foot: &[&str]) -> Option<Input> {
    let typed = typed_between_rules(foot, '❯')?;
    Some(Input { is_empty: typed.is_empty() })
}

/// It shows a spinner and a verb, such as `✶ Thinking…`, or says how to interrupt.
fn shows_progress(line: &str) -> bool {
    let verb = line.strip_prefix(SPINNER).and_then(|rest| rest.split_whitespace().next());
    verb.is_some_and(|verb| verb.ends_with('…'))
        || line.contains("· esc to int")
        || line.starts_with("esc to int")
}
