//! The background process's main loop: it keeps one task for each peer, and serves commands.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, interval_at};

use super::addresses::AddressBook;
use super::control::{self, CallReply, KnockReply, Order, Paths, Ring};
use super::discovery::Discovery;
use super::handle::within;
use super::keys::KeyPair;
use super::peer::{Input, PeerTask};
use super::wire::{self, Listening};
use super::{CallError, Delegate, Group, HostId, HostKey, NodeHandle, NodeStatus, dial, listener, outbox};
use crate::durable::{self, Lock};
use crate::error::At;
use crate::{Error, Result, raise_open_file_limit};

/// How often groups are read again, for changes that rang no bell.
const REVIEW: Duration = Duration::from_secs(5);
const CALLS_AT_ONCE: usize = 16;

/// Carries the mail and calls of every group in one data dir.
pub struct Node {
    /// The folder for its key, its lock and its pipes.
    pub dir: PathBuf,
    /// The one address to use, with port 0 for any. On loopback, mDNS is off.
    pub bind: Option<SocketAddr>,
    /// Whether to end when no group needs it.
    pub leaves_when_idle: bool,
}

/// Why a node ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Another node serves this folder.
    AlreadyRunning,
    /// It was told to, or its folder was removed.
    Stopped,
    /// No group needs it.
    Idle,
    /// [`Delegate::is_superseded`] said so.
    Superseded,
}

type PeerHandle = mpsc::UnboundedSender<Input>;

pub(super) struct Shared {
    pub keys: KeyPair,
    pub local: SocketAddr,
    pub delegate: Arc<dyn Delegate>,
    /// Calls may wait on a lock, and must leave threads free for mail.
    pub callers: Arc<Semaphore>,
    pub guests: Semaphore,
    addresses: Mutex<AddressBook>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    groups: Vec<Arc<Group>>,
    incomplete: bool,
    /// By group id and host.
    peers: HashMap<(String, HostKey), PeerHandle>,
}

impl Node {
    /// Serves until it is stopped, by [`NodeHandle::stop`], SIGINT or SIGTERM.
    pub fn run(&self, delegate: impl Delegate) -> Result<Exit> {
        let (paths, delegate) = (Paths(self.dir.clone()), Arc::new(delegate));
        raise_open_file_limit(8192);
        loop {
            let Some(lock) = take_over(&paths)? else { return Ok(Exit::AlreadyRunning) };
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().at("start", &self.dir)?;
            let exit = runtime.block_on(self.serve(&paths, delegate.clone()));
            runtime.shutdown_timeout(Duration::from_secs(1));
            drop(lock);
            // A command that added a group just now saw a live bell, and started nobody.
            if !matches!(exit, Ok(Exit::Idle)) || !delegate.census().groups.iter().any(needs_node) {
                return exit;
            }
        }
    }

    async fn serve(&self, paths: &Paths, delegate: Arc<dyn Delegate>) -> Result<Exit> {
        let listener = listener::bind(&self.dir, self.bind)?;
        let shared = Arc::new(Shared {
            keys: KeyPair::load_or_create(&self.dir)?,
            local: listener.local_addr().at("start", &self.dir)?,
            delegate,
            callers: Arc::new(Semaphore::new(CALLS_AT_ONCE)),
            guests: Semaphore::new(1),
            addresses: Mutex::new(AddressBook::open(&self.dir)),
            state: Mutex::default(),
        });
        let mut terminate = signal(SignalKind::terminate()).at("start", &self.dir)?;
        let mut interrupt = signal(SignalKind::interrupt()).at("start", &self.dir)?;
        let (bell, bell_inode) = open_bell(paths)?;
        let mut rings = BufReader::new(bell).split(b'\n');
        tracing::info!("host {} listens on {}", shared.keys.public.id(), shared.local);
        tokio::spawn(listener::serve(listener, shared.clone()));
        let discovery = shared.discover();
        shared.reload();

        let (mut orders, mut chores, mut was_idle) = (JoinSet::new(), JoinSet::new(), false);
        let mut review = interval(REVIEW);
        review.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = terminate.recv() => return Ok(Exit::Stopped),
                _ = interrupt.recv() => return Ok(Exit::Stopped),
                Some(_) = orders.join_next() => was_idle = false,
                Some(_) = chores.join_next() => {}
                line = rings.next_segment() => {
                    match serde_json::from_slice(&line.at("read", &paths.bell())?.unwrap_or_default()) {
                        Ok(Ring::Stop) => return Ok(Exit::Stopped),
                        Ok(Ring::Reload) => {
                            shared.reload();
                            shared.return_stray_mail(&mut chores);
                        }
                        Ok(Ring::Mail(group, host)) => shared.send(&group, host, Input::Mail),
                        Ok(Ring::Announce(group)) => shared.announce(&group),
                        Ok(Ring::Order(id)) => drop(orders.spawn(obey(shared.clone(), paths.order(&id), discovery))),
                        Err(error) => tracing::warn!("an unknown ring: {error}"),
                    }
                }
                _ = review.tick() => {
                    if !paths.bell().metadata().is_ok_and(|bell| bell.ino() == bell_inode) {
                        return Ok(Exit::Stopped);
                    }
                    shared.reload();
                    shared.return_stray_mail(&mut chores);
                    let quiet = orders.is_empty() && chores.is_empty();
                    let idle = quiet && self.leaves_when_idle && !shared.is_needed();
                    if std::mem::replace(&mut was_idle, idle) && idle {
                        return Ok(Exit::Idle);
                    }
                    if shared.delegate.is_superseded() {
                        return Ok(Exit::Superseded);
                    }
                }
            }
        }
    }
}

