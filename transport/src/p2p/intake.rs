//! Stores arriving letters exactly once.
//!
//! A letter is staged in its inbox as `.in-…`, then linked into the history under a name that its
//! sender chose, then renamed into view. The link is the commit point. After a crash the sender,
//! having had no ack, sends the letter again, and the files show which steps remain.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::wire::Refusal;
use super::{HostId, Parcel, Verdict};
use crate::durable::Lock;
use crate::error::At;
use crate::file::{Queue, Tag};
use crate::{FileTransport, Result, durable};

struct Arrival<'a> {
    parcel: &'a Parcel,
    event: PathBuf,
    /// The inbox and the staged file in it, unless this is only a copy for the history.
    delivery: Option<(Queue, PathBuf)>,
}

impl<'a> Arrival<'a> {
    fn new(files: &FileTransport, from: HostId, parcel: &'a Parcel) -> Option<Self> {
        let tag = Tag::parse(&parcel.tag)?;
        let inbox =
            (!parcel.recipient.is_empty()).then(|| files.inbox(&parcel.recipient)).transpose().ok()?;
        let delivery = inbox.map(|inbox| {
            let staged = inbox.dir().join(format!(".in-{tag}@{from}"));
            (inbox, staged)
        });
        Some(Self { parcel, event: files.history().path(&tag, Some(from)), delivery })
    }
}

/// Returns the refusals once all else is synced, or `None` if some letter must wait.
pub(super) fn store(
    files: &FileTransport,
    from: HostId,
    parcels: &[Parcel],
    judge: impl FnOnce(&[&Parcel]) -> Vec<Verdict>,
) -> Result<Option<Vec<Refusal>>> {
    // The group has been removed, and a lock would bring its folder back.
    if !files.dir().exists() {
        return Ok(None);
    }
    // A store begun by an earlier task or node may still be running.
    let _alone = Lock::exclusive(&files.history().dir().join(format!(".intake-{from}")))?;
    let (mut refused, mut known, mut new, mut tags) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
    for (index, parcel) in parcels.iter().enumerate() {
        match Arrival::new(files, from, parcel).filter(|_| tags.insert(&parcel.tag)) {
            None => refused.push(Refusal { index, reason: "its name is not valid".into() }),
            Some(arrival) if arrival.event.try_exists().at("read", &arrival.event)? => {
                known.push((index, arrival))
            }
            Some(arrival) => new.push((index, arrival)),
        }
    }
    let verdicts = judge(&new.iter().map(|(_, arrival)| arrival.parcel).collect::<Vec<_>>());
    let mut verdicts = verdicts.into_iter();
    let (mut accepted, mut complete) = (Vec::new(), true);
    for (index, arrival) in new {
        match verdicts.next().unwrap_or(Verdict::Later) {
            Verdict::Accept => accepted.push((index, arrival)),
            Verdict::Refuse(reason) => refused.push(Refusal { index, reason }),
            Verdict::Later => {
                known.retain(|(later, _)| *later < index);
                complete = false;
                break;
            }
        }
    }
    commit(files, &accepted)?;
    known.extend(accepted);
    known.sort_by_key(|(index, _)| *index);
    publish(files, &known)?;
    Ok(complete.then_some(refused))
}

fn commit(files: &FileTransport, arrivals: &[(usize, Arrival)]) -> Result<()> {
    let history = files.history();
    let temporaries = durable::stage(arrivals.iter().map(|(_, arrival)| {
        (arrival.delivery.as_ref().map_or(history.dir(), |(inbox, _)| inbox.dir()), &arrival.parcel.body[..])
    }))?;
    for ((_, arrival), temporary) in arrivals.iter().zip(temporaries) {
        let path = arrival.delivery.as_ref().map_or(&arrival.event, |(_, staged)| staged);
        temporary.persist(path).at("write", path)?;
    }
    by_inbox(arrivals).into_keys().try_for_each(|inbox| durable::sync_dir(inbox.dir()))?;
    for (_, arrival) in arrivals {
        if let Some((_, staged)) = &arrival.delivery {
            durable::link(staged, &arrival.event, &arrival.parcel.body)?;
        }
    }
    Ok(())
}

/// Syncs even for letters that look done, since a killed node may not have got that far.
fn publish(files: &FileTransport, arrivals: &[(usize, Arrival)]) -> Result<()> {
    if !arrivals.is_empty() {
        durable::sync_dir(files.history().dir())?;
    }
    for (inbox, staged) in by_inbox(arrivals) {
        let mut tail = inbox.lock_tail(staged.len())?;
        for file in staged {
            if file.try_exists().at("read", file)? {
                let tag = tail.next_tag();
                tail.publish(file, &tag, None)?;
            }
        }
        drop(tail);
        durable::sync_dir(inbox.dir())?;
    }
    Ok(())
}

fn by_inbox<'a>(arrivals: &'a [(usize, Arrival)]) -> BTreeMap<&'a Queue, Vec<&'a PathBuf>> {
    let mut inboxes = BTreeMap::<_, Vec<_>>::new();
    for (inbox, staged) in arrivals.iter().filter_map(|(_, arrival)| arrival.delivery.as_ref()) {
        inboxes.entry(inbox).or_default().push(staged);
    }
    inboxes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_in_a_letter_leads_outside_its_inbox() {
        let root = tempfile::tempdir().unwrap();
        let files = FileTransport::new(root.path().join("team"));
        files.create_inbox("ann").unwrap();
        let (good, outside) = ("1700000000000-0a", root.path().join("out").display().to_string());
        let names = ["..", "../../out", &outside, "ann/../../../out", ".order", "ann\0", &"a".repeat(999)];
        let parcel = |tag: &str, to: &str| Parcel { tag: tag.into(), recipient: to.into(), body: vec![1] };
        let parcels: Vec<_> = names
            .iter()
            .flat_map(|name| [parcel(good, name), parcel(name, "ann"), parcel(&format!("{good}/{name}"), "")])
            .collect();
        let accept = |new: &[&Parcel]| vec![Verdict::Accept; new.len()];
        let refused = store(&files, "0123456789ab".parse().unwrap(), &parcels, accept).unwrap().unwrap();
        assert_eq!(refused.len(), parcels.len());
        assert_eq!(durable::list(root.path()).unwrap(), ["team"]);
        assert!(durable::list(&files.dir().join("inboxes/ann")).unwrap().is_empty());
    }
}
