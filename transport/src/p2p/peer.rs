//! The task that serves one other host of one group: it holds the session, and does what the link says.

mod dialler;
mod jobs;

use std::collections::HashMap;
use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dialler::{Dialled, Dialler};
use jobs::{Done, Jobs, Sorted};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::dial::{Met, Obstacle, dial};
use super::link::{Effect, Link, Outcome};
use super::node::{Reading, Shared};
use super::outbox::{Lookout, Outbox};
use super::seal::Session;
use super::wire::{Frame, Refusal};
use super::{Event, Group, HostKey, PeerStatus};
use crate::clock::uptime;
use crate::random_bytes;

/// Two sessions this close together come from both hosts dialling at once.
const CROSSED_DIALS: Duration = Duration::from_secs(1);
/// How long a host that is out of the group is given to take the answers that it is owed.
const FAREWELL: Duration = Duration::from_secs(5);

pub(super) enum Input {
    Met(Box<Met>),
    /// The group has changed, or may have. Comes every few seconds.
    Group(Reading),
    Mail,
    Discovered,
    Announce,
    Call {
        request: Vec<u8>,
        asked: Duration,
        patience: Duration,
        reply: oneshot::Sender<Outcome>,
    },
    Status(oneshot::Sender<PeerStatus>),
}

/// All that ends with a session.
struct Live {
    number: u64,
    session: Session,
    address: SocketAddr,
    dialled_by: HostKey,
    since: Duration,
    /// `None` while a job has it.
    outbox: Option<Outbox>,
    acks: Vec<Vec<Refusal>>,
    may_have_mail: bool,
    roster_sent: Vec<u8>,
    /// A roster from home that could not be saved, as on a full disk.
    roster_to_save: Option<Vec<u8>>,
}

pub(super) struct PeerTask {
    shared: Arc<Shared>,
    group: Arc<Group>,
    group_read_at: Instant,
    host: HostKey,
    link: Link,
    live: Option<Live>,
    sessions: u64,
    replies: HashMap<u64, oneshot::Sender<Outcome>>,
    jobs: Jobs,
    dialler: Dialler,
    lookout: Lookout,
    cannot_store: bool,
}

impl PeerTask {
    /// The task ends when the returned sender is dropped.
    pub fn spawn(shared: Arc<Shared>, reading: Reading, host: HostKey) -> mpsc::UnboundedSender<Input> {
        let (sender, inputs) = mpsc::unbounded_channel();
        let lookout = Lookout::new(&reading.group, host.id());
        let task = Self {
            jobs: Jobs::new(shared.clone(), reading.group.clone(), host),
            dialler: Dialler::new(lookout.sees_mail(), uptime()),
            shared,
            group: reading.group,
            group_read_at: reading.at,
            host,
            link: Link::new(u64::from_le_bytes(random_bytes())),
            live: None,
            sessions: 0,
            replies: HashMap::new(),
            lookout,
            cannot_store: false,
        };
        tokio::spawn(task.run(inputs));
        sender
    }

    async fn run(mut self, mut inputs: mpsc::UnboundedReceiver<Input>) {
        loop {
            let next_dial = self.live.is_none().then_some(self.dialler.next_at);
            let wake = self.link.wakes_at().into_iter().chain(next_dial).min();
            tokio::select! {
                biased;
                input = inputs.recv() => match input {
                    Some(input) => self.handle(input).await,
                    None => return drop(timeout(FAREWELL, self.retire()).await),
                },
                Some(done) = self.jobs.next() => match done {
                    Ok(done) => self.finish(done),
                    // The link waits for that job, so the node must start this task afresh.
                    Err(error) => return tracing::error!("a job for host {} failed: {error}", self.host.id()),
                },
                Some(Ok(dialled)) = self.dialler.dials.join_next() => self.dialled(dialled).await,
                piece = next_piece(&mut self.live) => match piece {
                    Ok(frame) => self.link.receive(frame, uptime()),
                    Err(error) => self.hang_up(&error.to_string()),
                },
                () = sleep_until(wake) => self.link.tick(uptime()),
            }
            while let Some(effect) = self.link.next_effect() {
                self.perform(effect).await;
            }
            self.sort_outbox();
            self.dial_if_due();
        }
    }