fn needs_node(group: &Group) -> bool {
    group.expects_guests || !group.peers.is_empty()
}

/// Takes the lock, unless its holder is serving. One that is starting or ending is waited for.
fn take_over(paths: &Paths) -> Result<Option<Lock>> {
    let (path, handle) = (paths.lock(), NodeHandle::new(&paths.0));
    let attempt = || match Lock::try_exclusive(&path) {
        Ok(None) if !handle.is_running() => None,
        settled => Some(settled),
    };
    let lock =
        within(Duration::from_secs(3), attempt).ok_or(Error::Node("another node is stuck".into()))??;
    if let Some(lock) = &lock {
        let pid = format!("{:<10}", std::process::id());
        lock.file().write_all_at(pid.as_bytes(), 0).at("write", &path)?;
    }
    Ok(lock)
}

fn open_bell(paths: &Paths) -> Result<(pipe::Receiver, u64)> {
    let path = paths.bell();
    durable::create_dir(&paths.orders())?;
    for left in durable::list(&paths.orders())?.into_iter().map(|name| paths.orders().join(name)) {
        if durable::age(&left)?.is_some_and(|age| age > REVIEW) {
            durable::unlink(&left)?;
        }
    }
    if !path.exists() {
        control::make_pipe(&path)?;
    }
    let bell = control::open_pipe(&path, true).at("open", &path)?;
    let inode = bell.metadata().at("open", &path)?.ino();
    Ok((pipe::Receiver::from_file(bell).at("open", &path)?, inode))
}

/// Carries out a command's order. An error means that the command has gone.
async fn obey(
    shared: Arc<Shared>,
    [order_path, reply_path]: [PathBuf; 2],
    discovery: bool,
) -> io::Result<()> {
    let (order, reply_pipe) = (std::fs::read(&order_path), control::open_pipe(&reply_path, false));
    std::fs::remove_file(order_path).and(std::fs::remove_file(reply_path))?;
    let (order, mut reply_pipe) = (wire::decode(&order?)?, pipe::Sender::from_file(reply_pipe?)?);
    let work = async {
        match order {
            Order::Status => wire::encode(&shared.status(discovery).await),
            Order::Knock { host, hints, request } => {
                let reply: KnockReply =
                    dial::knock(shared, host, hints, request.into_vec()).await.map(Into::into);
                wire::encode(&reply)
            }
            Order::Call { group, host, request, asked, patience } => {
                let (reply, outcome) = oneshot::channel();
                shared.send(
                    &group,
                    host,
                    Input::Call { request: request.into_vec(), asked, patience, reply },
                );
                let reply: CallReply = outcome.await.unwrap_or(Err(CallError::Unconfirmed)).map(Into::into);
                wire::encode(&reply)
            }
        }
    };
    tokio::pin!(work);
    let second = Duration::from_secs(1);
    let mut signs_of_life = interval_at(Instant::now() + second, second);
    loop {
        tokio::select! {
            _ = signs_of_life.tick() => reply_pipe.write_u8(control::WORKING).await?,
            reply = &mut work => {
                let length = (reply.len() as u64).to_le_bytes();
                return reply_pipe.write_all(&[&[control::REPLY], &length[..], &reply].concat()).await;
            }
        }
    }
}

