//! A program has started when it has stopped computing and is still there. So a spawn sees a slow
//! failure, and does not make a quick program wait.

use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::agent::processes;

const LOOK_EVERY: Duration = Duration::from_millis(4);
const CALM: Duration = Duration::from_millis(10);
/// A known CLI pauses for the network, and its screen usually tells sooner.
const CALM_WHILE_LOADING: Duration = Duration::from_millis(500);
const BUSY_AT_MOST: Duration = Duration::from_secs(1);

pub struct Settling {
    began: Instant,
    calm_since: Option<Instant>,
}

impl Settling {
    pub fn new() -> Self {
        Self { began: Instant::now(), calm_since: None }
    }

    /// Waits a moment, and looks at the session that `process` leads.
    pub fn is_over(&mut self, process: Pid, is_loading: bool) -> bool {
        thread::sleep(if is_loading { LOOK_EVERY * 10 } else { LOOK_EVERY });
        self.calm_since =
            (!processes::is_busy(process)).then(|| self.calm_since.unwrap_or_else(Instant::now));
        let calm = if is_loading { CALM_WHILE_LOADING } else { CALM };
        let is_overdue = !is_loading && self.began.elapsed() > BUSY_AT_MOST;
        (is_overdue || self.calm_since.is_some_and(|since| since.elapsed() >= calm))
            && processes::exists(process)
    }
}
