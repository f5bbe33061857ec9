use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Entry, FileTransport, Queue, checked_name, named_folders};
use crate::{Result, clock, durable, random_hex};

const NOTE_SUFFIX: &str = ".meta.json";

/// Letters that could not be read or delivered, each beside a note that says why.
#[derive(Clone, Debug)]
pub struct DeadLetters {
    files: FileTransport,
}

/// One letter that was set aside.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeadLetter {
    /// The inbox that it was meant for.
    pub agent: String,
    /// Its file name.
    pub name: String,
    /// Where it is now.
    pub path: PathBuf,
    /// Why it is here.
    pub error: String,
    /// Since when, in milliseconds after the Unix epoch.
    pub quarantined_at_ms: u64,
}

impl DeadLetters {
    pub(super) fn new(files: FileTransport) -> Self {
        Self { files }
    }

    fn dir(&self) -> PathBuf {
        self.files.dir().join("dead_letters")
    }

    /// All of them, by recipient and then in the order they were sent.
    pub fn list(&self) -> Result<Vec<DeadLetter>> {
        let mut letters = Vec::new();
        for agent in named_folders(&self.dir())? {
            let dir = self.dir().join(&agent);
            let mut names = durable::list(&dir)?;
            names.retain(|name| !name.starts_with('.') && !name.ends_with(NOTE_SUFFIX));
            names.sort_unstable();
            for name in names {
                let path = dir.join(&name);
                let note = durable::read(&note_path(&path))?.unwrap_or_default();
                let note: Value = serde_json::from_slice(&note).unwrap_or_default();
                letters.push(DeadLetter {
                    agent: agent.clone(),
                    name,
                    path,
                    error: note["error"]
                        .as_str()
                        .unwrap_or("the note with the reason is missing or damaged")
                        .into(),
                    quarantined_at_ms: note["quarantinedAtMs"].as_u64().unwrap_or_default(),
                });
            }
        }
        Ok(letters)
    }

    /// Puts a letter at the end of its recipient's inbox on this host.
    pub fn requeue(&self, letter: &DeadLetter) -> Result<()> {
        let inbox = self.files.inbox(&letter.agent)?;
        let mut tail = inbox.lock_tail(1)?;
        let tag = tail.next_tag();
        tail.publish(&letter.path, &tag, None)?;
        durable::sync_dir(inbox.dir())?;
        self.purge(letter)
    }

    /// Deletes a letter.
    pub fn purge(&self, letter: &DeadLetter) -> Result<()> {
        durable::remove(&letter.path)?;
        durable::remove(&note_path(&letter.path)).map(drop)
    }

    /// Moves a letter here from `queue`.
    pub(crate) fn bury(&self, queue: &Queue, entry: &Entry, recipient: &str, reason: &str) -> Result<()> {
        let Some(source) = queue.paths(entry).into_iter().find(|path| path.exists()) else { return Ok(()) };
        let mut path = self.dir().join(checked_name(recipient)?).join(entry.file_name());
        if path.exists() {
            path.set_extension(format!("{}.json", random_hex::<4>()));
        }
        let note = json!({
            "team": self.files.dir().file_name().map(|name| name.to_string_lossy()),
            "agent": recipient,
            "sourceName": entry.file_name(),
            "error": reason,
            "quarantinedAtMs": clock::since_epoch().as_millis() as u64,
        });
        durable::replace(&note_path(&path), format!("{note:#}").as_bytes())?;
        durable::relocate(&source, &path)
    }
}

fn note_path(letter: &Path) -> PathBuf {
    let mut path = letter.as_os_str().to_owned();
    path.push(NOTE_SUFFIX);
    path.into()
}
