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

/// A dialog may show a moment before its permission request opens, and a moment after that is answered.
const TIME_FOR_A_REQUEST: Duration = Duration::from_secs(5);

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
    /// When each thing that has just come, or gone, counts as having done so.
    deadlines: HashMap<String, Instant>,
}

impl Novelty {
    pub fn new(told: Told) -> Self {
        Self { told, deadlines: HashMap::new() }
    }

    pub fn told(&self) -> &Told {
        &self.told
    }

    /// When another comparison is due even if nothing changes.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.values().min().copied()
    }

    /// Forgets what has gone, and gives what is new. That stays new until it is [noted](Self::note_told).
    pub fn compare<'a>(
        &mut self,
        listing: &Listing<'a>,
        now: Instant,
        delay: Duration,
    ) -> Vec<&'a Attention> {
        // A change that has been undone since the last comparison is not carried over.
        let earlier_deadlines = std::mem::take(&mut self.deadlines);
        let mut has_lasted = |key: &String, time: Duration| {
            // A time that no clock can reach never comes.
            let Some(deadline) = earlier_deadlines.get(key).copied().or(now.checked_add(time)) else {
                return false;
            };
            if now < deadline {
                self.deadlines.insert(key.clone(), deadline);
            }
            now >= deadline
        };

        let mut listed = HashSet::new();
        let mut new = Vec::new();
        for item in listing.items {
            let is_untold = listed.insert(&item.key) && !self.told.contains_key(&item.key);
            if is_untold && has_lasted(&item.key, time_to_come(item.kind, delay)) {
                new.push(item);
            }
        }

        self.told.retain(|key, thing| {
            let is_missing = !listed.contains(key) && !listing.could_hide(thing);
            let has_gone = is_missing && (!thing.is_fleeting || has_lasted(key, delay));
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
        let thing = Thing { agent: item.agent.clone(), hosts, is_fleeting: is_fleeting(item.kind) };
        self.told.insert(item.key.clone(), thing);
    }
}

/// Whether such a thing often comes and goes with nobody doing anything, as while a host restarts or an agent tries
/// its model again.
fn is_fleeting(kind: Concern) -> bool {
    matches!(
        kind,
        Concern::Limited
            | Concern::Failing
            | Concern::WorkTrouble
            | Concern::NoTaker
            | Concern::HostAway
            | Concern::Withheld
            | Concern::Conflict
            | Concern::DeadLetters
            | Concern::Damage
    )
}

/// How long such a thing has to be listed before it is told.
fn time_to_come(kind: Concern, delay: Duration) -> Duration {
    match kind {
        Concern::NeedsInput => TIME_FOR_A_REQUEST,
        // Only its end is in doubt.
        Concern::Limited => Duration::ZERO,
        _ if is_fleeting(kind) => delay,
        _ => Duration::ZERO,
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
        assert_eq!(told_at("stalled", ".###.##"), [1, 5]);
    }

    #[test]
    fn a_dialog_that_soon_becomes_a_request_is_not_told() {
        assert_eq!(told_at("needs_input", "##...######"), [10]);
    }

    #[test]
    fn a_limit_is_told_at_once_and_not_again_after_each_try() {
        assert_eq!(told_at("limited", "##.##..##....#"), [0, 13]);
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
