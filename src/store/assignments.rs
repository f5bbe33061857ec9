//! What this host knows of its agents' tasks without asking home, in `teams/<team>/assignments/`.
//!
//! | File | What it is |
//! |---|---|
//! | `<agent>.json` | The task that the agent was last handed, and where its work on it begins |
//! | `queued+<time>.json` | A completion that home has yet to hear of |
//!
//! A sandboxed agent can write these, so they name tasks and commits, and never a path or a command.

use std::path::PathBuf;

use clawteam_transport::durable::{self, Lock};
use serde::Deserialize;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tasks::Task;
use super::workspaces::{Workspace, new_stamp};
use super::{TeamPaths, json_files, unlinked};
use crate::base::{Name, Result, json, text};
use crate::git::CommitId;

/// No agent's name has this character.
const QUEUED_PREFIX: &str = "queued+";

/// The task that an agent was last handed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assignment {
    /// As it was then.
    pub task: Task,
    /// Whether the agent has completed it.
    pub is_finished: bool,
    /// `None` for an agent with no worktree.
    pub work: Option<WorkStart>,
}

/// Where an agent's work on one task begins, among the commits of its branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkStart {
    /// The id of the attempt that this work is.
    pub attempt: String,
    /// When the worktree was made. In a later one, this record means nothing.
    pub worktree_made_at: String,
    /// The commits that are no part of it: the agent's earlier work, and what has been merged in.
    pub builds_on: Vec<CommitId>,
    /// The branch that the work is bound for.
    pub base: Option<String>,
    /// The commit that was handed in, once one has been.
    pub result: Option<CommitId>,
    /// What has been merged in between tasks.
    pub brought_since_result: Vec<CommitId>,
}

impl WorkStart {
    /// Takes note of others' commits that are about to be merged in.
    pub fn brought(&mut self, commits: impl IntoIterator<Item = CommitId>) {
        let known = if self.result.is_some() { &mut self.brought_since_result } else { &mut self.builds_on };
        for commit in commits {
            if !known.contains(&commit) {
                known.push(commit);
            }
        }
    }

    /// All that is no part of the next task's work, once this has been handed in.
    pub fn all_before_next(&self) -> Vec<CommitId> {
        self.result.iter().chain(&self.brought_since_result).cloned().collect()
    }
}

impl Assignment {
    /// Whether `typed` is the id of its task, or the start of that.
    pub fn is_for(&self, typed: &str) -> bool {
        let typed = typed.trim().to_lowercase();
        !typed.is_empty() && self.task.id.to_lowercase().starts_with(&typed)
    }

    /// Where the work begins, if that is in this very worktree.
    pub fn work_in(&self, workspace: &Workspace) -> Option<&WorkStart> {
        self.work.as_ref().filter(|work| work.worktree_made_at == workspace.created_at)
    }
}

/// A completion in the queue.
pub struct Queued<T> {
    pub completion: T,
    path: PathBuf,
}

pub struct AssignmentStore {
    paths: TeamPaths,
    dir: PathBuf,
}

impl AssignmentStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { paths: paths.clone(), dir: paths.dir().join("assignments") }
    }

    /// Held while an agent's worktree is readied for a task, or its work is gathered.
    pub fn lock(&self, agent: &Name) -> Result<Lock> {
        self.require_usable()?;
        Ok(Lock::exclusive(&self.path(agent).with_extension("lock"))?)
    }

    pub fn get(&self, agent: &Name) -> Result<Option<Assignment>> {
        json::read(&self.path(agent))
    }

    pub fn set(&self, agent: &Name, assignment: &Assignment) -> Result<()> {
        self.require_usable()?;
        json::write(&self.path(agent), assignment)
    }

    /// For an agent that will not run again.
    pub fn remove(&self, agent: &Name) -> Result<()> {
        self.require_usable()?;
        durable::unlink(&self.path(agent))?;
        durable::unlink(&self.path(agent).with_extension("lock"))?;
        Ok(())
    }

    /// Held while the queue is sent.
    pub fn lock_queue(&self) -> Result<Lock> {
        self.require_usable()?;
        Ok(Lock::exclusive(&self.dir.join(".queue.lock"))?)
    }

    pub fn enqueue(&self, completion: &impl Serialize) -> Result<()> {
        self.require_usable()?;
        json::write(&self.dir.join(format!("{QUEUED_PREFIX}{}.json", new_stamp())), completion)
    }

    pub fn queue_length(&self) -> Result<usize> {
        Ok(json_files(&self.dir, QUEUED_PREFIX)?.len())
    }

    /// Oldest first.
    pub fn queue<T: DeserializeOwned>(&self) -> Result<Vec<Queued<T>>> {
        let mut queue = Vec::new();
        for path in json_files(&self.dir, QUEUED_PREFIX)? {
            if let Some(completion) = json::read(&path)? {
                queue.push(Queued { completion, path });
            }
        }
        Ok(queue)
    }

    pub fn dequeue<T>(&self, queued: &Queued<T>) -> Result<()> {
        durable::remove(&queued.path)?;
        Ok(())
    }

    fn require_usable(&self) -> Result<()> {
        self.paths.require_dir()?;
        unlinked::require_no_link(self.paths.dir(), &self.dir)
    }

    /// Every spelling of a name gives the same file.
    fn path(&self, agent: &Name) -> PathBuf {
        self.dir.join(format!("{}.json", text::folded(agent)))
    }
}
