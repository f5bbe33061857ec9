//! What an agent has printed.

use clawteam_transport::Watch;

use super::find;
use crate::base::{Error, Name, Result};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::process::plain_text::{LAST_BYTES, end_of, last_lines};
use crate::store::runs::{Run, RunStore};

const SCROLLBACK_LINES: usize = 5000;

/// The end of what `agent`, which was spawned on this host, has printed.
pub fn output(team: &TeamScope, agent: &Name, max_bytes: usize) -> Result<String> {
    let (agent, run) = find::latest_run(team, agent)?;
    let place = RunStore::new(team.paths()).place_of(&agent, &run)?;

    // A full-screen program's log holds every repaint; its window holds the outcome.
    if liveness::of_run(team, &agent, &run)? != Liveness::Dead
        && let Some(shown) = place.scrollback(team.local().environment(), run.pid, SCROLLBACK_LINES)
    {
        let shown = format!("{}\n", shown.trim_end());
        return Ok(end_of(&shown, max_bytes).to_owned());
    }
    require_log(&agent, &run)?;
    RunStore::new(team.paths()).log(&agent).tail(max_bytes)
}

/// Hands over the end of the log of `agent`, then whatever that prints, until it ends or `watch` does.
pub fn follow_output(
    team: &TeamScope,
    agent: &Name,
    max_bytes: usize,
    watch: &mut Watch,
    mut handle: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let (agent, run) = find::latest_run(team, agent)?;
    require_log(&agent, &run)?;
    let mut log = RunStore::new(team.paths()).log(&agent).follow(max_bytes, watch)?;
    // The registry, in this folder, changes when the agent ends.
    watch.folder(team.dir());

    let mut pending = Vec::new();
    loop {
        // Asked before the read, so that the last output of an agent that has ended is not missed.
        let has_ended = liveness::of(team, &agent)? != Liveness::Alive;
        log.read_new(&mut pending)?;

        hand_over_lines(&mut pending, has_ended, &mut handle)?;
        if has_ended || !watch.wait() {
            return Ok(());
        }
    }
}

/// Hands over the whole lines at the start of `pending`, so that no character is cut in two. At the end, all of it.
pub fn hand_over_lines(
    pending: &mut Vec<u8>,
    has_ended: bool,
    handle: &mut impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let whole_lines = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
    let ready = if has_ended { pending.len() } else { whole_lines };
    if ready > 0 {
        handle(&String::from_utf8_lossy(&pending[..ready]))?;
        pending.drain(..ready);
    }
    Ok(())
}

/// The last few lines of the log of `agent` under a heading, to end a message with; or nothing.
pub fn last_output(team: &TeamScope, agent: &Name) -> String {
    // Much of a log may be blank lines and control sequences.
    let tail = RunStore::new(team.paths()).log(agent).tail(8 * LAST_BYTES);
    let lines = last_lines(&tail.unwrap_or_else(|error| error.message));
    if lines.is_empty() { lines } else { format!("\nIts last output:\n{lines}") }
}

fn require_log(agent: &Name, run: &Run) -> Result<()> {
    if run.is_supervised() {
        return Ok(());
    }
    Err(Error::not_found(format!("'{agent}' has no log, since the Python ClawTeam started it"))
        .hint("spawn it again, with --replace"))
}
