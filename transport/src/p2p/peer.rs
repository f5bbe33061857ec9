//! The task that serves one other host of one group: it dials, and does what the link says.

use std::collections::HashMap;
use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinSet, spawn_blocking};

use super::dial::{Met, Obstacle, dial};
use super::link::{Effect, Link, Outcome};
use super::node::Shared;
use super::outbox::Outbox;
use super::seal::Session;
use super::wire::{Frame, Refusal};
use super::{Event, Group, HostKey, Parcel, PeerStatus, intake};
use crate::clock::uptime;
use crate::{Deadline, FileTransport, Result, random_bytes};

/// Dials overlap, so a heal is noticed this soon however long each attempt hangs.
const REDIAL: Duration = Duration::from_millis(500);
const REDIAL_WHEN_IDLE: Duration = Duration::from_secs(2);
const EAGER_FOR: Duration = Duration::from_secs(10);
/// Two sessions this close together come from both hosts dialling at once.
const CROSSED_DIALS: Duration = Duration::from_secs(1);

pub(super) enum Input {
    Met(Box<Met>),
    /// The group has changed, or may have.
    Group(Arc<Group>),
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

/// Work that was done off the event loop.
enum Done {
    Stored(Option<Vec<Refusal>>),
    Ran { run: u64, id: u64, answer: Option<Vec<u8>>, group: Option<Group> },
    Sorted { session: u64, outcome: Result<Sorted> },
}

/// An outbox after acked letters were removed from it and the next batch was read.
struct Sorted {
    outbox: Outbox,
    parcels: Vec<Parcel>,
    more: bool,
    group: Option<Group>,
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
}

pub(super) struct PeerTask {
    shared: Arc<Shared>,
    group: Arc<Group>,
    host: HostKey,
    link: Link,
    live: Option<Live>,
    sessions: u64,
    replies: HashMap<u64, oneshot::Sender<Outcome>>,
    jobs: JoinSet<Done>,
    dials: JoinSet<Result<Met, Obstacle>>,
    dial_at: Duration,
    eager_until: Duration,
    obstacle: Option<Obstacle>,
}

impl PeerTask {
    /// The task ends when the returned sender is dropped.
    pub fn spawn(shared: Arc<Shared>, group: Arc<Group>, host: HostKey) -> mpsc::UnboundedSender<Input> {
        let (sender, inputs) = mpsc::unbounded_channel();
        let task = Self {
            shared,
            group,
            host,
            link: Link::new(u64::from_le_bytes(random_bytes())),
            live: None,
            sessions: 0,
            replies: HashMap::new(),
            jobs: JoinSet::new(),
            dials: JoinSet::new(),
            dial_at: uptime(),
            eager_until: uptime() + EAGER_FOR,
            obstacle: None,
        };
        tokio::spawn(task.run(inputs));
        sender
    }

    async fn run(mut self, mut inputs: mpsc::UnboundedReceiver<Input>) {
        loop {
            let next_dial = self.live.is_none().then_some(self.dial_at);
            let wake = self.link.wakes_at().into_iter().chain(next_dial).min().unwrap_or_default();
            tokio::select! {
                biased;
                input = inputs.recv() => match input {
                    Some(input) => self.handle(input),
                    None => return,
                },
                Some(done) = self.jobs.join_next() => match done {
                    Ok(done) => self.finish(done),
                    // The link waits for that job, so the node must start this task afresh.
                    Err(error) => return tracing::error!("a job for host {} failed: {error}", self.host.id()),
                },
                Some(Ok(dialled)) = self.dials.join_next() => self.dialled(dialled).await,
                piece = next_piece(&mut self.live) => match piece {
                    Ok(frame) => self.link.receive(frame, uptime()),
                    Err(error) => self.hang_up(&error.to_string()),
                },
                () = tokio::time::sleep(wake.saturating_sub(uptime())) => self.link.tick(uptime()),
            }
            while let Some(effect) = self.link.next_effect() {
                self.perform(effect).await;
            }
            self.sort_outbox();
            self.dial_if_due();
        }
    }

