//! Waiting for files to change.
//!
//! A watch only says when it is worth looking again; its caller does the looking. So a wakeup too
//! many is harmless, and one too few costs only time, since a timer wakes the watch as well.

mod waker;
mod wakeup;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
pub use waker::Waker;
use wakeup::WakeupListener;
pub use wakeup::wake_watchers;

use crate::durable::{self, FolderVersion};

/// How often to look though nothing has woken us: the death of a lock's holder changes no file.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
/// How often the folders' versions are compared, since neither NFS nor another program wakes us.
const COMPARE_EVERY: Duration = Duration::from_secs(1);

/// Sleeps until something changes, time runs out, or another thread cancels the wait.
///
/// It sets nothing up until a first look has found nothing.
pub struct Watch {
    deadline: Option<Instant>,
    interval: Duration,
    waker: Waker,
    folders: Vec<Folder>,
    /// How many of `folders`, from the first on, have been subscribed to.
    subscribed: usize,
    system_watcher: Option<RecommendedWatcher>,
    listeners: Vec<WakeupListener>,
}

struct Folder {
    dir: PathBuf,
    source: Source,
    /// As of the last comparison.
    version: Option<FolderVersion>,
}

/// How a watch learns that a folder has changed.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// The system's notifications.
    System,
    /// Its writers' wakeups, and comparing its version.
    Wakeups,
}

impl Watch {
    /// A watch that ends after `timeout`, or never.
    pub fn new(timeout: Option<Duration>) -> Self {
        Self {
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            interval: DEFAULT_INTERVAL,
            waker: Waker::default(),
            folders: Vec::new(),
            subscribed: 0,
            system_watcher: None,
            listeners: Vec::new(),
        }
    }

    /// Sets how often to look when no notification comes.
    #[must_use]
    pub fn looking_every(mut self, interval: Duration) -> Self {
        self.interval = interval.max(SHORTEST_INTERVAL);
        self
    }

    /// Wakes the watch when a file in `dir` changes, unless its name starts with a dot.
    pub fn folder(&mut self, dir: &Path) {
        self.add(dir, Source::System);
    }

    /// The same, more cheaply, for a folder whose writers call [`wake_watchers`]. A file that
    /// another program adds, replaces or removes is noticed within a second.
    pub fn folder_with_wakeups(&mut self, dir: &Path) {
        self.add(dir, Source::Wakeups);
    }

    fn add(&mut self, dir: &Path, source: Source) {
        let is_known = self.folders.iter().any(|known| known.dir == dir && known.source == source);
        if !is_known {
            self.folders.push(Folder { dir: dir.to_owned(), source, version: None });
        }
    }

    /// A handle for other threads.
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Runs `look` now and after each change, until it finds something or the watch ends.
    pub fn until<T, E>(&mut self, mut look: impl FnMut() -> Result<Option<T>, E>) -> Result<Option<T>, E> {
        loop {
            let found = look()?;
            if found.is_some() || !self.wait() {
                return Ok(found);
            }
        }
    }

    /// Sleeps until it is worth looking again. False once the watch has ended.
    pub fn wait(&mut self) -> bool {
        self.wait_at_most(self.interval)
    }

    /// The same, for a caller that has something to do after `limit` in any case.
    pub fn wait_at_most(&mut self, limit: Duration) -> bool {
        let time_left = match self.deadline {
            Some(deadline) => deadline.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        };
        if time_left.is_zero() {
            return false;
        }

        if self.subscribed < self.folders.len() {
            // A change may precede the subscription, so the caller looks once more before any sleep.
            self.subscribe_to_new_folders();
        } else {
            self.sleep(time_left.min(self.interval).min(limit));
        }

        // Taken before the caller looks, so that any change which it misses shows as a new version.
        self.update_versions();
        !self.waker.is_cancelled()
    }

    /// Returns on a wakeup, on a folder's new version, or after `limit`.
    fn sleep(&mut self, limit: Duration) {
        let start = Instant::now();
        loop {
            let time_left = limit.saturating_sub(start.elapsed());
            let was_woken = self.waker.sleep(time_left.min(COMPARE_EVERY));
            if was_woken || start.elapsed() >= limit || self.update_versions() {
                return;
            }
        }
    }

    /// Reads the version of each folder that the system does not watch. True if any has changed.
    fn update_versions(&mut self) -> bool {
        let mut has_changed = false;
        for folder in &mut self.folders {
            if folder.source != Source::System {
                let version = durable::version(&folder.dir);
                has_changed |= version != folder.version;
                folder.version = version;
            }
        }
        has_changed
    }

    fn subscribe_to_new_folders(&mut self) {
        for index in self.subscribed..self.folders.len() {
            let dir = self.folders[index].dir.clone();
            if let Err(error) = self.subscribe(&dir, self.folders[index].source) {
                tracing::info!("only a timer watches {}: {error}", dir.display());
                // No wakeups will come, but its version is compared.
                self.folders[index].source = Source::Wakeups;
            }
        }
        self.subscribed = self.folders.len();
    }

    fn subscribe(&mut self, dir: &Path, source: Source) -> Result<(), Box<dyn std::error::Error>> {
        match source {
            Source::System => self.system_watcher()?.watch(dir, RecursiveMode::NonRecursive)?,
            Source::Wakeups => self.listeners.push(WakeupListener::start(dir, self.waker())?),
        }
        Ok(())
    }

    /// Starts it on first use. Dropping it ends its thread.
    fn system_watcher(&mut self) -> notify::Result<&mut RecommendedWatcher> {
        let watcher = match self.system_watcher.take() {
            Some(watcher) => watcher,
            None => {
                let waker = self.waker();
                let on_event = move |event| {
                    if is_worth_a_look(event) {
                        waker.wake();
                    }
                };
                RecommendedWatcher::new(on_event, Config::default().with_event_kinds(EventKindMask::CORE))?
            }
        };
        Ok(self.system_watcher.insert(watcher))
    }
}

fn is_worth_a_look(event: notify::Result<Event>) -> bool {
    match event {
        Ok(event) => event.need_rescan() || event.paths.iter().any(|path| !is_hidden(path)),
        // An error may stand for any change.
        Err(_) => true,
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
