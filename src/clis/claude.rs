//! Claude Code.

mod git_options;
mod left_behind;
mod meter;
mod outage;
mod placeholders;
mod sandbox;
mod settings;
mod shell_line;

use std::process::Command;

use serde_json::json;

pub use self::git_options::check_tool_call;
use self::settings::OwnSettings;
use super::agent_cli::{AgentCli, ConversationSource, Mode, Needs, ProviderVariables, Resuming, has_any};
use super::meter::Meter;
use super::outage::OutageSigns;
use super::permissions::{Permissions, guarded};
use super::project;
use super::screens::{Dialog, Input, Screens, typed_between_rules};
use super::signals::{self, Prompting};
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

    fn mark_on_commands(&self) -> Option<&'static str> {
        Some("CLAUDECODE")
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
            let own = OwnSettings::of(command, &permissions.users_folders);
            command.args(["--permission-mode", own.strict_mode().unwrap_or("acceptEdits")]);
        }

        // An allowed command runs even in plan mode.
        let mode = project::flag_values(command, &["--permission-mode"]).pop();
        let starts: Vec<&str> = match mode.as_deref() {
            Some("plan") => permissions.commands_for_planning().collect(),
            _ => permissions.commands().collect(),
        };
        command.arg("--allowedTools").args(starts.iter().map(|start| format!("Bash({start} *)")));
        Ok(())
    }

    /// It joins the lists in these settings to the user's own, and their denials win.
    fn add_settings(&self, needs: &Needs, command: &mut Command) -> Result<()> {
        let permissions = needs.permissions;
        let has_sandbox = OwnSettings::of(command, &permissions.users_folders).has_sandbox();
        if has_sandbox {
            sandbox::prepare(needs, command)?;
        } else if !permissions.bypass {
            // It could write a hook, which its next commit would run unconfined. A rule that only asks
            // does not hold for `cp` or a redirection.
            let names = guarded::names(command);
            command.arg("--disallowedTools");
            for name in names {
                command.args([format!("Edit(**/{name})"), format!("Edit(**/{name}/**)")]);
            }
        }

        // A second `--settings` would replace the user's.
        if has_any(command, &["--settings"]) {
            left_behind::require_none(command, &permissions.users_folders)?;
            if has_sandbox {
                sandbox::open_by_flag(permissions, command)?;
            }
            return Ok(());
        }

        let mut settings = left_behind::restrictions(command, &permissions.users_folders);
        if has_sandbox {
            sandbox::open_in_settings(permissions, &mut settings["sandbox"]);
        }
        if !permissions.bypass {
            settings["hooks"]["PreToolUse"] = json!([git_options::hook(needs)]);
        }
        if let Some(hook) = needs.waking_hook {
            // It runs the hook in the background, and starts a turn if that exits with 2.
            let hook =
                json!({ "type": "command", "command": hook, "asyncRewake": true, "timeout": HOOK_SECONDS });
            settings["hooks"]["Stop"] = json!([{ "hooks": [hook] }]);
        }
        let line = signals::shell_line(needs.signal_hook);
        let hook = json!({ "type": "command", "command": line, "timeout": signals::HOOK_SECONDS });
        for event in [signals::SESSION_START, signals::PERMISSION_REQUEST] {
            settings["hooks"][event] = json!([{ "hooks": [hook] }]);
        }
        if needs.waking_hook.is_some() {
            for event in signals::AFTER_CALL {
                settings["hooks"][event] = json!([{ "hooks": [hook] }]);
            }
        }
        command.arg("--settings").arg(settings.to_string());
        Ok(())
    }

    fn note_on_restrictions(&self, command: &Command) -> Option<String> {
        if has_any(command, &["--permission-mode"]) {
            return None;
        }
        let own = OwnSettings::of(command, &[]);
        let mode = own.strict_mode()?;
        Some(format!(
            "Your own permission mode for Claude Code, '{mode}', is kept, so it does not edit unasked. \
             To let it, end the spawn with `-- claude --permission-mode acceptEdits`."
        ))
    }

    fn resuming(&self) -> Option<Resuming> {
        Some(Resuming {
            argument: "--resume",
            source: ConversationSource::Chosen,
            needs_prompt_pasted: false,
        })
    }

    fn prompting(&self) -> Option<Prompting> {
        Some(Prompting::BesideDialog)
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&Self)
    }

    fn outage_signs(&self) -> Option<&'static dyn OutageSigns> {
        Some(&Self)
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
    // An empty box has these words after a turn that failed.
    Some(Input { is_empty: typed.is_empty() || typed == "Send a message to try again" })
}

/// It shows a spinner and a verb, such as `✶ Thinking…`, or says how to interrupt.
fn shows_progress(line: &str) -> bool {
    let verb = line.strip_prefix(SPINNER).and_then(|rest| rest.split_whitespace().next());
    verb.is_some_and(|verb| verb.ends_with('…'))
        || line.contains("· esc to int")
        || line.starts_with("esc to int")
}