impl Shared {
    pub fn addresses(&self) -> MutexGuard<'_, AddressBook> {
        self.addresses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_needed(&self) -> bool {
        self.state().groups.iter().any(|group| needs_node(group))
    }

    /// Reads the groups, and starts and ends peer tasks to match.
    pub fn reload(self: &Arc<Self>) {
        let census = self.delegate.census();
        let mut state = self.state();
        let mut before = std::mem::take(&mut state.peers);
        (state.groups, state.incomplete) =
            (census.groups.into_iter().map(Arc::new).collect(), census.incomplete);
        for group in state.groups.clone() {
            for peer in &group.peers {
                let key = (group.id.clone(), peer.key);
                let kept = before.remove(&key).filter(|task| task.send(Input::Group(group.clone())).is_ok());
                state.peers.insert(
                    key,
                    kept.unwrap_or_else(|| PeerTask::spawn(self.clone(), group.clone(), peer.key)),
                );
            }
        }
    }

    /// The task for a host that has dialled in. Else, whether it is certain not to belong.
    pub fn member(self: &Arc<Self>, group_id: &str, host: HostKey) -> Result<PeerHandle, bool> {
        let find = || self.state().peers.get(&(group_id.to_owned(), host)).cloned();
        self.fresh(find).ok_or_else(|| !self.state().incomplete)
    }

    /// Looks again after a reload, in case the files are ahead of us.
    fn fresh<T>(self: &Arc<Self>, find: impl Fn() -> Option<T>) -> Option<T> {
        find().or_else(|| {
            self.reload();
            find()
        })
    }

    fn peers_of(&self, group_name: &str) -> Vec<(HostId, PeerHandle)> {
        let state = self.state();
        let group = state.groups.iter().find(|group| group.name == group_name);
        let peers = state.peers.iter().filter(|((id, _), _)| group.is_some_and(|group| group.id == *id));
        peers.map(|((_, host), task)| (host.id(), task.clone())).collect()
    }

    fn send(self: &Arc<Self>, group: &str, host: HostId, input: Input) {
        match (self.fresh(|| self.peers_of(group).into_iter().find(|(id, _)| *id == host)), input) {
            (Some((_, task)), input) => drop(task.send(input)),
            (None, Input::Call { reply, .. }) => drop(reply.send(Err(CallError::Unreachable))),
            (None, _) => {}
        }
    }

    fn announce(&self, group: &str) {
        self.peers_of(group).into_iter().for_each(|(_, task)| drop(task.send(Input::Announce)));
    }

    fn return_stray_mail(&self, chores: &mut JoinSet<()>) {
        if !chores.is_empty() {
            return;
        }
        for group in self.state().groups.clone() {
            for host in outbox::strays(&group).unwrap_or_default() {
                let (group, delegate) = (group.clone(), self.delegate.clone());
                chores.spawn_blocking(move || {
                    outbox::return_all(&group, host, &*delegate)
                        .unwrap_or_else(|error| tracing::warn!("{error}"));
                });
            }
        }
    }

    /// Starts mDNS unless the node is confined to loopback, and says whether it runs.
    fn discover(self: &Arc<Self>) -> bool {
        if self.local.ip().is_loopback() {
            return false;
        }
        let started = Discovery::start(self.keys.public.id(), self.local);
        let Ok(discovery) = started.inspect_err(|error| tracing::warn!("mDNS is off: {error}")) else {
            return false;
        };
        let shared = self.clone();
        tokio::spawn(async move {
            while let Some((host, addresses)) = discovery.next().await {
                shared.addresses().discover(host, addresses);
                for (_, task) in shared.state().peers.iter().filter(|((_, key), _)| key.id() == host) {
                    let _ = task.send(Input::Discovered);
                }
            }
        });
        true
    }

    async fn status(&self, discovery: bool) -> NodeStatus {
        let (tasks, mut peers): (Vec<_>, _) = (self.state().peers.values().cloned().collect(), Vec::new());
        for task in tasks {
            let (reply, status) = oneshot::channel();
            let _ = task.send(Input::Status(reply));
            peers.extend(status.await);
        }
        peers.sort_by_key(|peer| (peer.group.clone(), peer.host));
        let Listening { port, addresses } = Listening::on(self.local);
        NodeStatus { pid: std::process::id(), id: self.keys.public.id(), port, addresses, discovery, peers }
    }
}
