//! What an agent has printed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use clawteam_transport::Watch;

use super::Liveness;
use super::registry::Entry;
use crate::{Error, Name, Result, Team, text};

const SCROLLBACK_LINES: usize = 5000;
const LAST_LINES: usize = 20;
const LAST_BYTES: usize = 2000;

impl Team {
    /// The end of what `agent`, which was spawned on this host, has printed.
    pub fn agent_output(&self, agent: &Name, max_bytes: usize) -> Result<String> {
        let (agent, entry) = self.spawned(agent)?;
        let is_live = self.liveness_of(&agent, &entry)? != Liveness::Dead;
        // A full-screen program's log holds every repaint; its terminal holds the outcome.
        let environment = self.clawteam().environment();
        let screen = is_live.then(|| entry.located(environment).screen(environment, SCROLLBACK_LINES));
        match screen.flatten() {
            Some(screen) => Ok(end_of(&format!("{}\n", screen.text.trim_end()), max_bytes).to_owned()),
            None => require_log(&agent, &entry).and_then(|()| self.logged_output(&agent, max_bytes)),
        }
    }

    /// Hands over the same, then whatever `agent` prints, until it ends or `watch` does.
    pub fn follow_agent_output(
        &self,
        agent: &Name,
        max_bytes: usize,
        watch: &mut Watch,
        mut handle: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let (agent, entry) = self.spawned(agent)?;
        require_log(&agent, &entry)?;
        let path = self.agent_files(&agent).log();
        let failed = |cause| Error::io(format!("read {}", path.display()), cause);
        let mut log = File::open(&path).map_err(failed)?;
        let start = log.metadata().map_err(failed)?.len().saturating_sub(max_bytes as u64);
        log.seek(SeekFrom::Start(start)).map_err(failed)?;
        path.parent().into_iter().chain([self.dir()]).for_each(|dir| watch.folder(dir));
        let mut unfinished = Vec::new();
        let ended = watch.until(|| {
            let has_ended = self.liveness(&agent)? != Liveness::Alive;
            read_on(&mut log, &path, &mut unfinished).map_err(failed)?;
            let whole = unfinished.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
            let lines: Vec<_> =
                unfinished.drain(..if has_ended { unfinished.len() } else { whole }).collect();
            if !lines.is_empty() {
                handle(&String::from_utf8_lossy(&lines))?;
            }
            Ok(has_ended.then_some(()))
        });
        ended.map(drop)
    }

    /// The agent's name as the roster spells it, and its latest run.
    pub(super) fn spawned(&self, typed: &Name) -> Result<(Name, Entry)> {
        if let Some(entry) = self.entry(typed)? {
            return Ok((typed.clone(), entry));
        }
        let agent = self.local_member(typed)?;
        let entry = self.entry(&agent)?.ok_or_else(|| {
            Error::not_found(format!("'{agent}' was not started by `clawteam spawn`"))
                .hint(format!("`clawteam agent list {}` shows those that were", self.name()))
        })?;
        Ok((agent, entry))
    }

    fn logged_output(&self, agent: &Name, max_bytes: usize) -> Result<String> {
        let files = self.agent_files(agent);
        let newer = end_of_file(&files.log(), max_bytes)?;
        let bytes = [end_of_file(&files.older_log(), max_bytes - newer.len())?, newer].concat();
        Ok(end_of(&String::from_utf8_lossy(&bytes), max_bytes).to_owned())
    }

    /// The last few lines of the log under a heading, to end a message with; or nothing.
    pub(crate) fn last_words(&self, agent: &Name) -> String {
        let output = self.logged_output(agent, 8 * LAST_BYTES).unwrap_or_else(|error| error.message);
        match last_lines(&output) {
            lines if lines.is_empty() => lines,
            lines => format!("\nIts last output:\n{lines}"),
        }
    }
}

fn require_log(agent: &Name, entry: &Entry) -> Result<()> {
    let none = || Error::not_found(format!("'{agent}' has no log, since the Python ClawTeam started it"));
    entry.is_supervised().then_some(()).ok_or_else(|| none().hint("spawn it again, with --replace"))
}

