//! Which entries of the history a prune must keep.

use std::collections::{HashMap, HashSet};

use clawteam_transport::History;

use super::{MailStore, Message};
use crate::base::Result;

/// What matters of one entry.
struct Entry {
    name: String,
    id: String,
    expects_answer: bool,
    /// The id of the message that it answers.
    answers: Option<String>,
}

/// The names of the entries for unread mail, and for questions and requests that have no answer. The
/// answer to whatever stays must stay too, or that would look unanswered.
pub fn entries_to_keep(mail: &MailStore) -> Result<HashSet<String>> {
    let mut kept_ids = HashSet::new();
    for inbox in mail.inboxes()? {
        for body in mail.transport().waiting(&inbox)? {
            kept_ids.extend(Message::parse(&body?).map(|message| message.id));
        }
    }

    let entries = read_entries(mail)?;
    let answered: HashSet<_> = entries.iter().filter_map(|entry| entry.answers.as_ref()).collect();
    let open = entries.iter().filter(|entry| entry.expects_answer && !answered.contains(&entry.id));
    kept_ids.extend(open.map(|entry| entry.id.clone()));
    // An answer is looked up by way of its request.
    let unread_answers = entries.iter().filter(|entry| kept_ids.contains(&entry.id));
    let their_requests: Vec<_> = unread_answers.filter_map(|entry| entry.answers.clone()).collect();
    kept_ids.extend(their_requests);

    // The history keeps each other host's latest entries. The answer to such a request therefore stays until
    // the prune after the one that takes the request, or that would look open again.
    let from_other_hosts =
        entries.iter().filter(|entry| entry.expects_answer && History::origin_of(&entry.name).is_some());
    let may_stay: HashSet<_> = from_other_hosts.map(|entry| &entry.id).collect();

    let is_kept = |entry: &&Entry| {
        let answers_what_stays =
            entry.answers.as_ref().is_some_and(|id| kept_ids.contains(id) || may_stay.contains(id));
        kept_ids.contains(&entry.id) || answers_what_stays
    };
    Ok(entries.iter().filter(is_kept).map(|entry| entry.name.clone()).collect())
}

/// Leaves out what is damaged, which nothing can answer.
fn read_entries(mail: &MailStore) -> Result<Vec<Entry>> {
    let mut messages = Vec::new();
    for name in mail.history_names()? {
        if let Some(Ok(message)) = mail.history_file(&name)?.map(|file| Message::parse(&file.body)) {
            let entry = Entry {
                name,
                expects_answer: message.expects_answer(),
                id: message.id,
                answers: message.reply_to,
            };
            messages.push((entry, message.request_id));
        }
    }

    // The Python ClawTeam's answers name only the request that they belong to.
    let requests = messages.iter().filter(|(entry, _)| entry.expects_answer);
    let by_request_id: HashMap<_, _> =
        requests.filter_map(|(entry, request_id)| Some((request_id.clone()?, entry.id.clone()))).collect();
    let link = |(mut entry, request_id): (Entry, Option<String>)| {
        if entry.answers.is_none() && !entry.expects_answer {
            entry.answers = request_id.and_then(|id| by_request_id.get(&id).cloned());
        }
        entry
    };
    Ok(messages.into_iter().map(link).collect())
}
