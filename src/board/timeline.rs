//! The whole team's mail, as a board shows it.

use std::path::Path;
use std::time::{Duration, Instant};

use clawteam_transport::durable;
use serde::{Deserialize, Serialize};

use crate::message::{Kind, Message};
use crate::team::Roster;
use crate::{Error, Operation, Result, Team};

const ABRIDGED_BYTES: usize = 8 << 10;
const PAGE_LENGTH: usize = 100;
const TIME_FOR_A_PAGE: Duration = Duration::from_millis(500);

/// A message in the history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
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

impl Entry {
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        durable::read(path)?.map(|body| Self::parse(path, &body)).transpose()
    }

    pub(super) fn parse(path: &Path, body: &[u8]) -> Result<Self> {
        let mut message = Message::parse(body).map_err(|cause| Error::damaged(path, cause))?;
        // A sender's own keys must not pass for ours.
        let ours = ["fromKey", "fromLabel", "toKey", "toLabel", "isBroadcast", "isAbridged"];
        message.details.retain(|key, _| !ours.contains(&key.as_str()));
        Ok(Self {
            is_broadcast: message.kind == Kind::Broadcast || message.to.is_none(),
            message,
            ..Self::default()
        })
    }

    pub(super) fn abridged(self) -> Self {
        self.cut_to(ABRIDGED_BYTES)
    }

    pub(super) fn cut_to(mut self, bytes: usize) -> Self {
        let details = self.message.details.values_mut().filter_map(|value| match value {
            serde_json::Value::String(text) => Some(text),
            _ => None,
        });
        for text in self.message.content.iter_mut().chain(details).filter(|text| text.len() > bytes) {
            *text = format!("{}…", &text[..text.floor_char_boundary(bytes)]);
            self.is_abridged = true;
        }
        self
    }

    pub(super) fn labelled(mut self, roster: &Roster) -> Self {
        let label = |name: &str| {
            let member =
                roster.config.members.iter().find(|member| *member.name == *name || member.inbox() == name);
            member.map_or((name.to_owned(), name.to_owned()), |member| {
                (member.inbox(), member.name.to_string())
            })
        };
        (self.from_key, self.from_label) = label(&self.message.from);
        (self.to_key, self.to_label) = label(self.message.to.as_deref().unwrap_or_default());
        self
    }

    /// What it says: its text, or else the details that stand for one.
    pub fn gist(&self) -> &str {
        let details = ["summary", "plan", "feedback", "reason", "capabilities", "status"];
        let mut texts = self
            .message
            .content
            .as_deref()
            .into_iter()
            .chain(details.iter().filter_map(|key| self.message.detail(key)));
        texts.find(|text| !text.is_empty()).unwrap_or_default()
    }

    fn mentions(&self, words: &[String]) -> bool {
        let Message { from, to, kind, key, id, details, .. } = &self.message;
        let fields = [from, id, kind.as_str(), self.message.text()]
            .into_iter()
            .chain(to.as_deref())
            .chain(key.as_deref());
        let fields: Vec<_> = fields.chain(details.values().filter_map(|value| value.as_str())).collect();
        let all = fields.join("\n").to_lowercase();
        words.iter().all(|word| all.contains(word))
    }
}

/// The history's entries, in no order: sorting them all takes as long as listing them.
pub(super) fn names(dir: &Path) -> Result<Vec<String>> {
    let mut names = durable::list(dir)?;
    names.retain(|name| name.starts_with("evt-") && name.ends_with(".json"));
    Ok(names)
}

/// The last `limit` of `names`, in order.
pub(super) fn latest(mut names: Vec<&str>, limit: usize) -> Vec<&str> {
    if let Some(older) = names.len().checked_sub(limit) {
        names.select_nth_unstable(older);
        names.drain(..older);
    }
    names.sort_unstable();
    names
}

/// Looks through the whole team's mail, newest first, for at most half a second.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchHistory {
    /// Words that must all occur in the text, the names or the type, in any letter case.
    pub words: String,
    /// The `next` of the page before.
    pub before: Option<String>,
}

/// What [`SearchHistory`] gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Page {
    /// Newest first.
    pub messages: Vec<Entry>,
    /// Where to go on, unless the history has been searched to its start.
    pub next: Option<String>,
    /// One error for each entry on the way that cannot be read.
    pub damaged: Vec<Error>,
}

impl Operation for SearchHistory {
    const NAME: &'static str = "board.search";
    type Output = Page;

    fn apply(self, team: &Team) -> Result<Page> {
        let (history, roster) = (team.files().history(), team.roster()?);
        let words: Vec<_> = self.words.split_whitespace().map(str::to_lowercase).collect();
        let mut names = history.names()?;
        names.truncate(names.partition_point(|name| self.before.as_ref().is_none_or(|before| name < before)));
        let (start, mut page) = (Instant::now(), Page::default());
        while let Some(name) = names.pop() {
            match Entry::read(&history.dir().join(&name)) {
                Ok(entry) => {
                    let found = entry.filter(|entry| entry.mentions(&words));
                    page.messages.extend(found.map(|entry| entry.abridged().labelled(&roster)));
                }
                Err(error) => page.damaged.push(error),
            }
            if page.messages.len() == PAGE_LENGTH || start.elapsed() > TIME_FOR_A_PAGE {
                page.next = (!names.is_empty()).then_some(name);
                break;
            }
        }
        Ok(page)
    }
}
