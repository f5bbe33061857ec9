use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// NFS and SSHFS send no notifications, and neither does the death of a lock's holder.
const LOOK_ANYWAY: Duration = Duration::from_secs(2);

/// Sleeps until something changes, time runs out, or another thread cancels the wait.
///
/// Notifications are set up only when a first look has found nothing, since a process that has
/// used them takes milliseconds longer to exit.
pub struct Watch {
    deadline: Option<Instant>,
    interval: Duration,
    waker: Waker,
    folders: Vec<PathBuf>,
    watched: usize,
    watcher: Option<RecommendedWatcher>,
}

/// Wakes or cancels a [`Watch`] from any thread.
#[derive(Clone, Default)]
pub struct Waker(Arc<(Mutex<Signals>, Condvar)>);

#[derive(Default)]
struct Signals {
    woken: bool,
    cancelled: bool,
}

impl Waker {
    /// Makes the watch look again.
    pub fn wake(&self) {
        self.signals().woken = true;
        self.0.1.notify_all();
    }

    /// Ends the watch, as if its time had run out.
    pub fn cancel(&self) {
        self.signals().cancelled = true;
        self.wake();
    }

    fn signals(&self) -> MutexGuard<'_, Signals> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sleep(&self, limit: Duration) {
        let slept = self.0.1.wait_timeout_while(self.signals(), limit, |signals| !signals.woken);
        slept.unwrap_or_else(PoisonError::into_inner).0.woken = false;
    }
}

impl Watch {
    /// A watch that ends after `timeout`, or never.
    pub fn new(timeout: Option<Duration>) -> Self {
        Self {
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            interval: LOOK_ANYWAY,
            waker: Waker::default(),
            folders: Vec::new(),
            watched: 0,
            watcher: None,
        }
    }

    /// Sets how often to look when no notification comes.
    #[must_use]
    pub fn looking_every(mut self, interval: Duration) -> Self {
        self.interval = interval.max(Duration::from_millis(10));
        self
    }

    /// Wakes the watch when a file in `dir` changes, unless its name starts with a dot.
    pub fn folder(&mut self, dir: &Path) {
        if !self.folders.iter().any(|known| known == dir) {
            self.folders.push(dir.to_owned());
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
        let left = self.deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return false;
        }
        if self.watched == self.folders.len() {
            self.waker.sleep(left.min(self.interval));
        }
        // A change may precede the subscription, so the caller looks once more before any sleep.
        while let Some(dir) = self.folders.get(self.watched).cloned() {
            self.watched += 1;
            if let Err(error) = self.subscribe(&dir) {
                tracing::info!("no notifications for {}: {error}", dir.display());
                self.interval = self.interval.min(Duration::from_millis(250));
            }
        }
        !self.waker.signals().cancelled
    }

    fn subscribe(&mut self, dir: &Path) -> notify::Result<()> {
        let waker = self.waker();
        let on_event = move |event: notify::Result<Event>| {
            if !event
                .is_ok_and(|event| !event.need_rescan() && event.paths.iter().all(|path| is_hidden(path)))
            {
                waker.wake();
            }
        };
        let watcher = match self.watcher.take() {
            Some(watcher) => watcher,
            None => {
                RecommendedWatcher::new(on_event, Config::default().with_event_kinds(EventKindMask::CORE))?
            }
        };
        self.watcher.insert(watcher).watch(dir, RecursiveMode::NonRecursive)
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
