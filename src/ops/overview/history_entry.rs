//! A message of the history, made fit to be shown: cut short, and with its sender's and its
//! recipient's names.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::Result;
use crate::store::mail::{Kind, MailStore, Message};
use crate::store::roster::Roster;

const ABRIDGED_BYTES: usize = 8 << 10;
/// The keys that an entry adds to its message.
const OWN_KEYS: [&str; 6] = ["fromKey", "fromLabel", "toKey", "toLabel", "isBroadcast", "isAbridged"];
/// The details that stand for the text of a message that has none, the best first.
const TEXT_DETAILS: [&str; 6] = ["summary", "plan", "feedback", "reason", "capabilities", "status"];

/// A message in the history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// The sender's inbox.
    pub from_key: String,
    /// The sender's name.
    pub from_label: String,
    /// The recipient's inbox.
    pub to_key: String,
    /// The recipient's name.
    pub to_label: String,
    /// Whether it is one copy of a message to everyone.
    pub is_broadcast: bool,
    /// Whether a long text was cut short. `inbox log` has all of it.
    pub is_abridged: bool,
}

impl HistoryEntry {
    pub(super) fn new(mut message: Message) -> Self {
        // A sender's own keys must not pass for ours.
        message.details.retain(|key, _| !OWN_KEYS.contains(&key.as_str()));
        let is_broadcast = message.kind == Kind::Broadcast || message.to.is_none();
        Self { message, is_broadcast, ..Self::default() }
    }

    /// The entry with this name, unless it has been pruned.
    pub(super) fn read(mail: &MailStore, name: &str) -> Result<Option<Self>> {
        let Some(file) = mail.history_file(name)? else {
            return Ok(None);
        };
        let message = Message::parse_file(&file.path, &file.body)?;
        Ok(Some(Self::new(message)))
    }

    /// What it says: its text, or else the details that stand for one.
    pub fn gist(&self) -> &str {
        self.texts().next().unwrap_or_default()
    }

    /// All that it says to a person, the best first.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        let content = self.message.content.as_deref();
        let details = TEXT_DETAILS.iter().filter_map(|key| self.message.detail(key));
        content.into_iter().chain(details).filter(|text| !text.is_empty())
    }

    /// Cuts it to the length that a list of messages shows.
    pub(super) fn abridged(self) -> Self {
        self.cut_to(ABRIDGED_BYTES)
    }

    /// Cuts its text, and each of its details, to `max_bytes`.
    pub(super) fn cut_to(mut self, max_bytes: usize) -> Self {
        if let Some(text) = &mut self.message.content {
            self.is_abridged |= cut(text, max_bytes);
        }
        for detail in self.message.details.values_mut() {
            if let Value::String(text) = detail {
                self.is_abridged |= cut(text, max_bytes);
            }
        }
        self
    }

    /// Fills in the inboxes and names of its sender and its recipient.
    pub(super) fn labelled(mut self, roster: &Roster) -> Self {
        (self.from_key, self.from_label) = inbox_and_name(roster, &self.message.from);
        (self.to_key, self.to_label) = inbox_and_name(roster, self.message.to.as_deref().unwrap_or_default());
        self
    }
}

/// Says whether `text` was too long.
fn cut(text: &mut String, max_bytes: usize) -> bool {
    if text.len() <= max_bytes {
        return false;
    }
    let kept = &text[..text.floor_char_boundary(max_bytes)];
    *text = format!("{kept}…");
    true
}

/// Someone who is no member has `written` for both.
fn inbox_and_name(roster: &Roster, written: &str) -> (String, String) {
    let mut members = roster.config.members.iter();
    match members.find(|member| member.name.as_str() == written || member.inbox() == written) {
        Some(member) => (member.inbox(), member.name.to_string()),
        None => (written.to_owned(), written.to_owned()),
    }
}
