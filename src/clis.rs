//! The agent CLIs: how each is started, restricted, resumed and read.
//!
//! All that is particular to one CLI is in its file, behind [`AgentCli`]. It is handed plain values,
//! and knows of no team and no store.
//!
//! To add a CLI, write a file like `pi.rs` (the least that will do) or `gemini.rs` (with
//! permissions, resuming and screens), declare it below, and add it to [`KNOWN`].

mod agent_cli;
mod install;
mod invocation;
pub mod meter;
pub mod outage;
mod permissions;
mod project;
mod screens;
pub mod signals;
#[cfg(test)]
mod tests;

mod claude;
mod codex;
mod gemini;
mod kimi;
mod nanobot;
mod openclaw;
mod opencode;
mod other;
mod pi;
mod qwen;

use std::ffi::OsStr;
use std::path::Path;

pub use self::agent_cli::{AgentCli, ConversationSource};
pub use self::claude::check_tool_call;
pub use self::invocation::Invocation;
pub use self::permissions::{Permissions, command_start};
pub use self::project::folders_of;
pub use self::screens::{Reading, Screens, read_any_screen};
use crate::base::Environment;

/// Every CLI that has a file, the best known first.
pub const KNOWN: &[&dyn AgentCli] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &kimi::Kimi,
    &qwen::Qwen,
    &nanobot::Nanobot,
    &openclaw::OpenClaw,
    &pi::Pi,
];

/// The CLI that `command`, a program and its arguments, runs. It goes by the program's name.
pub fn of(command: &[String]) -> &'static dyn AgentCli {
    let path = command.first().map_or("", String::as_str);
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let known = KNOWN.iter().find(|cli| cli.names().contains(&name.as_str()));
    known.copied().unwrap_or(&other::Other)
}

/// The usual name of each known CLI's program, the best known first.
pub fn known_programs() -> Vec<&'static str> {
    KNOWN.iter().map(|cli| cli.names()[0]).collect()
}

/// The arguments that make `command` answer `prompt` in `dir`, with no terminal, and exit.
pub fn one_answer<'a>(command: &'a [String], dir: &'a Path, prompt: &'a str) -> Vec<&'a OsStr> {
    invocation::one_answer(of(command), command, dir, prompt)
}

/// The variable that shows an agent CLI to be running the command that has `environment`, if one does.
pub fn mark_of_agent(environment: &Environment) -> Option<&'static str> {
    let mut marks = KNOWN.iter().filter_map(|cli| cli.mark_on_commands());
    marks.find(|variable| environment.get(variable).is_some())
}
