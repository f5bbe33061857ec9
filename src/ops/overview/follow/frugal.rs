//! Keeping an overview current for a reader that nobody is looking at.
//!
//! A live board reads at once, and shows whatever it has. This rests after each reading, so that a busy team
//! does not feel it, and never leaves a source out, so that what is missing from an overview has really gone.

use std::thread;
use std::time::{Duration, Instant};

use clawteam_transport::Watch;

use super::fingerprint::{self, CLOCK_TICK};
use super::reader::Schedule;
use crate::base::Result;
use crate::ops::agents;
use crate::ops::overview::assemble::{Overview, Sources, assemble};
use crate::ops::overview::conflicts::{self, ConflictsByHost};
use crate::ops::overview::home_records;
use crate::ops::scope::TeamScope;

/// What another host's agent asks changes no file at home.
const ASK_OTHER_HOSTS_EVERY: Duration = Duration::from_secs(30);

/// Reads on the team's home.
pub struct FrugalReader {
    schedule: Schedule,
    /// Conflicts take far longer to find than the rest, and so are looked for more rarely.
    conflicts_schedule: Schedule,
    conflicts: ConflictsByHost,
    last_fingerprint: Option<u64>,
    /// When the next reading is due even if nothing has changed.
    deadline: Option<Instant>,
}

impl FrugalReader {
    pub fn new() -> Self {
        Self {
            schedule: Schedule::costly(),
            conflicts_schedule: Schedule::costly(),
            conflicts: Vec::new(),
            last_fingerprint: None,
            deadline: None,
        }
    }

    /// Has the next reading made by `deadline`.
    pub fn read_by(&mut self, deadline: Instant) {
        self.deadline = Some(self.deadline.map_or(deadline, |other| other.min(deadline)));
    }

    /// How long the caller may wait for `watch` before it asks again.
    pub fn time_to_deadline(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// A new overview, unless nothing has changed or it is too soon. `watch` is woken when to ask again, which
    /// during a rest is at once: the caller pauses between two calls.
    pub fn read_if_due(&mut self, team: &TeamScope, watch: &mut Watch) -> Result<Option<Overview>> {
        let fingerprint = fingerprint::watch_and_take(team, watch)?;
        let now = Instant::now();
        let are_conflicts_due = self.conflicts_schedule.is_due(fingerprint, now);
        let is_all_else_due = self.schedule.is_due(fingerprint, now) || self.time_to_deadline().is_zero();
        if !are_conflicts_due && !is_all_else_due {
            if self.last_fingerprint != Some(fingerprint) {
                watch.waker().wake();
            }
            return Ok(None);
        }
        self.last_fingerprint = Some(fingerprint);
        self.deadline = None;
        thread::sleep(CLOCK_TICK);

        if are_conflicts_due {
            self.conflicts = timed(&mut self.conflicts_schedule, fingerprint, || conflicts::read(team));
        }
        let sources = timed(&mut self.schedule, fingerprint, || Sources {
            records: home_records::read(team),
            agents: agents::list(team),
            conflicts: self.conflicts.clone(),
        });
        let overview = assemble(team, sources)?;

        if overview.records.hosts.len() > 1 {
            self.read_by(Instant::now() + ASK_OTHER_HOSTS_EVERY);
        }
        Ok(Some(overview))
    }
}

fn timed<T>(schedule: &mut Schedule, fingerprint: u64, read: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    schedule.note_start(fingerprint, start);
    let value = read();
    schedule.note_end(start.elapsed());
    value
}
