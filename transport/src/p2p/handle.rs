//! A command's blocking view of its node.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use tempfile::TempPath;

use super::control::{self, CallReply, KnockReply, Order, Paths, Ring};
use super::keys::KeyPair;
use super::link::CALL_LIFETIME;
use super::{HostId, HostKey, NodeStatus, Obstacle, wire};
use crate::bell::{make_pipe, open_pipe};
use crate::durable::{self, Lock};
use crate::error::At;
use crate::{Error, Result, clock, detach, random_hex};

const START_TIMEOUT: Duration = Duration::from_secs(4);
const STOP_TIMEOUT: Duration = Duration::from_secs(2);
/// Longer than a call lives, so that giving up on a paused node is safe.
const SILENCE: Timespec = Timespec { tv_sec: 4, tv_nsec: 500_000_000 };

struct Launcher {
    command: Box<dyn Fn() -> Command + Send + Sync>,
    /// Ends when the node that was last launched does.
    launched: Mutex<Option<JoinHandle<()>>>,
}

impl Launcher {
    fn launched(&self) -> MutexGuard<'_, Option<JoinHandle<()>>> {
        self.launched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reaches the [`Node`](super::Node) that keeps its files in one folder.
#[derive(Clone)]
pub struct NodeHandle {
    paths: Paths,
    launcher: Option<Arc<Launcher>>,
}

impl NodeHandle {
    /// How long a call waits for its host by default: all of its life.
    pub const PATIENCE: Duration = CALL_LIFETIME;

    /// A handle that uses a running node, and never starts one.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { paths: Paths(dir.into()), launcher: None }
    }

    /// Starts a node when one is needed, by detaching the command that `launcher` gives.
    #[must_use]
    pub fn launched_by(mut self, launcher: impl Fn() -> Command + Send + Sync + 'static) -> Self {
        self.launcher = Some(Arc::new(Launcher { command: Box::new(launcher), launched: Mutex::default() }));
        self
    }

    /// This host's public key, made on first use.
    pub fn key(&self) -> Result<HostKey> {
        Ok(KeyPair::load_or_create(&self.paths.0)?.public)
    }

    /// Whether a node is serving.
    pub fn is_running(&self) -> bool {
        self.bell().is_some()
    }

    /// Starts a node if none runs, without waiting for it.
    pub fn wake(&self) {
        if !self.is_running()
            && let Err(error) = self.launch()
        {
            tracing::debug!("{error}");
        }
    }

    /// Starts a node if none runs, and waits until it serves.
    pub fn start(&self) -> Result<NodeStatus> {
        self.order_from_any(&Order::Status)
    }

    /// The running node's status.
    pub fn status(&self) -> Result<Option<NodeStatus>> {
        self.bell().map_or(Ok(None), |bell| self.order(&bell, &Order::Status))
    }

    /// Stops the node and waits for its end. False if none was running.
    pub fn stop(&self) -> Result<bool> {
        let lock = self.paths.lock();
        let was_running = Lock::is_held(&lock)?;
        self.ring(&Ring::Stop);
        let has_ended = || Lock::is_held(&lock).is_ok_and(|held| !held).then_some(());
        if within(STOP_TIMEOUT, has_ended).is_none() {
            let pid = durable::read(&lock)?.and_then(|text| serde_json::from_slice::<u32>(&text).ok());
            let killed = pid
                .and_then(|pid| Pid::from_raw(pid.try_into().ok()?))
                .map(|pid| kill_process(pid, Signal::KILL));
            killed
                .and_then(|_| within(STOP_TIMEOUT, has_ended))
                .ok_or(Error::Node("the node will not stop".into()))?;
        }
        Ok(was_running)
    }

    /// Tells the node that a group has changed.
    pub fn reload(&self) {
        self.ring(&Ring::Reload);
    }

    /// Gives each online host of `group`, whose home this is, an [`Event::Announcement`](super::Event).
    pub fn announce(&self, group: &str) {
        self.ring(&Ring::Announce(group.to_owned()));
    }

    pub(super) fn mail_queued(&self, group: &str, host: HostId) {
        self.ring(&Ring::Mail(group.to_owned(), host));
    }

    /// Has the delegate on `host` answer `request`, at most once. Waits up to `patience` for a
    /// host that is not online.
    pub fn call(&self, group: &str, host: HostId, request: Vec<u8>, patience: Duration) -> Result<Vec<u8>> {
        let (group, request, asked) = (group.to_owned(), request.into(), clock::uptime());
        let order = Order::Call { group, host, request, asked, patience };
        Ok(self.order_from_any::<CallReply>(&order)??.into_vec())
    }

