//! The whole team at a glance: one [`Board`], the same from any host, for every front end to draw.
//!
//! ```
//! # let home = tempfile::tempdir()?;
//! # let clawteam = clawteam::Clawteam::open(clawteam::Environment::at(home.path()))?;
//! # let team = clawteam.create_team(clawteam::team::NewTeam::named("api".parse()?))?;
//! team.submit_plan(&"leader".parse()?, "Add a users table", "")?;
//! let board = team.board()?;
//! assert_eq!(board.attention[0].title, "leader has a plan for approval");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod actions;
mod assemble;
mod attention;
mod cache;
mod follow;
mod gather;
mod summary;
mod timeline;

pub use attention::{Attention, Concern};
use serde::{Deserialize, Serialize};
pub use timeline::{Entry, Page, SearchHistory};

use crate::agent::AgentStatus;
use crate::cost::CostSummary;
use crate::operation::{Handler, handler};
use crate::remote::HostStatus;
use crate::task::{Counts, Status, Task};
use crate::workspace::Conflict;
use crate::{Error, Name};

pub(crate) const OF_HOME: &[Handler] = &[
    handler::<crate::cost::ReportCost>(),
    handler::<crate::cost::ShowCosts>(),
    handler::<crate::cost::SetBudget>(),
    handler::<gather::HomeReport>(),
    handler::<gather::TeamConflicts>(),
    handler::<follow::AwaitChange>(),
    handler::<SearchHistory>(),
    handler::<actions::FindRequest>(),
];
pub(crate) const BY_HOME: &[Handler] = &[handler::<gather::HostReport>(), handler::<gather::HostConflicts>()];

/// A team at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Board {
    /// Its name, purpose and leader.
    pub team: About,
    /// Set while home is away, and the rest is its last word.
    pub stale: Option<Stale>,
    /// What needs a person, the most pressing first.
    pub attention: Vec<Attention>,
    /// In the order they joined.
    pub members: Vec<Agent>,
    /// Files that several agents have changed.
    pub conflicts: Conflicts,
    /// What home keeps or collects.
    #[serde(flatten)]
    pub records: Records,
}

/// A team's name, purpose and leader.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct About {
    pub name: Name,
    pub description: String,
    pub lead_agent_id: String,
    pub leader_name: String,
    pub created_at: String,
    pub budget_cents: f64,
}

/// Why a board is not current.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stale {
    /// When this host last had the board from home, if it ever did.
    pub as_of: Option<String>,
    /// What stands in the way.
    pub reason: String,
}

/// A member, and what it is doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Agent {
    #[serde(flatten)]
    pub status: AgentStatus,
    pub agent_id: String,
    pub agent_type: String,
    pub user: String,
    pub joined_at: String,
    /// The Python ClawTeam's other word for `inbox_name`.
    pub member_key: String,
    pub inbox_name: String,
    /// The unread mail, or 0 if that is not known.
    pub inbox_count: usize,
}

/// The part of a [`Board`] that comes from the team's home.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Records {
    /// The tasks by state.
    pub tasks: Kanban,
    /// Their numbers.
    pub task_summary: Counts,
    /// Empty for a team on one host. `queued` counts what waits on all the hosts that are online.
    pub hosts: Vec<HostStatus>,
    /// The latest of the whole team's mail, oldest first.
    pub messages: Vec<Entry>,
    /// The length of the whole history.
    pub message_count: usize,
    /// The plans and join requests that have no answer, oldest first.
    pub requests: Vec<Entry>,
    /// Mail that could not be read or delivered.
    pub dead_letters: Vec<DeadLetters>,
    /// What the agents have reported spending.
    pub cost: CostSummary,
    /// One error for each thing that could not be read.
    pub damaged: Vec<Error>,
}

/// Completed tasks are the latest first; the others the most urgent first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Kanban {
    pub pending: Vec<Task>,
    pub in_progress: Vec<Task>,
    pub completed: Vec<Task>,
    pub blocked: Vec<Task>,
}

impl Kanban {
    /// The columns, in the order that a task passes through them.
    pub fn columns(&self) -> [(Status, &[Task]); 4] {
        [
            (Status::Blocked, &self.blocked),
            (Status::Pending, &self.pending),
            (Status::InProgress, &self.in_progress),
            (Status::Completed, &self.completed),
        ]
    }

    /// The task with this id.
    pub fn get(&self, id: &str) -> Option<&Task> {
        self.columns().into_iter().flat_map(|(_, tasks)| tasks).find(|task| *task.id == *id)
    }
}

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

/// The dead letters of one inbox on one host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadLetters {
    /// Their recipient.
    pub agent: String,
    /// Where they are, in a team that spans hosts.
    pub host: Option<Name>,
    /// How many there are.
    pub count: usize,
    /// Why the last is one.
    pub error: String,
}

/// One team in a line.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Overview {
    pub name: Name,
    pub description: String,
    pub leader: String,
    pub members: usize,
    pub working: usize,
    pub tasks: usize,
    pub completed: usize,
    /// Unread mail.
    pub pending_messages: usize,
    /// How many things need a person.
    pub attention: usize,
    pub stale: bool,
}
