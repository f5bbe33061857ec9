//! The owner of a node's background tasks. A task that is not part of some other task's work is
//! started here, so that all of them end with the node.

use std::mem;

use parking_lot::{Mutex, MutexGuard};
use tokio::task::JoinSet;

#[derive(Default)]
pub(in crate::p2p) struct Tasks(Mutex<JoinSet<()>>);

impl Tasks {
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.unfinished().spawn(task);
    }

    pub fn spawn_blocking(&self, job: impl FnOnce() + Send + 'static) {
        self.unfinished().spawn_blocking(job);
    }

    /// The tasks share ownership of this set, so it is never dropped while they live.
    pub(super) fn abort_all(&self) {
        let mut tasks = mem::take(&mut *self.0.lock());
        tasks.abort_all();
    }

    fn unfinished(&self) -> MutexGuard<'_, JoinSet<()>> {
        let mut tasks = self.0.lock();
        while tasks.try_join_next().is_some() {}
        tasks
    }
}