/// The last few lines that are not blank, made safe to show.
pub(crate) fn last_lines(output: &str) -> String {
    let plain = PlainText::default().of(output.as_bytes());
    let plain = String::from_utf8_lossy(&plain);
    let with_words = plain.lines().rev().filter(|line| line.chars().any(char::is_alphanumeric));
    let mut lines: Vec<_> =
        with_words.take(LAST_LINES).map(|line| line.trim_end_matches([' ', '│'])).collect();
    lines.reverse();
    text::harmless(end_of(&lines.join("\n"), LAST_BYTES)).into_owned()
}

fn end_of(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

fn end_of_file(path: &Path, max_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(max_bytes as u64)))?;
        file.take(max_bytes as u64).read_to_end(&mut bytes)
    });
    match read {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::io(format!("read {}", path.display()), cause))
        }
        _ => Ok(bytes),
    }
}

/// Reads to the end of `log`, and on into the file that has taken its place at `path`.
fn read_on(log: &mut File, path: &Path, bytes: &mut Vec<u8>) -> io::Result<()> {
    let current = File::open(path);
    log.read_to_end(bytes)?;
    if let Ok(current) = current
        && current.metadata()?.ino() != log.metadata()?.ino()
    {
        *log = current;
        log.read_to_end(bytes)?;
    }
    Ok(())
}

/// Takes the control sequences out of a terminal's output, however it is cut into pieces.
#[derive(Default)]
pub(crate) struct PlainText {
    state: State,
    parameters: Vec<u8>,
    /// Whether the line has any text yet.
    in_line: bool,
    /// Whether the program has asked to be told where a paste starts and ends.
    pub brackets_pastes: bool,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Text,
    Escape,
    Sequence,
    /// A title, or some other string that runs to a terminator.
    String,
}

impl PlainText {
    pub fn of(&mut self, output: &[u8]) -> Vec<u8> {
        let mut plain = Vec::with_capacity(output.len());
        for &byte in output {
            let (state, kept) = match (self.state, byte) {
                (_, 0x1b) => (State::Escape, None),
                (State::Text, b'\n' | b'\t') => (State::Text, Some(byte)),
                (State::Text, _) => (State::Text, Some(byte).filter(|byte| !byte.is_ascii_control())),
                (State::Escape, b'[') => (State::Sequence, None),
                (State::Escape, b']' | b'P' | b'_' | b'^' | b'X') => (State::String, None),
                (State::Escape, 0x20..0x30) => (State::Escape, None),
                (State::Sequence, 0x20..0x40) => {
                    self.parameters.extend((self.parameters.len() < 64).then_some(byte));
                    (State::Sequence, None)
                }
                (State::Sequence, _) => (State::Text, self.finish_sequence(byte)),
                (State::Escape, _) | (State::String, 0x07 | b'\n') => (State::Text, None),
                (State::String, _) => (State::String, None),
            };
            self.state = state;
            self.in_line = kept.map_or(self.in_line, |byte| byte != b'\n');
            plain.extend(kept);
        }
        plain
    }

    /// A move of the cursor still parts words and lines.
    fn finish_sequence(&mut self, command: u8) -> Option<u8> {
        match (std::mem::take(&mut self.parameters).as_slice(), command) {
            (b"?2004", b'h' | b'l') => self.brackets_pastes = command == b'h',
            (_, b'C' | b'G') if self.in_line => return Some(b' '),
            (_, b'A' | b'B' | b'E' | b'H') if self.in_line => return Some(b'\n'),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::PlainText;

    #[test]
    fn control_sequences_go_wherever_the_output_is_cut() {
        let output =
            "\x1b]0;title\x07\x1b[?2004h\x1b[1;31mréd\x1b(B\x1b[0m\x1b[5Gword\r\n\x1bP>|x\x1b\\a\x1b[3;1Hb";
        for cut in 0..output.len() {
            let (mut plain, (start, rest)) = (PlainText::default(), output.as_bytes().split_at(cut));
            assert_eq!([plain.of(start), plain.of(rest)].concat(), "réd word\na\nb".as_bytes());
            assert!(plain.brackets_pastes);
        }
    }
}
