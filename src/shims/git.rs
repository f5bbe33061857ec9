//! The library's methods for worktrees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::settings::WorkspaceMode;
use crate::base::{Error, Name, Result};
use crate::git::Location as Repository;
use crate::ops::network::{Handler, handler};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::workspace::{
    self, Cleaned, Commit, Conflict, Diff, MergeOptions, MergeReport, Merged, NoteMerged, PackWork, Prepared,
    ReadBundle, Removed, Synced, WorkspaceStatus,
};
use crate::store::workspaces::Workspace;

pub(crate) const BY_HOME: &[Handler] =
    &[handler::<PackWork>(), handler::<ReadBundle>(), handler::<NoteMerged>()];

impl LocalHost {
    /// The repository in which `agent` would get a worktree, or `None` if it would get none.
    /// `repo` is any folder in it; the working directory by default. Changes nothing.
    pub fn check_workspace(
        &self,
        team: &Name,
        agent: &Name,
        repo: Option<&Path>,
        mode: WorkspaceMode,
    ) -> Result<Option<Repository>> {
        workspace::repository_for(self, team, agent, repo, mode)
    }

    /// A folder as typed; the working directory by default.
    pub(crate) fn existing_dir(&self, typed: Option<&Path>) -> Result<PathBuf> {
        let dir = self.environment().path(typed.unwrap_or(Path::new(".")))?;
        match dir.canonicalize() {
            Ok(real) if real.is_dir() => Ok(real),
            _ => Err(Error::not_found(format!("there is no folder {}", dir.display()))),
        }
    }
}

impl TeamScope {
    /// The team's worktrees on this host, oldest first.
    pub fn workspaces(&self) -> Result<Vec<Workspace>> {
        workspace::list(self)
    }

    /// One agent's worktree on this host.
    pub fn workspace(&self, agent: &Name) -> Result<Workspace> {
        workspace::get(self, agent)
    }

    /// Makes `agent`'s worktree. One that is already there and holds work is continued, unless
    /// `fresh`, which saves that work and starts anew. The agent must not be running.
    pub fn prepare_workspace(
        &self,
        repository: &Repository,
        agent: &Name,
        agent_id: &str,
        fresh: bool,
    ) -> Result<Prepared> {
        workspace::prepare(self, repository, agent, agent_id, fresh)
    }

    /// Commits everything in an agent's worktree, without running git's hooks. Gives the commit, or
    /// `None` if there was nothing to commit.
    pub fn checkpoint(&self, agent: &Name, message: Option<&str>) -> Result<Option<String>> {
        Ok(workspace::checkpoint(self, agent, message)?.map(|commit| commit.to_string()))
    }

    /// Merges into `agent`'s worktree its base branch, and the commits of each agent that completed
    /// a task which its own depend on. A conflict is an error, and is left there to be resolved.
    pub fn sync_workspace(&self, agent: &Name) -> Result<Synced> {
        workspace::sync(self, agent)
    }

    /// Merges what `agent` has checked out, uncommitted files included, with a merge commit. It
    /// switches no branch, and a failure changes nothing. On the team's home, `agent` may live on
    /// any host.
    pub fn merge_workspace(&self, agent: &Name, options: &MergeOptions) -> Result<Merged> {
        workspace::merge(self, agent, options)
    }

    /// Merges the work of each agent that has finished, in the order of their tasks' dependencies.
    /// One failure holds back only the work that builds on it. `progress` hears each result at once.
    pub fn merge_all(
        &self,
        options: &MergeOptions,
        progress: impl FnMut(&MergeReport),
    ) -> Result<Vec<MergeReport>> {
        workspace::merge_all(self, options, progress)
    }

    /// Removes the worktree of `agent`, or of every agent that is not running. Work that has not
    /// landed is saved first; if any of it cannot be, nothing is removed.
    pub fn cleanup_workspaces(&self, agent: Option<&Name>) -> Result<Cleaned> {
        workspace::cleanup(self, agent)
    }

    /// How many of `agent`'s commits have not landed by any kind of merge; 0 if it has no worktree.
    pub fn unmerged_commits(&self, agent: &Name) -> Result<usize> {
        workspace::unmerged_commits(self, agent)
    }

    /// What `agent` has changed.
    pub fn workspace_diff(&self, agent: &Name) -> Result<Diff> {
        workspace::diff(self, agent)
    }

    /// Where `agent`'s worktree stands.
    pub fn workspace_status(&self, agent: &Name) -> Result<WorkspaceStatus> {
        workspace::status(self, agent)
    }

    /// Each file that has been changed, committed or not, with the agents that changed it.
    pub fn file_owners(&self) -> Result<BTreeMap<String, Vec<Name>>> {
        workspace::file_owners(self)
    }

    /// The agents' newest commits that their bases lack, newest first.
    pub fn workspace_log(&self, limit: usize) -> Result<Vec<Commit>> {
        workspace::log(self, limit)
    }

    /// Tries each agent's work, uncommitted files included, against its base and against each agent
    /// that changed the same files. Real conflicts come first.
    pub fn conflicts(&self) -> Result<Vec<Conflict>> {
        workspace::conflicts(self)
    }

    /// For `agent`'s prompt: what its teammates have changed, and which of those files it has
    /// changed too. Empty if there is nothing to tell.
    pub fn context_for(&self, agent: &Name) -> Result<String> {
        workspace::briefing(self, agent)
    }

    pub(crate) fn remove_all_workspaces(&self) -> Result<Vec<Removed>> {
        workspace::remove_all(self)
    }
}
