//! The `hooks` list in the settings.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::document::Lenient;
use crate::base::json::Extra;
use crate::base::settings::Settings;
use crate::base::{Error, Result, text, typed_as_word};

const SECTION: &str = "hooks";
const SHELL: &str = "shell";

/// What a hook can be set on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(try_from = "String")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Event {
    BeforeWorkerSpawn,
    AfterWorkerSpawn,
    WorkerExit,
    WorkerCrash,
    BeforeTaskCreate,
    AfterTaskUpdate,
    TaskCompleted,
    BeforeInboxSend,
    AfterInboxReceive,
    BeforeWorkspaceMerge,
    AfterWorkspaceCleanup,
    TeamLaunch,
    TeamShutdown,
    AgentIdle,
    NeedsAttention,
}
typed_as_word!(Event, "hook event");

/// One entry of the list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hook {
    /// An [`Event`]. One that is not known never fires.
    pub event: String,
    /// Only `shell` is run.
    #[serde(default = "shell")]
    pub action: String,
    /// For `/bin/sh -c`.
    pub command: String,
    /// The lowest runs first.
    #[serde(default)]
    pub priority: i64,
    /// Whether it runs.
    #[serde(default = "yes")]
    pub enabled: bool,
    #[serde(flatten)]
    extra: Extra,
}

fn shell() -> String {
    SHELL.into()
}

fn yes() -> bool {
    true
}

impl Hook {
    /// A shell hook.
    pub fn new(event: Event, command: String, priority: i64) -> Self {
        Self {
            event: event.to_string(),
            action: shell(),
            command,
            priority,
            enabled: true,
            extra: Extra::new(),
        }
    }

    /// Why it never runs, if it does not.
    pub fn obstacle(&self) -> Option<&'static str> {
        if !self.enabled {
            Some("disabled")
        } else if self.event.parse::<Event>().is_err() {
            Some("unknown event")
        } else if !self.is_shell() {
            Some("not a shell hook")
        } else {
            None
        }
    }

    pub(super) fn runs_on(&self, event: Event) -> bool {
        self.enabled && self.is_on(event.as_str())
    }

    pub(super) fn is_on(&self, event: &str) -> bool {
        text::same_word(&self.event, event)
    }

    pub(super) fn is_shell(&self) -> bool {
        text::same_word(&self.action, SHELL)
    }
}

/// Every hook, as stored.
pub fn list(settings: &Settings) -> Result<Vec<Hook>> {
    let hooks: Vec<Lenient<Hook>> = settings.section(SECTION)?;
    Ok(hooks.into_iter().map(|Lenient(hook)| hook).collect())
}

/// Saves a hook, in place of any with the same event and command.
pub fn add(settings: &Settings, hook: Hook) -> Result<()> {
    if hook.command.trim().is_empty() {
        return Err(Error::invalid("a hook needs a command"));
    }
    settings.edit_section(SECTION, |hooks: &mut Vec<Lenient<Hook>>| {
        hooks.retain(|Lenient(other)| !(other.is_on(&hook.event) && other.command == hook.command));
        hooks.push(Lenient(hook));
        Ok(())
    })
}

/// Removes an event's hooks, or only the one with `command`, and gives their number.
pub fn remove(settings: &Settings, event: &str, command: Option<&str>) -> Result<usize> {
    let is_meant = |hook: &Hook| hook.is_on(event) && command.is_none_or(|command| hook.command == command);
    settings.edit_section(SECTION, |hooks: &mut Vec<Lenient<Hook>>| {
        let removed = hooks.extract_if(.., |Lenient(hook)| is_meant(hook)).count();
        if removed == 0 {
            let error = Error::not_found(format!("there is no such hook on '{event}'"));
            return Err(error.hint("`clawteam hook list` shows them"));
        }
        Ok(removed)
    })
}
