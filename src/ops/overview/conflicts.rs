//! Files that several agents have changed. Each host compares its own worktrees, and home collects
//! what they find.

use serde::{Deserialize, Serialize};

use super::gather::ask_every_host;
use crate::base::Result;
use crate::ops::network::{self, Operation, SHORT_PATIENCE};
use crate::ops::scope::TeamScope;
use crate::ops::workspace::{self, Conflict, Severity};

/// Files that several agents have changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Conflicts {
    pub overlaps: Vec<Conflict>,
    pub total_overlaps: usize,
    pub high_severity: usize,
    pub medium_severity: usize,
}

impl Conflicts {
    pub(super) fn of(overlaps: Vec<Conflict>) -> Self {
        let total_overlaps = overlaps.len();
        let high_severity = overlaps.iter().filter(|overlap| overlap.severity == Severity::High).count();
        Self { overlaps, total_overlaps, high_severity, medium_severity: total_overlaps - high_severity }
    }
}

/// Each host's conflicts, or why it could not find them.
pub type ConflictsByHost = Vec<Result<Vec<Conflict>>>;

/// The conflicts on every host that is online; none while home is away.
pub fn read(team: &TeamScope) -> ConflictsByHost {
    match network::run_within(team, TeamConflicts, SHORT_PATIENCE) {
        Ok(by_host) => by_host,
        Err(error) if error.is_unavailable() => Vec::new(),
        Err(error) => vec![Err(error)],
    }
}

/// Has home ask each host that is online for its conflicts.
#[derive(Serialize, Deserialize)]
pub struct TeamConflicts;

impl Operation for TeamConflicts {
    const NAME: &'static str = "board.conflicts";
    type Output = ConflictsByHost;

    fn apply(self, team: &TeamScope) -> Result<ConflictsByHost> {
        ask_every_host(team, HostConflicts)
    }
}

/// The conflicts among the worktrees of the host that is asked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct HostConflicts;

impl Operation for HostConflicts {
    const NAME: &'static str = "board.conflicts.here";
    type Output = Vec<Conflict>;

    fn apply(self, team: &TeamScope) -> Result<Vec<Conflict>> {
        workspace::conflicts(team)
    }
}
