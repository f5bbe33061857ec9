//! What must be known of an agent CLI.

use std::path::Path;
use std::process::Command;

use super::meter::Meter;
use super::outage::OutageSigns;
use super::permissions::Permissions;
use super::screens::Screens;
use super::signals::Prompting;
use crate::base::{Environment, Result};

/// One agent CLI. Only its names and its headless mode are required: by default it is run in that
/// mode everywhere, keeps its own permissions, cannot resume, and has screens that are not known.
pub trait AgentCli: Sync {
    /// The names of its program in lower case, the usual one first.
    fn names(&self) -> &'static [&'static str];

    /// False for a program of which nothing is known, and which may take no prompt at all.
    fn is_known(&self) -> bool {
        !self.names().is_empty()
    }

    // Starting.

    /// How it is run with no terminal, to work on its prompt and exit.
    fn headless(&self) -> Mode;

    /// How it is run in a terminal.
    fn interactive(&self) -> Mode {
        self.headless()
    }

    /// Flags for both modes. They come before the user's own, which can so override them.
    fn common_flags(&self) -> &'static [&'static str] {
        &[]
    }

    /// The arguments with which a user asks for the headless mode, even in a terminal.
    fn headless_words(&self) -> &'static [&'static str] {
        &[]
    }

    /// The variables in which it looks for its endpoint and its key.
    fn provider_variables(&self) -> Option<ProviderVariables> {
        None
    }

    /// The variables that it sets for its own commands, and that another agent must not inherit.
    fn private_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// A variable by which a command can tell that this CLI runs it.
    fn mark_on_commands(&self) -> Option<&'static str> {
        None
    }

    /// Fails, with the reason and a way on, if `command`, as the user gave it, could not do a worker's
    /// job, or only by doing more unasked than the user chose with `bypass`.
    fn check_can_work(&self, _command: &Command, _bypass: bool) -> Result<()> {
        Ok(())
    }

    // Permissions.

    /// The flag that lets it do anything unasked.
    fn bypass_flag(&self) -> Option<&'static str> {
        None
    }

    /// Fails if it would refuse that flag in `environment`.
    fn check_bypass(&self, _environment: &Environment) -> Result<()> {
        Ok(())
    }

    /// Adds to `command` what lets it do unasked what `permissions` allow. It is not called with the
    /// bypass, and must leave alone what the user's own flags decide.
    fn apply_permissions(&self, _permissions: &Permissions, _command: &mut Command) -> Result<()> {
        Ok(())
    }

    /// What must be in the file [`Permissions::policy_file`], if it reads its permissions from one.
    fn policy(&self, _permissions: &Permissions) -> Result<Option<String>> {
        Ok(None)
    }

    // The user's own settings.

    /// Adds to `command` what an agent `needs` under the user's own settings, and takes nothing from
    /// those. It is called with the bypass too.
    fn add_settings(&self, _needs: &Needs, _command: &mut Command) -> Result<()> {
        Ok(())
    }

    /// What to tell a user whose own settings keep `command`, as they gave it, from working unattended.
    fn note_on_restrictions(&self, _command: &Command) -> Option<String> {
        None
    }

    // Conversations.

    /// How it continues an earlier conversation, if it can.
    fn resuming(&self) -> Option<Resuming> {
        None
    }

    // What it reports.

    /// How its permission prompts are answered from outside, if they can be.
    fn prompting(&self) -> Option<Prompting> {
        None
    }

    /// How what it spends is measured, if that is known.
    fn meter(&self) -> Option<&'static dyn Meter> {
        None
    }

    /// How it shows a usage limit or an outage, if that is known.
    fn outage_signs(&self) -> Option<&'static dyn OutageSigns> {
        None
    }

    // Screens.

    /// What its screens look like in a terminal.
    fn screens(&self) -> Option<&'static Screens> {
        None
    }
}

/// What an agent needs of its CLI in order to be part of a team.
pub struct Needs<'a> {
    /// The variables that its commands must see.
    pub environment: &'a Environment,
    pub permissions: &'a Permissions,
    /// A folder for programs that go first on its `PATH`, and other files that it is to use. No sandbox lets an agent write there.
    pub programs: &'a Path,
    /// In a terminal, the shell command to run after each turn, which prints what the agent is to be
    /// woken with. If the CLI takes no such hook, news is pasted at its prompt.
    pub waking_hook: Option<&'a str>,
    /// The program and arguments that take its [signals](super::signals).
    pub signal_hook: &'a [String],
}

/// One way to run a CLI.
#[derive(Clone, Copy)]
pub struct Mode {
    /// Put first, unless the user gave its last word.
    pub subcommand: Option<&'static str>,
    /// Put after the user's arguments, unless those hold the first of these. `{dir}` and `{agent}`
    /// stand for the working directory and the agent's name.
    pub flags: &'static [&'static str],
    pub prompt: Prompt,
}

/// How a CLI gets its first prompt.
#[derive(Clone, Copy, PartialEq)]
pub enum Prompt {
    /// As its last argument, after these.
    After(&'static [&'static str]),
    /// Through its terminal, once it is ready.
    Pasted,
}

impl Mode {
    /// No subcommand, no flags, and the prompt after `words`.
    pub const fn prompt_after(words: &'static [&'static str]) -> Self {
        Self { subcommand: None, flags: &[], prompt: Prompt::After(words) }
    }
}

/// The names of the variables that point a CLI at a provider of models.
#[derive(Clone, Copy, Debug)]
pub struct ProviderVariables {
    pub endpoint: &'static str,
    pub key: &'static str,
}

/// How a CLI continues an earlier conversation.
#[derive(Clone, Copy)]
pub struct Resuming {
    /// What comes before the conversation's id.
    pub argument: &'static str,
    pub source: ConversationSource,
    /// Whether, in a terminal, its prompt must then be pasted.
    pub needs_prompt_pasted: bool,
}

/// How the id of a conversation comes to be known.
#[derive(Clone, Copy)]
pub enum ConversationSource {
    /// We choose it, with `--session-id`.
    Chosen,
    /// The agent's commands find it in this variable.
    Variable(&'static str),
    /// The CLI, whose program is the first path, is asked for the latest in the second.
    Listed(fn(&Environment, &Path, &Path) -> Option<String>),
}

/// Whether `command` has one of `flags`: the user gave it, and so has decided what it decides.
pub fn has_any(command: &Command, flags: &[&str]) -> bool {
    command.get_args().any(|argument| {
        let argument = argument.to_string_lossy();
        let flag = argument.split_once('=').map_or(&*argument, |(flag, _value)| flag);
        flags.contains(&flag)
    })
}
