//! Blocks in Wave Terminal, through its tool `wsh`.

use std::ffi::OsStr;

use crate::base::{Environment, Error, Result, text};
use crate::process::tool;

/// `wsh` gives the whole scrollback; this much of its end stands for the screen.
const SCREEN_ROWS: usize = 50;

pub fn require(environment: &Environment) -> Result<()> {
    tool::require(environment, "wsh", "run this in a shell that Wave Terminal started, or use tmux")
}

/// Runs `command` in a new block, which closes when that ends. Gives the block's id.
pub fn open_block(environment: &Environment, title: &str, command: &[&OsStr]) -> Result<String> {
    let answer = tool::run(environment.command("wsh").args(["run", "-X", "--cwd", "/", "--"]).args(command))?;
    let mut ids = answer.split_whitespace().filter_map(|word| word.strip_prefix("block:"));
    let Some(block) = ids.find(|id| !id.is_empty()) else {
        return Err(Error::system(format!("wsh named no block: {}", text::one_line(&answer, 200))));
    };

    if let Err(error) = wsh(environment, &["setmeta", "-b", block, &format!("frame:title={title}")]) {
        tracing::warn!("the block has no title: {error}");
    }
    Ok(block.to_owned())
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
