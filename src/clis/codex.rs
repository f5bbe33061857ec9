//! Codex.

mod config;
mod hooks;
mod meter;
mod outage;
mod rules;
mod variables;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use clawteam_transport::durable;

use self::config::{OwnConfig, Sandbox};
use super::agent_cli::{AgentCli, ConversationSource, Mode, Needs, ProviderVariables, Resuming, has_any};
use super::install::install;
use super::meter::Meter;
use super::outage::OutageSigns;
use super::permissions::Permissions;
use super::project;
use super::screens::{Dialog, Input, Screens, typed_between_rules};
use super::signals::Prompting;
use crate::base::Result;

const CONVERSATION_VARIABLE: &str = "CODEX_THREAD_ID";

pub struct Codex;

impl AgentCli for Codex {
    fn names(&self) -> &'static [&'static str] {
        &["codex", "codex-cli"]
    }

    fn headless(&self) -> Mode {
        Mode { subcommand: Some("exec"), flags: &["--skip-git-repo-check"], ..Mode::prompt_after(&[]) }
    }

    fn interactive(&self) -> Mode {
        // Under the shared daemon, every agent would run with the first one's name.
        Mode { flags: &["--no-daemon"], ..Mode::prompt_after(&[]) }
    }

    fn common_flags(&self) -> &'static [&'static str] {
        // A login shell would drop the PATH that finds this program.
        &["-c", "allow_login_shell=false"]
    }

    fn headless_words(&self) -> &'static [&'static str] {
        &["exec"]
    }

    fn provider_variables(&self) -> Option<ProviderVariables> {
        Some(ProviderVariables { endpoint: "OPENAI_BASE_URL", key: "OPENAI_API_KEY" })
    }

    fn private_variables(&self) -> &'static [&'static str] {
        &[CONVERSATION_VARIABLE]
    }

    fn mark_on_commands(&self) -> Option<&'static str> {
        Some(CONVERSATION_VARIABLE)
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--dangerously-bypass-approvals-and-sandbox")
    }

    /// It confines commands in a sandbox, instead of taking a list of them.
    fn apply_permissions(&self, permissions: &Permissions, command: &mut Command) -> Result<()> {
        rules::require_none_left_behind(command, &permissions.users_folders)?;

        let own = OwnConfig::of(command, &permissions.users_folders);
        let sandbox = own_sandbox(&own, command);
        if sandbox == Sandbox::ReadOnly {
            // The worktree may lack the file that says so.
            if own.is_read_only_by_project() {
                command.args(["-c", "sandbox_mode=read-only"]);
            }
            return Ok(());
        }
        if sandbox == Sandbox::Open && !has_any(command, &["-s", "--sandbox", "--approve-for-me"]) {
            command.args(["--sandbox", "workspace-write"]);
        }
        for folder in &permissions.writable_folders {
            // From inside the sandbox, a missing one could not be made.
            durable::create_dir(folder)?;
            command.arg("--add-dir").arg(folder);
        }
        Ok(())
    }

    fn add_settings(&self, needs: &Needs, command: &mut Command) -> Result<()> {
        if !needs.permissions.bypass {
            put_git_on_path(needs.programs, command)?;
        }

        let own = OwnConfig::of(command, &needs.permissions.users_folders);
        hooks::add(needs.signal_hook, &own, command);
        if let Some(policy) = own.environment_policy() {
            variables::pass_to_commands(policy, needs.environment, needs.programs, command);
        }
        for server in own.clawteam_servers() {
            variables::pass_to_server(server, needs.environment, command);
        }
        Ok(())
    }

    fn note_on_restrictions(&self, command: &Command) -> Option<String> {
        let own = OwnConfig::of(command, &[]);
        if own.is_held_back_by_distrust() {
            let note = "You have marked this project as untrusted for Codex, so it cannot commit or send mail unasked. \
                        To let it, end the spawn with `-- codex --sandbox workspace-write -c approval_policy=never`.";
            return Some(note.into());
        }
        let note = "Your own read-only sandbox for Codex is kept, so it cannot edit, commit or send mail unasked. \
                    To let it, end the spawn with `-- codex --sandbox workspace-write`.";
        (own_sandbox(&own, command) == Sandbox::ReadOnly).then(|| note.into())
    }

    fn resuming(&self) -> Option<Resuming> {
        let source = ConversationSource::Variable(CONVERSATION_VARIABLE);
        Some(Resuming { argument: "resume", source, needs_prompt_pasted: false })
    }

    fn prompting(&self) -> Option<Prompting> {
        Some(Prompting::BeforeDialog)
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&Self)
    }

    fn outage_signs(&self) -> Option<&'static dyn OutageSigns> {
        Some(&Self)
    }

    fn screens(&self) -> Option<&'static Screens> {
        Some(&Screens {
            dialogs: &[Dialog {
                question: "Trust this folder?",
                answer: "Trust and continue",
                is_about_bypass: false,
            }],
            find_input,
            shows_progress,
        })
    }
}

fn own_sandbox(own: &OwnConfig, command: &Command) -> Sandbox {
    // With this flag the user has asked for a sandbox that can write.
    if has_any(command, &["--approve-for-me"]) { Sandbox::Open } else { own.sandbox() }
}

/// Has its commands run git through `codex/git.sh`, which says why.
fn put_git_on_path(programs: &Path, command: &mut Command) -> Result<()> {
    install(programs, "git", include_str!("codex/git.sh"), 0o755)?;

    let mut path = OsString::from(programs);
    if let Some(rest) = project::variable(command, "PATH") {
        path.push(":");
        path.push(rest);
    }
    command.env("PATH", path);
    Ok(())
}

fn find_input(foot: &[&str]) -> Option<Input> {
    let typed = typed_between_rules(foot, '›')?;
    Some(Input { is_empty: typed == "Ask Codex to do anything" })
}

fn shows_progress(line: &str) -> bool {
    line.contains("• esc to int") || line.contains(" Working (")
}
