//! The groups as last read, and the one task that serves each of their other hosts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinSet, spawn_blocking};

use super::{Shared, locked};
use crate::p2p::peer::{Input, PeerTask};
use crate::p2p::{Event, Group, HostId, HostKey, PeerStatus, outbox};

type PeerHandle = mpsc::UnboundedSender<Input>;

/// A group as it was at some moment after `at`. Readings overtake each other between threads.
#[derive(Clone)]
pub(in crate::p2p) struct Reading {
    pub group: Arc<Group>,
    pub at: Instant,
}

/// What a host that dials in is to the group that it names.
pub(in crate::p2p) enum Standing {
    Member(PeerHandle),
    /// With the group's name, if there is such a group.
    Outsider(Option<String>),
    /// The group may be one that cannot be read.
    Unclear,
}

#[derive(Default)]
pub(super) struct Groups {
    state: Mutex<State>,
    /// When the last census began. Held during one.
    census: tokio::sync::Mutex<Option<Instant>>,
}

#[derive(Default)]
struct State {
    groups: Vec<Arc<Group>>,
    incomplete: bool,
    /// By group id and host.
    peers: HashMap<(String, HostKey), PeerHandle>,
}

impl Shared {
    /// Reads the groups, and starts and ends peer tasks to match. Callers who wait share a census.
    pub(super) async fn reload(self: &Arc<Self>) {
        let asked = Instant::now();
        let mut begun = self.groups.census.lock().await;
        if begun.is_some_and(|begun| begun > asked) {
            return;
        }
        // Off the event loop, since it waits for the lock of whoever is changing a roster.
        let (at, delegate) = (Instant::now(), self.delegate.clone());
        let Ok(census) = spawn_blocking(move || delegate.census()).await else { return };
        *begun = Some(at);
        let mut state = locked(&self.groups.state);
        let mut before = std::mem::take(&mut state.peers);
        (state.groups, state.incomplete) =
            (census.groups.into_iter().map(Arc::new).collect(), census.incomplete);
        for reading in state.groups.clone().into_iter().map(|group| Reading { group, at }) {
            for peer in &reading.group.peers {
                let key = (reading.group.id.clone(), peer.key);
                let kept =
                    before.remove(&key).filter(|task| task.send(Input::Group(reading.clone())).is_ok());
                let task = kept.unwrap_or_else(|| PeerTask::spawn(self.clone(), reading.clone(), peer.key));
                state.peers.insert(key, task);
            }
        }
    }

    /// Reads one group. Blocks.
    pub fn read_group(&self, name: &str) -> Option<Reading> {
        let at = Instant::now();
        Some(Reading { group: Arc::new(self.delegate.group(name)?), at })
    }

    /// Has the delegate take note of `event`, whether or not this is awaited.
    pub fn tell(&self, group: &str, event: Event) -> impl Future<Output = ()> + use<> {
        let (delegate, group) = (self.delegate.clone(), group.to_owned());
        let told = spawn_blocking(move || delegate.observe(&group, event));
        async { drop(told.await) }
    }

    pub(super) fn is_needed(&self) -> bool {
        locked(&self.groups.state).groups.iter().any(|group| group.needs_node())
    }

    pub async fn standing(self: &Arc<Self>, group_id: &str, host: HostKey) -> Standing {
        let key = (group_id.to_owned(), host);
        if let Some(task) = self.fresh(|| locked(&self.groups.state).peers.get(&key).cloned()).await {
            return Standing::Member(task);
        }
        let state = locked(&self.groups.state);
        match state.groups.iter().find(|group| group.id == group_id) {
            None if state.incomplete => Standing::Unclear,
            group => Standing::Outsider(group.map(|group| group.name.clone())),
        }
    }

    /// Looks again after a reload, in case the files are ahead of us.
    pub(super) async fn fresh<T>(self: &Arc<Self>, find: impl Fn() -> Option<T>) -> Option<T> {
        if let Some(found) = find() {
            return Some(found);
        }
        self.reload().await;
        find()
    }

    /// The tasks of a group's hosts, or of just one.
    pub(super) fn tasks(&self, group_name: &str, only: Option<HostId>) -> Vec<PeerHandle> {
        let state = locked(&self.groups.state);
        let Some(group) = state.groups.iter().find(|group| group.name == group_name) else {
            return Vec::new();
        };
        let wanted =
            |(id, host): &(String, HostKey)| *id == group.id && only.is_none_or(|only| only == host.id());
        state.peers.iter().filter(|(key, _)| wanted(key)).map(|(_, task)| task.clone()).collect()
    }

    pub(super) fn discovered(&self, host: HostId) {
        for (_, task) in locked(&self.groups.state).peers.iter().filter(|((_, key), _)| key.id() == host) {
            let _ = task.send(Input::Discovered);
        }
    }

    pub(super) fn return_stray_mail(&self, chores: &mut JoinSet<()>) {
        for group in locked(&self.groups.state).groups.clone() {
            for host in outbox::strays(&group).unwrap_or_default() {
                let (group, delegate) = (group.clone(), self.delegate.clone());
                chores.spawn_blocking(move || {
                    outbox::return_all(&group, host, &*delegate)
                        .unwrap_or_else(|error| tracing::warn!("{error}"));
                });
            }
        }
    }

    pub(super) async fn links(&self) -> Vec<PeerStatus> {
        let tasks: Vec<_> = locked(&self.groups.state).peers.values().cloned().collect();
        let mut links = Vec::new();
        for task in tasks {
            let (reply, status) = oneshot::channel();
            let _ = task.send(Input::Status(reply));
            links.extend(status.await);
        }
        links.sort_by_key(|link| (link.group.clone(), link.host));
        links
    }
}
