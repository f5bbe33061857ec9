//! The background process's life: how it starts, what it runs side by side, and when it ends.

mod groups;
mod orders;

use std::net::SocketAddr;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(super) use groups::{Reading, Standing};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::addresses::AddressBook;
use super::control::Paths;
use super::discovery::Discovery;
use super::handle::within;
use super::keys::KeyPair;
use super::{Delegate, Group, NodeHandle, listener};
use crate::durable::Lock;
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

/// What all of a node's tasks use.
pub(super) struct Shared {
    pub keys: KeyPair,
    pub local: SocketAddr,
    pub delegate: Arc<dyn Delegate>,
    /// Calls may wait on a lock, and must leave threads free for mail.
    pub callers: Semaphore,
    pub guests: Semaphore,
    /// Asks for the groups to be read again.
    pub changed: Notify,
    discovers: bool,
    addresses: Mutex<AddressBook>,
    groups: groups::Groups,
    last_used: Mutex<Instant>,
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
            if !matches!(exit, Ok(Exit::Idle)) || !delegate.census().groups.iter().any(Group::needs_node) {
                return exit;
            }
        }
    }

    async fn serve(&self, paths: &Paths, delegate: Arc<dyn Delegate>) -> Result<Exit> {
        let (keys, listener) = (KeyPair::load_or_create(&self.dir)?, listener::bind(&self.dir, self.bind)?);
        let local = listener.local_addr().at("start", &self.dir)?;
        let discovery = Discovery::unless_on_loopback(keys.public.id(), local);
        let shared = Arc::new(Shared {
            keys,
            local,
            delegate,
            callers: Semaphore::new(CALLS_AT_ONCE),
            guests: Semaphore::new(1),
            changed: Notify::new(),
            discovers: discovery.is_some(),
            addresses: Mutex::new(AddressBook::open(&self.dir)),
            groups: groups::Groups::default(),
            last_used: Mutex::new(Instant::now()),
        });
        let mut terminate = signal(SignalKind::terminate()).at("start", &self.dir)?;
        let mut interrupt = signal(SignalKind::interrupt()).at("start", &self.dir)?;
        let (bell, doorway) = orders::open(paths)?;
        tracing::info!("host {} listens on {local}", shared.keys.public.id());
        tokio::spawn(listener::serve(listener, shared.clone()));
        tokio::spawn(follow(discovery, shared.clone()));
        tokio::select! {
            _ = terminate.recv() => Ok(Exit::Stopped),
            _ = interrupt.recv() => Ok(Exit::Stopped),
            stopped = orders::serve(bell, paths, &shared) => stopped.map(|()| Exit::Stopped),
            exit = self.review(&doorway, &shared) => Ok(exit),
        }
    }

    /// Keeps up with the groups until there is a reason to end.
    async fn review(&self, doorway: &orders::Doorway, shared: &Arc<Shared>) -> Exit {
        let (mut chores, mut was_needed) = (JoinSet::new(), true);
        while doorway.tidy() {
            shared.reload().await;
            while chores.try_join_next().is_some() {}
            if chores.is_empty() {
                shared.return_stray_mail(&mut chores);
            }
            let needed = shared.is_needed() || !chores.is_empty();
            if std::mem::replace(&mut was_needed, needed) || needed {
                shared.note_use();
            }
            if self.leaves_when_idle && locked(&shared.last_used).elapsed() >= REVIEW {
                return Exit::Idle;
            }
            if shared.delegate.is_superseded() {
                return Exit::Superseded;
            }
            let _ = timeout(REVIEW, shared.changed.notified()).await;
        }
        Exit::Stopped
    }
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

async fn follow(mut discovery: Option<Discovery>, shared: Arc<Shared>) {
    while let Some(discovery) = &mut discovery
        && let Some((host, addresses)) = discovery.next().await
    {
        shared.addresses().discover(host, addresses);
        shared.discovered(host);
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    pub fn addresses(&self) -> MutexGuard<'_, AddressBook> {
        locked(&self.addresses)
    }

    fn note_use(&self) {
        *locked(&self.last_used) = Instant::now();
    }
}
