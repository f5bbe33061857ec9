//! An agent's output and screen, on any host.
//!
//! A watcher asks for one bounded piece at a time, and is answered at the next change. So a flood of output fills no
//! link, and mail never waits behind more than one piece.

use std::thread;
use std::time::{Duration, Instant};

use clawteam_transport::Watch;
use serde::{Deserialize, Serialize};

use super::granted::{self, Deed};
use crate::base::{Error, Name, Result};
use crate::ops::agents;
use crate::ops::liveness::{self, Liveness};
use crate::ops::network::WaitingRoom;
use crate::ops::scope::TeamScope;
use crate::process::console::viewers::{Look, Viewer};
use crate::process::screen::AgentScreen;
use crate::store::roster::Host;
use crate::store::runs::{LogPosition, RunStore};

const PIECE_BYTES: usize = 64 << 10;
/// The least time between two requests that bring nothing new, as when the host is too busy to wait.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

static WATCHERS: WaitingRoom = WaitingRoom::new();

/// The end of what `agent` has printed.
pub fn output(team: &TeamScope, agent: &Name, max_bytes: usize) -> Result<String> {
    granted::on_host_of(team, agent, ReadOutput { agent: agent.clone(), max_bytes })
}

#[derive(Serialize, Deserialize)]
pub struct ReadOutput {
    agent: Name,
    max_bytes: usize,
}

impl Deed for ReadOutput {
    const NAME: &'static str = "seat.output";
    type Output = String;

    fn in_words(&self) -> String {
        format!("reads the output of {}", self.agent)
    }

    fn is_routine(&self) -> bool {
        true
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<String> {
        agents::output(team, &self.agent, self.max_bytes)
    }
}

/// Hands over the end of the log of `agent`, then whatever that prints, until it ends or `watch` does.
pub fn follow_output(
    team: &TeamScope,
    agent: &Name,
    max_bytes: usize,
    watch: &mut Watch,
    mut handle: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let Some(host) = granted::host_elsewhere(team, agent)? else {
        return agents::follow_output(team, agent, max_bytes, watch, handle);
    };

    let mut position = None;
    let mut pending = Vec::new();
    loop {
        let asked_at = Instant::now();
        let request = ReadLogPiece { agent: agent.clone(), position, bytes_before_end: max_bytes };
        let piece = granted::on_host(team, Some(&host), request)?;
        position = Some(piece.position);
        pending.extend_from_slice(&piece.bytes);
        agents::hand_over_lines(&mut pending, piece.is_last, &mut handle)?;

        let pause = if piece.bytes.is_empty() {
            ASK_AGAIN_AFTER.saturating_sub(asked_at.elapsed())
        } else {
            Duration::ZERO
        };
        if piece.is_last || !watch.wait_at_most(pause) {
            return Ok(());
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ReadLogPiece {
    agent: Name,
    position: Option<LogPosition>,
    /// Where to start, with no position.
    bytes_before_end: usize,
}

#[derive(Serialize, Deserialize)]
pub struct LogPiece {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    position: LogPosition,
    /// Whether the agent has ended, and nothing follows.
    is_last: bool,
}

impl Deed for ReadLogPiece {
    const NAME: &'static str = "seat.log";
    type Output = LogPiece;

    fn in_words(&self) -> String {
        format!("follows the output of {}", self.agent)
    }

    fn is_routine(&self) -> bool {
        true
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<LogPiece> {
        let (agent, _) = agents::latest_run(team, &self.agent)?;
        let log = RunStore::new(team.paths()).log(&agent);
        let mut position = match self.position {
            Some(position) => position,
            None => log.position_near_end(self.bytes_before_end)?,
        };

        WATCHERS.enter(|longest_wait| {
            let mut watch = Watch::new(Some(longest_wait));
            log.watch(&mut watch);
            // The registry, in this folder, changes when the agent ends.
            watch.folder(team.dir());
            loop {
                // Asked before the read, so that the last output of an agent that has ended is not missed.
                let has_ended = liveness::of(team, &agent)? != Liveness::Alive;
                let bytes = log.read_from(&mut position, PIECE_BYTES)?;
                let is_last = has_ended && bytes.is_empty();
                if is_last || !bytes.is_empty() || !watch.wait() {
                    return Ok(LogPiece { bytes, position, is_last });
                }
            }
        })
    }
}

/// The screen of `agent`, once it differs from the one that `look` has seen, or after a few seconds.
pub fn screen(team: &TeamScope, agent: &Name, look: Look) -> Result<AgentScreen> {
    let asked_at = Instant::now();
    let screen = granted::on_host_of(team, agent, ReadScreen { agent: agent.clone(), look })?;
    if Some(screen.version) == look.seen {
        thread::sleep(ASK_AGAIN_AFTER.saturating_sub(asked_at.elapsed()));
    }
    Ok(screen)
}

#[derive(Serialize, Deserialize)]
pub struct ReadScreen {
    agent: Name,
    look: Look,
}

impl Deed for ReadScreen {
    const NAME: &'static str = "seat.screen";
    type Output = AgentScreen;

    fn in_words(&self) -> String {
        format!("watches the screen of {}", self.agent)
    }

    fn is_routine(&self) -> bool {
        true
    }

    fn perform(self, team: &TeamScope, _: Option<&Host>) -> Result<AgentScreen> {
        let viewer = viewer_of(team, &self.agent)?;
        WATCHERS.enter(|longest_wait| viewer.look(self.look, longest_wait))
    }
}

/// The way to the screen of an agent on this host.
pub fn viewer_of(team: &TeamScope, typed: &Name) -> Result<Viewer> {
    let (agent, _) = agents::latest_run(team, typed)?;
    let socket = RunStore::new(team.paths()).screen_socket(&agent)?;
    socket.and_then(|socket| Viewer::connect(&socket)).ok_or_else(|| {
        Error::not_found(format!("'{agent}' has no screen, since it is headless or has ended"))
            .hint(format!("`clawteam agent logs {} {agent}` shows its output", team.name()))
    })
}
