//! Which things in "Needs you" are new. It is given the time, and touches nothing.
//!
//! A thing is new if its key has not been told of since it was last gone. Two rules keep a host that blinks from
//! ringing a phone. What merely cannot be seen has not gone. And a thing of a fleeting kind has come, or gone, only
//! once it has stayed so for a while.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::base::Name;
use crate::ops::overview::{Attention, Concern, Overview};
use crate::store::watcher::{Thing, Told};

/// "Needs you" at one moment, and what it could not see.
#[derive(Default)]
pub struct Listing<'a> {
    items: &'a [Attention],
    /// All but home.
    hosts: Vec<&'a Name>,
    hosts_away: Vec<&'a Name>,
    unseen_agents: Vec<&'a Name>,
}

impl<'a> Listing<'a> {
    pub fn of(overview: &'a Overview) -> Self {
        let others = overview.records.hosts.iter().filter(|host| !host.home);
        // Unread mail is known for every agent whose host has answered.
        let unseen = overview.members.iter().filter(|member| member.status.unread.is_none());
        Self {
            items: &overview.attention,
            hosts: others.clone().map(|host| &host.name).collect(),
            hosts_away: others.filter(|host| !host.online).map(|host| &host.name).collect(),
            unseen_agents: unseen.map(|member| &member.status.name).collect(),
        }
    }

    fn could_hide(&self, thing: &Thing) -> bool {
        let is_agent_unseen = thing.agent.as_ref().is_some_and(|agent| self.unseen_agents.contains(&agent));
        is_agent_unseen || thing.hosts.iter().any(|host| self.hosts_away.contains(&host))
    }
}

pub struct Novelty {
    told: Told,
    /// Since when each fleeting thing has been there untold, or has been gone after it was told.
    changed_at: HashMap<String, Instant>,
}

impl Novelty {
    pub fn new(told: Told) -> Self {
        Self { told, changed_at: HashMap::new() }
    }

    pub fn told(&self) -> &Told {
        &self.told
    }

    /// Forgets what has gone, and gives what is new. That stays new until it is [noted](Self::note_told).
    pub fn compare<'a>(
        &mut self,
        listing: &Listing<'a>,
        now: Instant,
        delay: Duration,
    ) -> Vec<&'a Attention> {
        // A change that has been undone since the last comparison is not carried over.
        let earlier_changes = std::mem::take(&mut self.changed_at);
        let mut has_lasted = |key: &String| {
            let since = earlier_changes.get(key).copied().unwrap_or(now);
            let has_lasted = now - since >= delay;
            if !has_lasted {
                self.changed_at.insert(key.clone(), since);
            }
            has_lasted
        };

        let mut listed = HashSet::new();
        let mut new = Vec::new();
        for item in listing.items {
            let is_untold = listed.insert(&item.key) && !self.told.contains_key(&item.key);
            if is_untold && (!item.kind.is_fleeting() || has_lasted(&item.key)) {
                new.push(item);
            }
        }

        self.told.retain(|key, thing| {
            let is_missing = !listed.contains(key) && !listing.could_hide(thing);
            let has_gone = is_missing && (!thing.is_fleeting || has_lasted(key));
            !has_gone
        });
        new
    }

    pub fn note_told(&mut self, item: &Attention, listing: &Listing) {
        let hosts = match item.kind {
            // An item does not say which host has found it.
            Concern::Conflict => listing.hosts.iter().copied().cloned().collect(),
            _ => item.host.iter().cloned().collect(),
        };
        let thing = Thing { agent: item.agent.clone(), hosts, is_fleeting: item.kind.is_fleeting() };
        self.told.insert(item.key.clone(), thing);
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use serde_json::json;

    use super::{Listing, Novelty};
    use crate::base::Name;
    use crate::ops::overview::Attention;
    use crate::store::watcher::Told;

    /// A thing of `kind` about the agent `ann`, on the host `far`.
    fn item(kind: &str) -> Attention {
        let fields = json!({
            "kind": kind, "key": kind, "title": "", "gist": "", "detail": "", "command": "",
            "host": "far", "agent": "ann",
        });
        serde_json::from_value(fields).unwrap()
    }

    /// When a thing of `kind` is told of, with a delay of 3 s. Each character of `seconds` says that it is listed
    /// (`#`), or missing (`.`), or that its host (`h`) or its agent (`a`) cannot be seen.
    fn told_at(kind: &str, seconds: &str) -> Vec<usize> {
        let items = [item(kind)];
        let host = Name::literal("far");
        let agent = Name::literal("ann");
        let start = Instant::now();

        let mut novelty = Novelty::new(Told::new());
        let mut times = Vec::new();
        for (second, state) in seconds.chars().enumerate() {
            let mut listing = Listing { hosts: vec![&host], ..Listing::default() };
            match state {
                '#' => listing.items = &items,
                'h' => listing.hosts_away.push(&host),
                'a' => listing.unseen_agents.push(&agent),
                _ => {}
            }
            let now = start + Duration::from_secs(second as u64);
            for new in novelty.compare(&listing, now, Duration::from_secs(3)) {
                novelty.note_told(new, &listing);
                times.push(second);
            }
        }
        times
    }

    #[test]
    fn a_thing_is_new_at_once_and_again_only_after_it_has_gone() {
        assert_eq!(told_at("needs_input", ".###.##"), [1, 5]);
    }

    #[test]
    fn what_cannot_be_seen_has_not_gone() {
        assert_eq!(told_at("crashed", "#hhhhh#aaaaa#"), [0]);
        assert_eq!(told_at("conflict", "####hhhhh####"), [3]);
    }

    #[test]
    fn a_fleeting_thing_comes_and_goes_only_by_staying_so() {
        assert!(told_at("host_away", "###.###.###").is_empty());
        assert_eq!(told_at("host_away", "####...####...####"), [3]);
        assert_eq!(told_at("host_away", "####....####"), [3, 11]);
    }
}
