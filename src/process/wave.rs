//! Blocks in Wave Terminal, through its tool `wsh`.

use std::ffi::OsStr;

use crate::base::{Environment, Error, Result, text};
use crate::process::tool;

/// `wsh` gives the whole scrollback; this much of its end stands for the screen.
const SCREEN_ROWS: usize = 50;
/// How the names start of the variables by which `wsh` finds Wave, and the tab that it is in.
const WAVE_PREFIX: &str = "WAVETERM";
/// What any program needs in order to start.
const BASIC_VARIABLES: [&str; 2] = ["HOME", "PATH"];

pub fn require(environment: &Environment) -> Result<()> {
    tool::require(environment, "wsh", "run this in a shell that Wave Terminal started, or use tmux")
}

/// Runs `command` in a new block, which closes when that ends. Gives the block's id. Of `environment`,
/// the command gets only what Wave needs.
pub fn open_block(environment: &Environment, title: &str, command: &[&OsStr]) -> Result<String> {
    let mut run = only_what_wave_needs(environment).command("wsh");
    let answer = tool::run(run.args(["run", "-X", "--cwd", "/", "--"]).args(command))?;
    let mut ids = answer.split_whitespace().filter_map(|word| word.strip_prefix("block:"));
    let Some(block) = ids.find(|id| !id.is_empty()) else {
        return Err(Error::system(format!("wsh named no block: {}", text::one_line(&answer, 200))));
    };

    if let Err(error) = wsh(environment, &["setmeta", "-b", block, &format!("frame:title={title}")]) {
        tracing::warn!("the block has no title: {error}");
    }
    Ok(block.to_owned())
}

/// `wsh run` stores every variable that it is given in Wave's database, so it must get none of the
/// user's keys.
fn only_what_wave_needs(environment: &Environment) -> Environment {
    let mut kept = environment.clone();
    for variable in environment.variables().keys() {
        let name = variable.to_string_lossy();
        if !name.starts_with(WAVE_PREFIX) && !BASIC_VARIABLES.contains(&&*name) {
            kept = kept.without(variable);
        }
    }
    kept
}

/// What `block` shows, below up to `earlier_lines` that have scrolled off it.
pub fn scrollback(environment: &Environment, block: &str, earlier_lines: usize) -> Result<String> {
    let all = wsh(environment, &["termscrollback", "-b", block])?;
    let lines: Vec<&str> = all.trim_end().lines().collect();
    let first = lines.len().saturating_sub(SCREEN_ROWS + earlier_lines);
    Ok(lines[first..].join("\n"))
}

pub fn close_block(environment: &Environment, block: &str) -> Result<()> {
    wsh(environment, &["deleteblock", "-b", block])?;
    Ok(())
}

fn wsh(environment: &Environment, arguments: &[&str]) -> Result<String> {
    tool::run(environment.command("wsh").args(arguments))
}
