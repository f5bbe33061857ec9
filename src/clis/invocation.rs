//! Putting a CLI's command line together.
//!
//! The order is: its subcommand, its common flags, the user's arguments, the flags of its mode, its
//! permissions, its settings, its conversation, and last its prompt.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::agent_cli::{AgentCli, ConversationSource, Mode, Needs, Prompt, has_any};
use super::permissions::Permissions;
use crate::base::{Environment, Name, Result};

/// With one of these, the user has picked a conversation.
const CONVERSATION_FLAGS: [&str; 5] = ["--session-id", "--resume", "-r", "--continue", "-c"];

/// All that one agent's CLI is told.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invocation {
    pub agent: Name,
    /// The program and its arguments, as the user gave them.
    pub command: Vec<String>,
    /// That program's full path.
    pub program: PathBuf,
    pub cwd: PathBuf,
    pub has_terminal: bool,
    pub prompt: Option<String>,
    pub permissions: Permissions,
    /// The id of the conversation to continue.
    pub resumes: Option<String>,
    /// The shell command that waits for the agent's news.
    pub waking_hook: String,
    /// The program and arguments that take its [signals](super::signals).
    pub signal_hook: Vec<String>,
    /// What it is told again when it may have forgotten its prompt.
    pub reminder: String,
}

/// What it takes to start a CLI once.
pub struct Start {
    pub command: Command,
    /// What must first be written to [`Permissions::policy_file`].
    pub policy: Option<String>,
    /// The prompt, if the command does not hold it.
    pub prompt_to_paste: Option<String>,
    /// The id of its conversation, if that is known yet.
    pub conversation: Option<String>,
}

impl Invocation {
    /// Whether it has a terminal, and the user has not asked for the headless mode of `cli`.
    pub fn is_interactive(&self, cli: &dyn AgentCli) -> bool {
        let asks_for_headless = cli.headless_words().iter().any(|word| is_given(&self.command, word));
        self.has_terminal && !asks_for_headless
    }

    /// How to start it, given that its program is `cli`. `programs` is [`Needs::programs`].
    pub fn prepare(&self, cli: &dyn AgentCli, environment: &Environment, programs: &Path) -> Result<Start> {
        let mode = self.mode(cli);
        let before_prompt = match mode.prompt {
            Prompt::After(words) if self.prompt.is_some() => words,
            _ => &[],
        };

        let mut command = environment.command(&self.program);
        command.current_dir(&self.cwd).env("PWD", &self.cwd);
        let own_arguments = without_dangling(&self.command, before_prompt);
        command.args(first_arguments(cli, mode, own_arguments, &self.cwd, &self.agent));
        let policy = self.add_permissions(cli, &mut command)?;
        let waking_hook = self.is_interactive(cli).then_some(self.waking_hook.as_str());
        let needs = Needs {
            environment,
            permissions: &self.permissions,
            programs,
            waking_hook,
            signal_hook: &self.signal_hook,
        };
        cli.add_settings(&needs, &mut command)?;
        let conversation = self.add_conversation(cli, &mut command);

        let prompt_to_paste = match mode.prompt {
            Prompt::After(_) => {
                command.args(before_prompt).args(&self.prompt);
                None
            }
            Prompt::Pasted => self.prompt.clone(),
        };
        Ok(Start { command, policy, prompt_to_paste, conversation })
    }

    fn mode(&self, cli: &dyn AgentCli) -> Mode {
        if !self.is_interactive(cli) {
            return cli.headless();
        }
        let mut mode = cli.interactive();
        if self.resumes.is_some() && cli.resuming().is_some_and(|resuming| resuming.needs_prompt_pasted) {
            mode.prompt = Prompt::Pasted;
        }
        mode
    }

    /// Gives the text of the policy file, if `command` then needs one.
    fn add_permissions(&self, cli: &dyn AgentCli, command: &mut Command) -> Result<Option<String>> {
        if !self.permissions.bypass {
            cli.apply_permissions(&self.permissions, command)?;
            return cli.policy(&self.permissions);
        }
        if let Some(flag) = cli.bypass_flag()
            && !is_given(&self.command, flag)
        {
            command.arg(flag);
        }
        Ok(None)
    }

    /// Gives the conversation's id, if that is known before the start.
    fn add_conversation(&self, cli: &dyn AgentCli, command: &mut Command) -> Option<String> {
        let resuming = cli.resuming()?;
        if let Some(earlier) = &self.resumes {
            command.args([resuming.argument, earlier]);
            return Some(earlier.clone());
        }
        if !matches!(resuming.source, ConversationSource::Chosen) || has_any(command, &CONVERSATION_FLAGS) {
            return None;
        }
        let new = uuid::Uuid::new_v4().to_string();
        command.args(["--session-id", &new]);
        Some(new)
    }
}

/// The arguments that make `command`, which runs `cli`, answer `prompt` in `dir` and exit.
pub fn one_answer<'a>(
    cli: &dyn AgentCli,
    command: &'a [String],
    dir: &'a Path,
    prompt: &'a str,
) -> Vec<&'a OsStr> {
    let mode = cli.headless();
    let before_prompt = match mode.prompt {
        Prompt::After(words) => words,
        Prompt::Pasted => &[],
    };
    let mut arguments =
        first_arguments(cli, mode, without_dangling(command, before_prompt), dir, "profile-test");
    arguments.extend(before_prompt.iter().map(|word| OsStr::new(*word)));
    arguments.push(prompt.as_ref());
    arguments
}

/// The user's command, in two forms.
#[derive(Clone, Copy)]
struct UserArguments<'a> {
    /// As it was given.
    command: &'a [String],
    /// The arguments that are passed on.
    kept: &'a [String],
}

/// A user may end the command with the flag that takes the prompt. It is then left out here, since
/// more flags follow before the prompt does.
fn without_dangling<'a>(command: &'a [String], before_prompt: &[&str]) -> UserArguments<'a> {
    let kept = match &command[1..] {
        [rest @ .., last] if before_prompt.contains(&last.as_str()) => rest,
        all => all,
    };
    UserArguments { command, kept }
}

/// The user's arguments, with those of `mode` around them.
fn first_arguments<'a>(
    cli: &dyn AgentCli,
    mode: Mode,
    user: UserArguments<'a>,
    dir: &'a Path,
    agent: &'a str,
) -> Vec<&'a OsStr> {
    let mut arguments: Vec<&OsStr> = Vec::new();
    let mut own = user.kept;
    let subcommand: Vec<&str> = mode.subcommand.unwrap_or_default().split_whitespace().collect();
    if subcommand.last().is_some_and(|last| !is_given(user.command, last)) {
        arguments.extend(subcommand.iter().map(|word| OsStr::new(*word)));
        // The user may have given the first of two words.
        if own.first().is_some_and(|first| first == subcommand[0]) {
            own = &own[1..];
        }
    }
    arguments.extend(cli.common_flags().iter().map(|flag| OsStr::new(*flag)));
    arguments.extend(own.iter().map(OsStr::new));

    let has_mode_flags = mode.flags.first().is_some_and(|flag| is_given(user.command, flag));
    if !has_mode_flags {
        arguments.extend(mode.flags.iter().map(|flag| match *flag {
            "{dir}" => dir.as_os_str(),
            "{agent}" => agent.as_ref(),
            flag => flag.as_ref(),
        }));
    }
    arguments
}

fn is_given(command: &[String], word: &str) -> bool {
    command.iter().any(|given| given == word)
}