    /// Takes nothing more from the host, but answers the calls under way: one may be its leaving.
    async fn retire(mut self) -> Option<()> {
        let mut session = self.live.take()?.session;
        self.replies.clear();
        while self.link.is_answering() {
            tokio::select! {
                Some(Ok(Done::Ran { run, id, answer, .. })) = self.jobs.next() => {
                    self.link.ran(run, id, answer, uptime());
                }
                () = sleep_until(self.link.wakes_at()) => self.link.tick(uptime()),
            }
            while let Some(effect) = self.link.next_effect() {
                if let Effect::Send(frame) = effect {
                    session.send(frame).await.ok()?;
                }
            }
        }
        session.send(Frame::Goodbye).await.ok()?;
        session.linger().await;
        Some(())
    }

    async fn handle(&mut self, input: Input) {
        let now = uptime();
        match input {
            Input::Met(met) => self.adopt(*met),
            Input::Group(reading) => {
                self.update(Some(reading));
                if self.lookout.sees_new_mail() {
                    self.mail_queued();
                }
                if let Some(roster) = self.live.as_mut().and_then(|live| live.roster_to_save.take()) {
                    self.save_roster(roster).await;
                }
            }
            Input::Mail => self.mail_queued(),
            Input::Discovered => self.dialler.hurry(now),
            Input::Announce => self.link.send(Frame::Announcement, now),
            Input::Call { request, asked, patience, reply } => {
                self.replies.insert(self.link.call(request, asked, asked + patience, now), reply);
                self.dialler.call_waits(now);
            }
            Input::Status(reply) => drop(reply.send(PeerStatus {
                group: self.group.name.clone(),
                host: self.host.id(),
                online: self.link.is_online(),
                round_trip_ms: self.link.round_trip().map(|time| time.as_micros() as f64 / 1000.0),
                address: self.live.as_ref().map(|live| live.address),
                obstacle: self.dialler.obstacle,
            })),
        }
    }

    fn mail_queued(&mut self) {
        match &mut self.live {
            Some(live) => live.may_have_mail = true,
            None => self.dialler.mail_queued(uptime()),
        }
    }

    fn dial_if_due(&mut self) {
        if self.live.is_none() && self.dialler.take_turn(uptime()) {
            let listed = self.group.peers.iter().filter(|peer| peer.key == self.host);
            let hints = listed.flat_map(|peer| peer.addresses.clone()).collect();
            let dial = dial(self.shared.clone(), self.host, Some(self.group.id.clone()), hints);
            let version = self.group.version;
            self.dialler.dials.spawn(async move { (dial.await, version) });
        }
    }

    async fn dialled(&mut self, (outcome, version): Dialled) {
        match outcome {
            Ok(met) => self.adopt(met),
            Err(obstacle) => {
                if self.dialler.obstacle.replace(obstacle) != Some(obstacle) {
                    tracing::info!("{}: cannot reach host {}: {obstacle}", self.group.name, self.host.id());
                }
                if obstacle == Obstacle::NotTrusted && self.host == self.group.home {
                    self.shared.tell(&self.group.name, Event::Excluded { version }).await;
                    self.shared.changed.notify_one();
                }
            }
        }
    }

    /// The newest session wins, since the old may be dead unnoticed. Of two that crossed, both
    /// hosts keep the one that the lesser key dialled.
    fn adopt(&mut self, Met { session, listening, first_frame }: Met) {
        let (now, we_dialled) = (uptime(), first_frame.is_none());
        let dialled_by = if we_dialled { self.shared.keys.public } else { self.host };
        if self
            .live
            .as_ref()
            .is_some_and(|live| now < live.since + CROSSED_DIALS && live.dialled_by < dialled_by)
        {
            return;
        }
        let address = if we_dialled { session.remote() } else { listening.seen_from(session.remote()) };
        tracing::info!("{}: connected to host {} at {address}", self.group.name, self.host.id());
        self.dialler = Dialler::new(false, now);
        self.sessions += 1;
        self.live = Some(Live {
            number: self.sessions,
            session,
            address,
            dialled_by,
            since: now,
            outbox: Some(Outbox::new(&self.group, self.host.id())),
            acks: Vec::new(),
            may_have_mail: true,
            roster_sent: Vec::new(),
            roster_to_save: None,
        });
        self.link.connected(now);
        if first_frame.is_some() {
            self.link.receive(first_frame, now);
        }
        self.update(None);
        // Not awaited: the delegate may call the host that this task serves.
        let connected = Event::Connected { host: self.host, addresses: listening.to_share(address) };
        drop(self.shared.tell(&self.group.name, connected));
    }

