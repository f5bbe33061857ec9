//! Shell commands that run on events: the `hooks` list in the settings.
//!
//! A hook runs on the host where the event's command was given, outside every lock. It gets the
//! event only as variables. Its failure is logged, and never fails that command.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::document::Lenient;
use crate::json::Extra;
use crate::settings::Settings;
use crate::{Clawteam, Error, Result, Team, text};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Linux refuses to start a program with a variable of 128 KiB.
const MAX_FIELD_BYTES: usize = 64 << 10;
/// Set for a hook, so that a `clawteam` command in it cannot set off the same event for ever.
const ACTIVE_EVENTS: &str = "CLAWTEAM_HOOK_EVENTS";

/// What a hook can be set on.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(try_from = "String")]
#[allow(missing_docs)]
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
}
crate::base::typed_as_word!(Event, "hook event");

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
    "shell".into()
}

fn yes() -> bool {
    true
}

/// How one hook went.
#[derive(Clone, Debug, Serialize)]
pub struct HookRun {
    /// Its command.
    pub command: String,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// The start of what it printed.
    pub output: String,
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
        let reasons = [
            (!self.enabled, "disabled"),
            (self.event.parse::<Event>().is_err(), "unknown event"),
            (!text::same_word(&self.action, "shell"), "not a shell hook"),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    fn is_on(&self, event: Event) -> bool {
        text::same_word(&self.event, event.as_str())
    }
}

impl Settings {
    /// Every hook, as stored.
    pub fn hooks(&self) -> Result<Vec<Hook>> {
        Ok(self.section::<Vec<_>>("hooks")?.into_iter().map(|Lenient(hook)| hook).collect())
    }

    /// Saves a hook, in place of any with the same event and command.
    pub fn add_hook(&self, hook: Hook) -> Result<()> {
        if hook.command.trim().is_empty() {
            return Err(Error::invalid("a hook needs a command"));
        }
        self.edit_section("hooks", |hooks: &mut Vec<Lenient<Hook>>| {
            hooks.retain(|Lenient(other)| {
                !(text::same_word(&other.event, &hook.event) && other.command == hook.command)
            });
            hooks.push(Lenient(hook));
            Ok(())
        })
    }

    /// Removes an event's hooks, or only the one with `command`, and gives their number.
    pub fn remove_hooks(&self, event: &str, command: Option<&str>) -> Result<usize> {
        self.edit_section("hooks", |hooks: &mut Vec<Lenient<Hook>>| {
            let matches = |Lenient(hook): &mut Lenient<Hook>| {
                text::same_word(&hook.event, event) && command.is_none_or(|command| hook.command == command)
            };
            match hooks.extract_if(.., matches).count() {
                0 => Err(Error::not_found(format!("there is no such hook on '{event}'"))
                    .hint("`clawteam hook list` shows them")),
                removed => Ok(removed),
            }
        })
    }
}

impl Clawteam {
    /// Runs the hooks on `event`, each with `fields` as `OH_<NAME>`, and says how each went.
    pub fn run_hooks(&self, event: Event, fields: &[(&str, &str)]) -> Result<Vec<HookRun>> {
        let mut hooks = self.settings().hooks()?;
        let active = self.environment().get(ACTIVE_EVENTS).unwrap_or_default();
        hooks.retain(|hook| {
            hook.enabled && hook.is_on(event) && !active.split(' ').any(|outer| outer == event.as_str())
        });
        hooks.sort_by_key(|hook| hook.priority);
        let run = |hook: Hook| {
            if !text::same_word(&hook.action, "shell") {
                let failure =
                    Some(format!("the action '{}' is not provided; only shell hooks run", hook.action));
                return HookRun { command: hook.command, failure, output: String::new() };
            }
            let mut shell = self.environment().command("/bin/sh");
            shell
                .args(["-c", &hook.command])
                .env("CLAWTEAM_EVENT_TYPE", event.as_str())
                .env(ACTIVE_EVENTS, format!("{active} {event}"));
            for (name, value) in fields {
                let value = value[..value.floor_char_boundary(MAX_FIELD_BYTES)].replace('\0', "");
                shell.env(format!("OH_{}", name.to_uppercase()), value);
            }
            let (failure, output) = match run_limited(shell, TIME_LIMIT) {
                Ok(run) => (run.failure, run.stdout + &run.stderr),
                Err(cause) => (Some(cause.to_string()), String::new()),
            };
            HookRun { command: hook.command, failure, output }
        };
        Ok(hooks.into_iter().map(run).collect())
    }
}

impl Team {
    /// Whether any hook is set, for callers whose fields take work to gather.
    pub(crate) fn has_hooks(&self) -> bool {
        self.origin().is_none() && !self.clawteam().settings().hooks().is_ok_and(|hooks| hooks.is_empty())
    }

    /// Runs the hooks on `event`, adding `team_name` to `fields`. The caller must hold no lock.
    pub(crate) fn fire(&self, event: Event, fields: &[(&str, &str)]) {
        if !self.has_hooks() {
            return;
        }
        match self.clawteam().run_hooks(event, &[&[("team_name", self.name().as_str())], fields].concat()) {
            Err(error) => tracing::warn!("no hook ran on {event}: {error}"),
            Ok(runs) => {
                for HookRun { failure, output, .. } in runs {
                    failure.inspect(|failure| {
                        tracing::warn!("a hook on {event} failed: {failure} {}", text::one_line(&output, 200))
                    });
                }
            }
        }
    }
}

pub(crate) use crate::process::limited::run as run_limited;