    /// Puts a request of at most 3 KiB to a host that does not know us yet.
    pub fn knock(
        &self,
        host: HostKey,
        hints: Vec<SocketAddr>,
        request: Vec<u8>,
    ) -> Result<Result<Vec<u8>, Obstacle>> {
        let order = Order::Knock { host, hints, request: request.into() };
        Ok(self.order_from_any::<KnockReply>(&order)?.map(|reply| reply.into_vec()))
    }

    fn bell(&self) -> Option<File> {
        open_pipe(&self.paths.bell(), false).ok()
    }

    /// A ring that is missed costs only time: a node looks at everything when it starts, and
    /// every few seconds.
    fn ring(&self, ring: &Ring) {
        if let Some(Err(error)) = self.bell().map(|bell| self.ring_on(&bell, ring)) {
            tracing::debug!("{error}");
        }
    }

    fn ring_on(&self, mut bell: &File, ring: &Ring) -> Result<()> {
        let line = serde_json::to_string(ring).expect("a ring has a JSON form") + "\n";
        bell.write_all(line.as_bytes()).at("write", &self.paths.bell())
    }

    /// Starts a node, unless the last that this handle started is still there.
    fn launch(&self) -> Result<()> {
        let launcher = self.launcher.as_ref().ok_or(Error::NoNode)?;
        let mut launched = launcher.launched();
        if launched.as_ref().is_none_or(JoinHandle::is_finished) {
            let mut command = (launcher.command)();
            let mut child = detach(&mut command).spawn().at("run", command.get_program().as_ref())?;
            *launched = Some(thread::spawn(move || drop(child.wait())));
        }
        Ok(())
    }

    fn started_bell(&self) -> Result<File> {
        if let Some(bell) = self.bell() {
            return Ok(bell);
        }
        self.launch()?;
        let settled = || {
            let ended =
                self.launcher.iter().all(|launcher| launcher.launched().iter().all(JoinHandle::is_finished));
            let gave_up = ended && !Lock::is_held(&self.paths.lock()).unwrap_or(false);
            self.bell().map(Some).or(gave_up.then_some(None))
        };
        within(START_TIMEOUT, settled).flatten().ok_or(Error::Node("the node did not start".into()))
    }

    /// The node that answers the bell may be at its end. The next one then gets the order.
    fn order_from_any<T: DeserializeOwned>(&self, order: &Order) -> Result<T> {
        let attempt = || self.started_bell().and_then(|bell| self.order(&bell, order)).transpose();
        within(START_TIMEOUT, attempt).unwrap_or_else(|| Err(stopped_answering()))
    }

    /// `None` if the node ended without reading the order.
    fn order<T: DeserializeOwned>(&self, bell: &File, order: &Order) -> Result<Option<T>> {
        let id = random_hex::<8>();
        let [order_path, reply_path] = self.paths.order(&id);
        let _cleanup = [&order_path, &reply_path].map(TempPath::try_from_path);
        durable::create_new(&order_path)
            .and_then(|mut file| file.write_all(&wire::encode(order)))
            .at("write", &order_path)?;
        make_pipe(&reply_path)?;
        let pipe = open_pipe(&reply_path, true).at("open", &reply_path)?;
        let rung = Instant::now();
        match self.ring_on(bell, &Ring::Order(id)).ok().and_then(|()| read_reply(&pipe, bell)) {
            Some(reply) => wire::decode(&reply).at("read", &reply_path).map(Some),
            // The node removes an order before it acts, so only one of us can.
            None if rung.elapsed() < CALL_LIFETIME && durable::unlink(&order_path)? => Ok(None),
            None if matches!(order, Order::Status) => Err(stopped_answering()),
            None => Err(Error::Node("the node stopped answering, but may have passed the request on".into())),
        }
    }
}

fn stopped_answering() -> Error {
    Error::Node("the node stopped answering".into())
}

/// `None` if the node dies, which breaks `bell`, or falls silent.
fn read_reply(mut pipe: &File, bell: &File) -> Option<Vec<u8>> {
    let mut received = Vec::new();
    loop {
        let mut ends = [PollFd::new(pipe, PollFlags::IN), PollFd::new(bell, PollFlags::empty())];
        match poll(&mut ends, Some(&SILENCE)) {
            Err(rustix::io::Errno::INTR) => continue,
            Ok(_) if !ends[0].revents().is_empty() => {}
            _ => return None,
        }
        if !pipe.read_to_end(&mut received).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return None;
        }
        if let Some(start) = received.iter().position(|byte| *byte == control::REPLY)
            && let Some((length, reply)) = received[start + 1..].split_first_chunk()
            && reply.len() as u64 == u64::from_le_bytes(*length)
        {
            return Some(reply.to_vec());
        }
    }
}

/// Waits for a process that is starting or ending, which takes a few milliseconds.
pub(super) fn within<T>(limit: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = look();
        if found.is_some() || start.elapsed() > limit {
            return found;
        }
        thread::sleep(Duration::from_millis(1).max(start.elapsed() / 10));
    }
}
