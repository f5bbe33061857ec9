//! Gemini CLI.

mod meter;
mod outage;
mod policy;
mod prompt;
mod their_policies;

use std::process::Command;

use super::agent_cli::{AgentCli, ConversationSource, Mode, ProviderVariables, Resuming, has_any};
use super::meter::Meter;
use super::outage::OutageSigns;
use super::permissions::Permissions;
use super::screens::{Input, Screens};
use super::signals::Prompting;
use crate::base::Result;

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

    fn mark_on_commands(&self) -> Option<&'static str> {
        Some("GEMINI_CLI")
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--yolo")
    }

    fn apply_permissions(&self, permissions: &Permissions, command: &mut Command) -> Result<()> {
        // The worktree may lack the file that says so.
        if !has_any(command, &["--approval-mode"])
            && their_policies::only_plans(command, &permissions.users_folders)?
        {
            command.args(["--approval-mode", "plan"]);
        }

        // `--policy` takes the place of the user's policies, so those are named too. They come first,
        // since of two rules of one priority the earlier wins.
        let mut paths = Vec::new();
        if !has_any(command, &["--policy"]) {
            paths = their_policies::in_force(command)?;
        }
        paths.push(policy::write_local_rules(permissions, command)?);
        paths.push(permissions.policy_file.clone());
        for path in paths {
            policy::require_no_comma(&path)?;
            command.arg("--policy").arg(path);
        }
        Ok(())
    }

    fn policy(&self, permissions: &Permissions) -> Result<Option<String>> {
        policy::text(permissions).map(Some)
    }

    fn note_on_restrictions(&self, command: &Command) -> Option<String> {
        // Settings that cannot be read fail the spawn later.
        let only_plans = their_policies::only_plans(command, &[]).ok()?;
        let note = "Your own plan mode for Gemini is kept, so it runs no command. \
                    To let it, end the spawn with `-- gemini --approval-mode auto_edit`.";
        (only_plans && !has_any(command, &["--approval-mode"])).then(|| note.into())
    }

    fn resuming(&self) -> Option<Resuming> {
        Some(Resuming { argument: "--resume", source: ConversationSource::Chosen, needs_prompt_pasted: true })
    }

    fn prompting(&self) -> Option<Prompting> {
        Some(Prompting::ByKeys(&prompt::KEYS))
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&Self)
    }

    fn outage_signs(&self) -> Option<&'static dyn OutageSigns> {
        Some(&Self)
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
