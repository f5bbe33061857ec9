//! No letter is thrown away. One that cannot be read or delivered moves to
//! `dead_letters/<recipient>/`, where a person can look at it, requeue it or purge it.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::{FileTransport, LetterFile, Queue, checked_name, named_folders};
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

impl DeadLetter {
    /// A letter whose note is missing or damaged is still listed.
    fn read(dir: &Path, agent: &str, name: String) -> Result<Self> {
        let path = dir.join(&name);
        let note_bytes = durable::read(&note_path(&path))?.unwrap_or_default();
        let note: Value = serde_json::from_slice(&note_bytes).unwrap_or_default();

        let error = note["error"].as_str().unwrap_or("the note with the reason is missing or damaged");
        let quarantined_at_ms = note["quarantinedAtMs"].as_u64().unwrap_or_default();
        Ok(Self { agent: agent.to_owned(), name, path, error: error.to_owned(), quarantined_at_ms })
    }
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
                letters.push(DeadLetter::read(&dir, &agent, name)?);
            }
        }
        Ok(letters)
    }

    /// Puts a letter at the end of its recipient's inbox on this host.
    pub fn requeue(&self, letter: &DeadLetter) -> Result<()> {
        let inbox = self.files.inbox(&letter.agent)?;
        let mut appender = inbox.lock_for_append(1)?;
        appender.append(&letter.path)?;
        // The note goes only once the letter's new name will survive a power loss.
        durable::sync_dir(inbox.dir())?;
        self.purge(letter)
    }

    /// Deletes a letter.
    pub fn purge(&self, letter: &DeadLetter) -> Result<()> {
        durable::remove(&letter.path)?;
        durable::remove(&note_path(&letter.path))?;
        Ok(())
    }

    /// Moves a letter here from `queue`, unless it has gone.
    pub(crate) fn take_from(
        &self,
        queue: &Queue,
        letter: &LetterFile,
        recipient: &str,
        reason: &str,
    ) -> Result<()> {
        let Some(source) = queue.locate(letter) else { return Ok(()) };
        let mut path = self.dir().join(checked_name(recipient)?).join(letter.file_name());
        // An earlier letter of the same name is not overwritten.
        if path.exists() {
            path.set_extension(format!("{}.json", random_hex::<4>()));
        }

        // The note is written first, so that a crash cannot leave a letter here without its reason.
        let note = json!({
            "team": self.files.dir().file_name().map(|name| name.to_string_lossy()),
            "agent": recipient,
            "sourceName": letter.file_name(),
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