    fn handle(&mut self, input: Input) {
        let now = uptime();
        match input {
            Input::Met(met) => self.adopt(*met),
            Input::Group(group) => {
                self.update(group);
                self.live.iter_mut().for_each(|live| live.may_have_mail = true);
            }
            Input::Mail => {
                self.eager_until = now + EAGER_FOR;
                self.dial_at = self.dial_at.min(now + REDIAL);
                self.live.iter_mut().for_each(|live| live.may_have_mail = true);
            }
            Input::Discovered => self.dial_soon(),
            Input::Announce => self.link.send(Frame::Announcement, now),
            Input::Call { request, asked, patience, reply } => {
                self.replies.insert(self.link.call(request, asked, asked + patience, now), reply);
                self.eager_until = now + EAGER_FOR;
                self.dial_soon();
            }
            Input::Status(reply) => drop(reply.send(PeerStatus {
                group: self.group.name.clone(),
                host: self.host.id(),
                online: self.link.is_online(),
                round_trip_ms: self.link.round_trip().map(|time| time.as_micros() as f64 / 1000.0),
                address: self.live.as_ref().map(|live| live.address),
                obstacle: self.obstacle,
            })),
        }
    }

    fn dial_soon(&mut self) {
        if self.dials.len() < 8 {
            self.dial_at = self.dial_at.min(uptime());
        }
    }

    fn dial_if_due(&mut self) {
        let now = uptime();
        if self.live.is_some() || now < self.dial_at {
            return;
        }
        let pause = if now < self.eager_until { REDIAL } else { REDIAL_WHEN_IDLE };
        self.dial_at = now + pause;
        let listed = self.group.peers.iter().filter(|peer| peer.key == self.host);
        let hints = listed.flat_map(|peer| peer.addresses.clone()).collect();
        self.dials.spawn(dial(self.shared.clone(), self.host, Some(self.group.id.clone()), hints));
    }

