//! Shell commands that run on events.
//!
//! A hook runs on the host where the event's command was given, outside every lock. It gets the event
//! only as variables. Its failure is logged, and never fails that command. No command gives the event
//! `NeedsAttention`, whose hooks the watcher runs.

mod list;

use std::process::Command;
use std::time::Duration;

pub use list::{Event, Hook, add, list, remove};
use serde::Serialize;

use super::scope::{LocalHost, TeamScope};
use crate::base::{Environment, Result, text};
use crate::process::limited;

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Linux refuses to start a program with a variable of 128 KiB.
const MAX_FIELD_BYTES: usize = 64 << 10;
/// The events whose hooks are running, so that a `clawteam` command in a hook cannot set off the same
/// event for ever.
const ACTIVE_EVENTS: &str = "CLAWTEAM_HOOK_EVENTS";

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

/// Whether a hook may run for this caller, so that fields that take work to gather can be spared. None
/// runs for another host's request. A damaged list counts as set, so that [`fire`] reports it.
pub fn are_set(team: &TeamScope) -> bool {
    if team.origin().is_some() {
        return false;
    }
    match list(team.local().settings()) {
        Ok(hooks) => hooks.iter().any(|hook| !hook.is_on(Event::NeedsAttention.as_str())),
        Err(_) => true,
    }
}

/// Whether any hook would run on `event`.
pub fn is_set_on(local: &LocalHost, event: Event) -> Result<bool> {
    Ok(list(local.settings())?.iter().any(|hook| hook.runs_on(event)))
}

/// Runs the hooks on `event`, adding `team_name` to `fields`. The caller must hold no lock.
pub fn fire(team: &TeamScope, event: Event, fields: &[(&str, &str)]) {
    if team.origin().is_some() {
        return;
    }
    let fields = [&[("team_name", team.name().as_str())], fields].concat();
    let runs = match run_all(team.local(), event, &fields) {
        Ok(runs) => runs,
        Err(error) => return tracing::warn!("no hook ran on {event}: {error}"),
    };
    for run in runs {
        if let Some(failure) = run.failure {
            tracing::warn!("a hook on {event} failed: {failure} {}", text::one_line(&run.output, 200));
        }
    }
}

/// Runs the hooks on `event`, each with `fields` as `OH_<NAME>`, and says how each went.
pub fn run_all(local: &LocalHost, event: Event, fields: &[(&str, &str)]) -> Result<Vec<HookRun>> {
    let mut hooks = list(local.settings())?;
    hooks.retain(|hook| hook.runs_on(event));
    if hooks.is_empty() {
        return Ok(Vec::new());
    }

    let active_events = local.environment().get(ACTIVE_EVENTS).unwrap_or_default();
    if active_events.split(' ').any(|active| active == event.as_str()) {
        return Ok(Vec::new());
    }
    let environment = local.environment().clone().with(ACTIVE_EVENTS, format!("{active_events} {event}"));

    hooks.sort_by_key(|hook| hook.priority);
    Ok(hooks.into_iter().map(|hook| run_one(hook, shell_for(&environment, event, fields))).collect())
}

fn shell_for(environment: &Environment, event: Event, fields: &[(&str, &str)]) -> Command {
    let mut shell = environment.command("/bin/sh");
    shell.env("CLAWTEAM_EVENT_TYPE", event.as_str());
    for (name, value) in fields {
        let value = value[..value.floor_char_boundary(MAX_FIELD_BYTES)].replace('\0', "");
        shell.env(format!("OH_{}", name.to_uppercase()), value);
    }
    shell
}

fn run_one(hook: Hook, mut shell: Command) -> HookRun {
    let mut run = HookRun { command: hook.command.clone(), failure: None, output: String::new() };
    if !hook.is_shell() {
        run.failure = Some(format!("the action '{}' is not provided; only shell hooks run", hook.action));
        return run;
    }
    shell.args(["-c", &hook.command]);
    match limited::run(shell, TIME_LIMIT) {
        Ok(finished) => {
            run.failure = finished.failure;
            run.output = finished.stdout + &finished.stderr;
        }
        Err(cause) => run.failure = Some(cause.to_string()),
    }
    run
}
