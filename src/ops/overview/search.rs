//! Searching the whole team's mail, a page at a time.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::history_entry::HistoryEntry;
use crate::base::{Error, Result};
use crate::ops::network::Operation;
use crate::ops::scope::TeamScope;
use crate::store::mail::MailStore;

const PAGE_LENGTH: usize = 100;
/// A search for rare words in a long history gives short pages, rather than none for long.
const TIME_FOR_A_PAGE: Duration = Duration::from_millis(500);

/// Looks through the whole team's mail, newest first, for at most half a second.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchHistory {
    /// Words that must all occur in the text, the names or the type, in any letter case.
    pub words: String,
    /// In place of words, the id of the one message to find. It comes whole, however long it is.
    pub id: Option<String>,
    /// The `next` of the page before.
    pub before: Option<String>,
}

/// What [`SearchHistory`] gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HistoryPage {
    /// Newest first.
    pub messages: Vec<HistoryEntry>,
    /// Where to go on, unless the history has been searched to its start.
    pub next: Option<String>,
    /// One error for each entry on the way that cannot be read.
    pub damaged: Vec<Error>,
}

impl Operation for SearchHistory {
    const NAME: &'static str = "board.search";
    type Output = HistoryPage;

    fn apply(self, team: &TeamScope) -> Result<HistoryPage> {
        let roster = team.roster()?;
        let words: Vec<_> = self.words.split_whitespace().map(str::to_lowercase).collect();

        let mail = MailStore::new(team.paths());
        let mut names = mail.history_names()?;
        if let Some(before) = &self.before {
            names.retain(|name| name < before);
        }
        names.sort_unstable();

        let start = Instant::now();
        let mut page = HistoryPage::default();
        while let Some(name) = names.pop() {
            match HistoryEntry::read(&mail, &name) {
                Ok(Some(entry)) => {
                    let entry = entry.labelled(&roster);
                    match &self.id {
                        Some(id) if *id == entry.message.id => {
                            page.messages.push(entry);
                            break;
                        }
                        None if mentions_all(&entry, &words) => page.messages.push(entry.abridged()),
                        _ => {}
                    }
                }
                Ok(None) => {}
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

/// Looks only at what a board shows of the entry. `words` are in lower case.
fn mentions_all(entry: &HistoryEntry, words: &[String]) -> bool {
    let kind = entry.message.kind.as_str().replace('_', " ");
    let mut fields = vec![entry.from_label.as_str(), entry.to_label.as_str()];
    fields.extend(entry.texts());
    // A plain message has no tag.
    if kind != "message" {
        fields.push(&kind);
    }

    let searched = fields.join("\n").to_lowercase();
    words.iter().all(|word| searched.contains(word))
}
