//! One start of an agent, and how it ended.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, SystemTime};

use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::activity::OutageRecord;
use crate::base::json::Extra;
use crate::process::backend::Place;

/// One start of an agent: an entry of the spawn registry. Restarts after a crash belong to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    #[serde(flatten)]
    pub place: Place,
    /// The supervisor; or the agent itself, or its shell, where there is none.
    pub pid: i32,
    pub command: Vec<String>,
    /// In seconds since 1970.
    pub spawned_at: f64,
    /// Marks this run's processes. Empty if the Python ClawTeam started it, with no supervisor.
    #[serde(rename = "run")]
    pub id: String,
    /// The id that its CLI knows its conversation by.
    pub conversation: String,
    /// Whether it was told to check in.
    pub prompted: bool,
    pub restarts: u32,
    /// What keeps it from its model. It counts only while the run lives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outage: Option<OutageRecord>,
    pub exit: Option<Exit>,
    /// Whether home has taken its tasks back.
    pub released: bool,
    /// Whether the leader has been told of its end.
    pub reported: bool,
    /// The [hold key](Run::hold_key) of the run that this one replaced, and whose tasks it took over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
    /// Set by the spawn that is about to stop this run and take over its tasks. It counts only while that
    /// spawn holds its lock.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_being_replaced: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Run {
    pub fn is_supervised(&self) -> bool {
        !self.id.is_empty()
    }

    /// What the board knows its holds by. A replacement has the same, so they last through it.
    pub fn hold_key(&self) -> String {
        match &self.continues {
            Some(key) => key.clone(),
            None if self.is_supervised() => self.id.clone(),
            None => format!("process {}", self.pid),
        }
    }

    /// Whether nothing is left to do about its end.
    pub fn is_settled(&self) -> bool {
        self.released && self.reported
    }

    pub fn set_settled(&mut self, is_settled: bool) {
        self.released = is_settled;
        self.reported = is_settled;
    }

    /// `None` if no process was recorded.
    pub fn process(&self) -> Option<Pid> {
        Pid::from_raw(self.pid.max(0))
    }

    /// How long ago it was spawned, if that was recorded.
    pub fn age(&self) -> Option<Duration> {
        let since_1970 = Duration::try_from_secs_f64(self.spawned_at).ok().filter(|time| !time.is_zero())?;
        let spawned_at = SystemTime::UNIX_EPOCH.checked_add(since_1970)?;
        Some(spawned_at.elapsed().unwrap_or_default())
    }
}

/// How an agent ended. With nothing set, nobody saw how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exit {
    /// The status that it exited with.
    pub code: Option<i32>,
    /// The signal that killed it.
    pub signal: Option<i32>,
    /// Whether it was stopped on purpose.
    pub stopped: bool,
    /// Whether it was reported as an ordinary exit, with no status.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) uneventful: bool,
}

impl Exit {
    /// Whether it ended neither well nor on purpose.
    pub fn is_crash(self) -> bool {
        !self.stopped && !self.uneventful && self.code != Some(0)
    }

    /// The status as a shell gives it.
    pub fn status(self) -> Option<i32> {
        self.code.or(self.signal.map(|signal| 128 + signal))
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        Self { code: status.code(), signal: status.signal(), ..Self::default() }
    }
}

/// The rest of a sentence that starts with the agent's name.
impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self { stopped: true, .. } => write!(formatter, "was stopped"),
            Self { code: Some(code), .. } => write!(formatter, "exited with status {code}"),
            Self { signal: Some(signal), .. } => write!(formatter, "was killed by signal {signal}"),
            _ => write!(formatter, "ended with an unknown status"),
        }
    }
}