    async fn dialled(&mut self, dialled: Result<Met, Obstacle>) {
        match dialled {
            Ok(met) => self.adopt(met),
            Err(_) if self.live.is_some() => {}
            Err(obstacle) => {
                if self.obstacle.replace(obstacle) != Some(obstacle) {
                    tracing::info!("{}: cannot reach host {}: {obstacle}", self.group.name, self.host.id());
                }
                if obstacle == Obstacle::NotTrusted && self.host == self.group.home {
                    self.tell(Event::Excluded).await;
                    self.shared.reload();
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
        (self.dials, self.obstacle) = (JoinSet::new(), None);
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
        });
        self.link.connected(now);
        if first_frame.is_some() {
            self.link.receive(first_frame, now);
        }
        self.update(self.group.clone());
        // Not awaited: the delegate may call the host that this task serves.
        tokio::spawn(self.tell(Event::Connected { host: self.host, addresses: listening.to_share(address) }));
    }

    fn hang_up(&mut self, reason: &str) {
        self.link.disconnected();
        let Some(live) = self.live.take() else { return };
        tracing::info!("{}: lost host {}: {reason}", self.group.name, self.host.id());
        // At once after a long session; else after a random pause, so that dials stop crossing.
        let pause = REDIAL.mul_f32(f32::from(random_bytes::<1>()[0]) / 255.0);
        (self.dial_at, self.eager_until) = (live.since + pause, uptime() + EAGER_FOR);
    }

    /// Home sends its roster ahead of any mail or answer that depends on it.
    fn update(&mut self, group: Arc<Group>) {
        self.group = group;
        if let Some(live) = &mut self.live
            && self.group.home == self.shared.keys.public
            && live.roster_sent != self.group.roster
        {
            live.roster_sent.clone_from(&self.group.roster);
            self.link.send(Frame::Roster(self.group.roster.clone().into()), uptime());
        }
    }

    fn tell(&self, event: Event) -> impl Future<Output = ()> + use<> {
        let (delegate, group) = (self.shared.delegate.clone(), self.group.name.clone());
        async move { drop(spawn_blocking(move || delegate.observe(&group, event)).await) }
    }

    async fn perform(&mut self, effect: Effect) {
        let (shared, group, host) = (self.shared.clone(), self.group.clone(), self.host);
        match effect {
            Effect::Send(frame) => {
                if let Some(live) = &mut self.live
                    && let Err(error) = live.session.send(frame).await
                {
                    self.hang_up(&error.to_string());
                }
            }
            Effect::Close(reason) => self.hang_up(reason),
            Effect::Store { version, parcels } => drop(self.jobs.spawn_blocking(move || {
                let judge = |new: &[&Parcel]| shared.delegate.judge(&group.name, host, version, new);
                let stored = intake::store(&FileTransport::new(&group.dir), host.id(), &parcels, judge);
                Done::Stored(stored.inspect_err(|error| tracing::warn!("{error}")).ok().flatten())
            })),
            Effect::Acked(refused) => self.live.iter_mut().for_each(|live| live.acks.push(refused.clone())),
            Effect::Run { run, id, expires, request } => drop(self.jobs.spawn(async move {
                let _turn = shared.callers.clone().acquire_owned().await;
                let job = spawn_blocking(move || {
                    let (deadline, delegate) = (Deadline(expires), &shared.delegate);
                    let answer = (!deadline.has_passed())
                        .then(|| delegate.answer(&group.name, host, &request, deadline));
                    Done::Ran { run, id, answer, group: delegate.group(&group.name) }
                });
                job.await.expect("the delegate does not panic")
            })),
            Effect::Ended { id, outcome } => drop(self.replies.remove(&id).map(|reply| reply.send(outcome))),
            Effect::Roster(roster) if host == group.home => {
                self.tell(Event::Roster(roster)).await;
                shared.reload();
            }
            Effect::Announcement if host == group.home => self.tell(Event::Announcement).await,
            Effect::Roster(_) | Effect::Announcement => self.hang_up("it spoke as home"),
        }
    }

    /// Starts a job that removes what was acked and reads the next batch, if either is called for.
    fn sort_outbox(&mut self) {
        let Some(live) = &mut self.live else { return };
        let read = live.may_have_mail && self.link.has_room();
        let Some(mut outbox) = live.outbox.take_if(|_| read || !live.acks.is_empty()) else { return };
        live.may_have_mail &= !read;
        let (session, acks) = (live.number, std::mem::take(&mut live.acks));
        let (delegate, name) = (self.shared.delegate.clone(), self.group.name.clone());
        let sort = move || {
            acks.iter().try_for_each(|refused| outbox.settle(refused, &*delegate))?;
            let (parcels, more) = if read { outbox.take_batch()? } else { Default::default() };
            // Read after the letters, so that its version covers whoever wrote them.
            let group = if parcels.is_empty() { None } else { delegate.group(&name) };
            Ok(Sorted { outbox, parcels, more, group })
        };
        self.jobs.spawn_blocking(move || Done::Sorted { session, outcome: sort() });
    }

    fn finish(&mut self, done: Done) {
        match done {
            Done::Stored(refused) => self.link.stored(refused, uptime()),
            Done::Ran { run, id, answer, group } => {
                group.into_iter().for_each(|group| self.update(Arc::new(group)));
                self.link.ran(run, id, answer, uptime());
            }
            Done::Sorted { session, outcome } => {
                let Some(live) = self.live.as_mut().filter(|live| live.number == session) else { return };
                match outcome {
                    Err(error) => self.hang_up(&error.to_string()),
                    Ok(Sorted { outbox, parcels, more, group }) => {
                        live.outbox = Some(outbox);
                        live.may_have_mail |= more;
                        group.into_iter().for_each(|group| self.update(Arc::new(group)));
                        if !parcels.is_empty() {
                            self.link.offer(self.group.version, parcels, uptime());
                        }
                    }
                }
            }
        }
    }
}

async fn next_piece(live: &mut Option<Live>) -> io::Result<Option<Frame>> {
    match live {
        Some(live) => live.session.receive_piece().await,
        None => pending().await,
    }
}
