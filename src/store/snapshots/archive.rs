//! What is in a snapshot's file. The Python ClawTeam reads and writes the same form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::Name;
use crate::store::costs::{CostEvent, Measurement};
use crate::store::mail::Message;
use crate::store::roster::TeamConfig;
use crate::store::sessions::Session;
use crate::store::tasks::Task;

/// What a snapshot holds, in numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Snapshot {
    pub id: String,
    pub team_name: String,
    pub tag: String,
    pub created_at: String,
    pub member_count: usize,
    pub task_count: usize,
    pub event_count: usize,
    pub session_count: usize,
    pub cost_event_count: usize,
}

/// A whole snapshot.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Archive {
    /// The store fills this in.
    pub meta: Snapshot,
    /// `None` if the members' file was damaged.
    pub config: Option<TeamConfig>,
    pub tasks: Vec<Task>,
    /// The tasks that had been put away. The Python ClawTeam passes over these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub archived_tasks: Vec<Task>,
    /// The history, oldest first.
    pub events: Vec<Message>,
    pub sessions: Vec<Session>,
    pub costs: Vec<CostEvent>,
    /// The Python ClawTeam passes over these too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub measurements: Vec<Measurement>,
    /// The unread mail of each inbox that had any.
    pub inboxes: BTreeMap<String, Vec<Message>>,
    /// The members that lived on other hosts.
    pub remote_members: Vec<Name>,
    /// Files that could not be understood, in Base64, by path.
    pub damaged: BTreeMap<String, String>,
}
