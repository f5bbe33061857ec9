use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::bell::Ear;

/// The death of a lock's holder changes no file.
const LOOK_ANYWAY: Duration = Duration::from_secs(5);
/// How often the folders' times are compared, since neither NFS nor another program wakes us.
const GLANCE: Duration = Duration::from_secs(1);

/// Sleeps until something changes, time runs out, or another thread cancels the wait.
///
/// It sets nothing up until a first look has found nothing.
pub struct Watch {
    deadline: Option<Instant>,
    interval: Duration,
    waker: Waker,
    folders: Vec<Folder>,
    watched: usize,
    watcher: Option<RecommendedWatcher>,
    ears: Vec<Ear>,
}

#[derive(Clone)]
struct Folder {
    dir: PathBuf,
    is_rung: bool,
    version: Option<[i64; 4]>,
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

    /// Whether it was woken.
    fn sleep(&self, limit: Duration) -> bool {
        let slept = self.0.1.wait_timeout_while(self.signals(), limit, |signals| !signals.woken);
        std::mem::take(&mut slept.unwrap_or_else(PoisonError::into_inner).0.woken)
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
            ears: Vec::new(),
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
        self.add(dir, false);
    }

    /// The same, more cheaply, for a folder whose writers call [`ring`](crate::ring). A file that
    /// another program adds, replaces or removes is noticed within a second.
    pub fn rung_folder(&mut self, dir: &Path) {
        self.add(dir, true);
    }

    fn add(&mut self, dir: &Path, is_rung: bool) {
        if !self.folders.iter().any(|known| known.dir == dir && known.is_rung == is_rung) {
            self.folders.push(Folder { dir: dir.to_owned(), is_rung, version: None });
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
        let (start, limit) = (Instant::now(), left.min(self.interval));
        while self.watched == self.folders.len()
            && !self.waker.sleep(limit.saturating_sub(start.elapsed()).min(GLANCE))
            && start.elapsed() < limit
            && !self.glance()
        {}
        // A change may precede the subscription, so the caller looks once more before any sleep.
        while let Some(Folder { dir, is_rung, .. }) = self.folders.get(self.watched).cloned() {
            self.watched += 1;
            let listening = match is_rung {
                true => Ear::at(&dir, self.waker())
                    .map(|ear| self.ears.push(ear))
                    .map_err(|error| error.to_string()),
                false => self.subscribe(&dir).map_err(|error| error.to_string()),
            };
            if let Err(error) = listening {
                tracing::info!("only a timer watches {}: {error}", dir.display());
                self.folders[self.watched - 1].is_rung = true;
            }
        }
        self.glance();
        !self.waker.signals().cancelled
    }

    /// Whether a rung folder's list of names has changed since the last glance.
    fn glance(&mut self) -> bool {
        let mut changed = false;
        for folder in self.folders.iter_mut().filter(|folder| folder.is_rung) {
            let version = crate::durable::version(&folder.dir);
            changed |= std::mem::replace(&mut folder.version, version) != version;
        }
        changed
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
