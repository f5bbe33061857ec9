//! A block in Wave Terminal.

use std::ffi::OsStr;

use super::{Place, Screen, SpawnBackend, answer_of, require_program};
use crate::settings::Backend;
use crate::{Environment, Error, ErrorKind, Name, Result, text};

/// `wsh` gives the whole scrollback; this much of its end stands for the screen.
const SCREEN_ROWS: usize = 50;

pub struct Wave;

fn wsh(environment: &Environment, arguments: &[&str]) -> Result<String> {
    answer_of(environment.command("wsh").args(arguments))
}

impl SpawnBackend for Wave {
    fn check(&self, environment: &Environment) -> Result<()> {
        require_program(environment, "wsh", "run this in a shell that Wave Terminal started, or use tmux")
    }

    fn start(
        &self,
        environment: &Environment,
        team: &Name,
        agent: &Name,
        command: &[&OsStr],
    ) -> Result<Place> {
        let answer =
            answer_of(environment.command("wsh").args(["run", "-X", "--cwd", "/", "--"]).args(command))?;
        let block = answer
            .split_whitespace()
            .find_map(|word| word.strip_prefix("block:").filter(|id| !id.is_empty()))
            .ok_or_else(|| {
                Error::new(ErrorKind::System, format!("wsh named no block: {}", text::one_line(&answer, 200)))
            })?;
        if let Err(error) =
            wsh(environment, &["setmeta", "-b", block, &format!("frame:title={team}/{agent}")])
        {
            tracing::warn!("the block has no title: {error}");
        }
        Ok(Place { block_id: block.to_owned(), ..Place::of(Backend::Wsh) })
    }

    fn screen(&self, environment: &Environment, place: &Place, history: usize) -> Option<Screen> {
        let all = wsh(environment, &["termscrollback", "-b", &place.block_id]).ok()?;
        let lines: Vec<_> = all.trim_end().lines().collect();
        let text = lines[lines.len().saturating_sub(SCREEN_ROWS + history)..].join("\n");
        Some(Screen { text, cursor_row: None })
    }

    fn close(&self, environment: &Environment, place: &Place) {
        let _ = wsh(environment, &["deleteblock", "-b", &place.block_id]);
    }
}
