//! OpenCode.

mod meter;
mod outage;
mod plugin;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::agent_cli::{AgentCli, ConversationSource, Mode, Needs, Resuming};
use super::meter::Meter;
use super::outage::OutageSigns;
use super::permissions::Permissions;
use super::screens::{Input, Screens};
use super::signals::Prompting;
use crate::base::{Environment, Result};

pub struct OpenCode;

impl AgentCli for OpenCode {
    fn names(&self) -> &'static [&'static str] {
        &["opencode"]
    }

    fn headless(&self) -> Mode {
        Mode { subcommand: Some("run"), ..Mode::prompt_after(&[]) }
    }

    fn interactive(&self) -> Mode {
        Mode::prompt_after(&["--prompt"])
    }

    fn headless_words(&self) -> &'static [&'static str] {
        &["run"]
    }

    fn mark_on_commands(&self) -> Option<&'static str> {
        Some("OPENCODE")
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--auto")
    }

    /// It allows everything unless told otherwise, and rules in a variable would replace the user's.
    fn apply_permissions(&self, permissions: &Permissions, command: &mut Command) -> Result<()> {
        plugin::add_rules(permissions, command)
    }

    fn add_settings(&self, needs: &Needs, command: &mut Command) -> Result<()> {
        plugin::add_signals(needs, command)
    }

    fn resuming(&self) -> Option<Resuming> {
        let source = ConversationSource::Listed(latest_conversation);
        Some(Resuming { argument: "--session", source, needs_prompt_pasted: true })
    }

    fn prompting(&self) -> Option<Prompting> {
        Some(Prompting::InStepWithDialog)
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

/// Its own `--continue` takes the latest in the whole repository, which may be a teammate's.
fn latest_conversation(environment: &Environment, program: &Path, worktree: &Path) -> Option<String> {
    let worktree = worktree.canonicalize().ok()?;
    let mut list = environment.command(program);
    list.args(["session", "list", "--format", "json"]).current_dir(&worktree);
    // It may exit holding the lock on its packages, for which the agent's plugin would wait a minute.
    let locks = tempfile::tempdir().ok()?;
    list.env("XDG_STATE_HOME", locks.path());
    let sessions: Vec<Value> = serde_json::from_slice(&list.output().ok()?.stdout).ok()?;

    let own = sessions.iter().find(|session| session["directory"].as_str() == worktree.to_str())?;
    own["id"].as_str().map(String::from)
}

/// The box has a bar down its left side, and an edge like `╹▀▀▀` below.
fn find_input(foot: &[&str]) -> Option<Input> {
    let edge = foot.iter().rposition(|line| line.starts_with('╹'))?;
    // A side bar may stand beside it.
    let width = foot[edge].chars().skip(1).take_while(|character| *character == '▀').count();
    let rows_upward = foot[..edge].iter().rev().map_while(|line| line.strip_prefix('┃'));

    // Its lowest row names the model.
    let is_empty = rows_upward.skip(1).take(3).all(|row| {
        let inside: String = row.chars().take(width).collect();
        inside.trim().is_empty() || inside.trim().starts_with("Ask anything")
    });
    Some(Input { is_empty })
}

fn shows_progress(line: &str) -> bool {
    line.starts_with(['⬝', '■']) || line.contains("  esc interrupt")
}
