//! What a template holds: a team and its first tasks.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::base::settings::{Backend, WorkspaceMode};
use crate::base::{Identity, Name, document};
use crate::ops::tasks::PlannedTask;

/// A team to launch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Template {
    /// What holds for the whole team.
    #[serde(flatten)]
    pub about: TemplateHeader,
    /// Its leader.
    pub leader: Role,
    /// Its other members.
    pub agents: Vec<Role>,
    /// Its first tasks.
    pub tasks: Vec<PlannedTask>,
}

impl Template {
    /// The leader, then the others.
    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        std::iter::once(&self.leader).chain(&self.agents)
    }
}

/// The keys of the `[template]` table itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TemplateHeader {
    /// The template's name; its file's by default.
    #[serde(deserialize_with = "document::text")]
    pub name: String,
    /// What the team is for.
    pub description: String,
    /// What each agent runs, unless it has its own; by default, what `spawn` would.
    #[serde(deserialize_with = "read_command", serialize_with = "claude_if_empty")]
    pub command: Vec<String>,
    /// Where they run; by default, where `spawn` would run them.
    pub backend: Option<Backend>,
    /// Whether they get worktrees; by default they share the working directory.
    #[serde(deserialize_with = "read_workspace_mode")]
    pub workspace: Option<WorkspaceMode>,
    /// The starts of more commands that they may run unasked.
    #[serde(deserialize_with = "document::texts")]
    pub allow: Vec<String>,
}

/// One agent of a template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    /// Its name.
    pub name: Name,
    /// Its role.
    #[serde(rename = "type", default = "default_agent_type")]
    pub agent_type: String,
    /// Its instructions.
    #[serde(default)]
    pub task: String,
    /// What it runs, if not the template's command.
    #[serde(default, deserialize_with = "read_command", serialize_with = "null_if_empty")]
    pub command: Vec<String>,
    /// Its profile, if not the one that the team is launched with.
    #[serde(default)]
    pub profile: Option<String>,
}

fn default_agent_type() -> String {
    Identity::DEFAULT_TYPE.into()
}

/// A list of words, or one line as a shell would split it.
fn read_command<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(reader)? {
        Value::String(line) => {
            shlex::split(&line).ok_or_else(|| D::Error::custom("the command has a quote that is not closed"))
        }
        Value::Array(words) => {
            words.into_iter().map(|word| document::text(word).map_err(D::Error::custom)).collect()
        }
        _ => Err(D::Error::custom("the command is neither a list of words nor a line")),
    }
}

/// A mode by its name, or `true` or `false`.
fn read_workspace_mode<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<WorkspaceMode>, D::Error> {
    match Value::deserialize(reader)? {
        Value::Bool(true) => Ok(Some(WorkspaceMode::Always)),
        Value::Bool(false) => Ok(Some(WorkspaceMode::Never)),
        word => Deserialize::deserialize(word).map_err(D::Error::custom),
    }
}

fn claude_if_empty<S: Serializer>(command: &[String], writer: S) -> Result<S::Ok, S::Error> {
    if command.is_empty() { ["claude"].serialize(writer) } else { command.serialize(writer) }
}

fn null_if_empty<S: Serializer>(command: &[String], writer: S) -> Result<S::Ok, S::Error> {
    if command.is_empty() { writer.serialize_none() } else { writer.serialize_some(command) }
}