    fn hang_up(&mut self, reason: &str) {
        self.link.disconnected();
        let Some(live) = self.live.take() else { return };
        tracing::info!("{}: lost host {}: {reason}", self.group.name, self.host.id());
        self.dialler = Dialler::after_session(live.since, self.lookout.sees_mail(), uptime());
    }

    /// Home sends its roster ahead of any mail or answer that depends on it.
    fn update(&mut self, reading: Option<Reading>) {
        let is_newer =
            |reading: &Reading| reading.at > self.group_read_at && reading.group.id == self.group.id;
        if let Some(Reading { group, at }) = reading.filter(is_newer) {
            (self.group, self.group_read_at) = (group, at);
        }
        if let Some(live) = &mut self.live
            && self.group.home == self.shared.keys.public
            && self.group.has(self.host.id())
            && live.roster_sent != self.group.roster
        {
            live.roster_sent.clone_from(&self.group.roster);
            self.link.send(Frame::Roster(self.group.roster.clone().into()), uptime());
        }
    }

    async fn save_roster(&mut self, roster: Vec<u8>) {
        let (delegate, group) = (self.shared.delegate.clone(), self.group.name.clone());
        let unsaved = spawn_blocking(move || (!delegate.save_roster(&group, &roster)).then_some(roster));
        let unsaved = unsaved.await.unwrap_or_default();
        if unsaved.is_none() {
            self.shared.changed.notify_one();
        }
        if let Some(live) = &mut self.live {
            live.roster_to_save = unsaved;
        }
    }

    async fn perform(&mut self, effect: Effect) {
        let from_home = self.host == self.group.home;
        match effect {
            Effect::Send(frame) => {
                if let Some(live) = &mut self.live
                    && let Err(error) = live.session.send(frame).await
                {
                    self.hang_up(&error.to_string());
                }
            }
            Effect::Close(reason) => self.hang_up(reason),
            Effect::Store { version, parcels } => self.jobs.store(version, parcels),
            Effect::Acked(refused) => self.live.iter_mut().for_each(|live| live.acks.push(refused.clone())),
            Effect::Run { run, id, expires, request } => self.jobs.run(run, id, expires, request),
            Effect::Ended { id, outcome } => drop(self.replies.remove(&id).map(|reply| reply.send(outcome))),
            Effect::Roster(roster) if from_home => self.save_roster(roster).await,
            Effect::Announcement if from_home => {
                self.shared.tell(&self.group.name, Event::Announcement).await;
            }
            Effect::Roster(_) | Effect::Announcement => self.hang_up("it spoke as home"),
        }
    }

    /// Starts a job that removes what was acked and reads the next batch, if either is called for.
    fn sort_outbox(&mut self) {
        let Some(live) = &mut self.live else { return };
        let read = live.may_have_mail && self.link.has_room();
        let Some(outbox) = live.outbox.take_if(|_| read || !live.acks.is_empty()) else { return };
        live.may_have_mail &= !read;
        self.jobs.sort(live.number, outbox, std::mem::take(&mut live.acks), read);
    }

    fn finish(&mut self, done: Done) {
        match done {
            Done::Stored(stored) => {
                let failed_before = std::mem::replace(&mut self.cannot_store, stored.is_err());
                if let (Err(error), false) = (&stored, failed_before) {
                    tracing::warn!(
                        "{}: mail from host {} must wait: {error}",
                        self.group.name,
                        self.host.id()
                    );
                }
                self.link.stored(stored.ok().flatten(), uptime());
            }
            Done::Ran { run, id, answer, reading } => {
                self.update(reading);
                self.link.ran(run, id, answer, uptime());
            }
            Done::Sorted { session, outcome } => {
                let Some(live) = self.live.as_mut().filter(|live| live.number == session) else { return };
                match outcome {
                    Err(error) => self.hang_up(&error.to_string()),
                    Ok(Sorted { outbox, parcels, more, reading }) => {
                        live.outbox = Some(outbox);
                        live.may_have_mail |= more;
                        self.update(reading);
                        if !parcels.is_empty() {
                            self.link.offer(self.group.version, parcels, uptime());
                        }
                    }
                }
            }
        }
    }
}

async fn sleep_until(at: Option<Duration>) {
    match at {
        Some(at) => sleep(at.saturating_sub(uptime())).await,
        None => pending().await,
    }
}

async fn next_piece(live: &mut Option<Live>) -> io::Result<Option<Frame>> {
    match live {
        Some(live) => live.session.receive_piece().await,
        None => pending().await,
    }
}
