//! The refs that we keep under `refs/clawteam/`, where they touch no branch of the user's.

use crate::base::{Name, Result};
use crate::git::{CommitId, Repository, refs};
use crate::store::workspaces;

/// What one of our refs is for.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum OwnRef {
    /// Work from a removed worktree. An agent has a folder of these, with one for each removal.
    Saved,
    /// What an agent had itself left behind, and only its reflog or its index still knew. An agent has a
    /// folder of these too.
    Kept,
    /// On an agent's host, the work that home last asked for.
    Offered,
    /// At home, the work of an agent on another host. It stays until it is merged.
    Fetched,
    /// On an agent's host, the work that was last merged where its base does not show that: at home, or
    /// into another branch.
    Merged,
    /// On an agent's host, home's base as it was last brought.
    Base,
}

impl OwnRef {
    /// The folder that holds this kind of ref, for every team.
    pub fn folder(self) -> String {
        format!("refs/clawteam/{self}")
    }

    /// The full name of an agent's ref of this kind.
    pub fn of(self, team: &Name, agent: &Name) -> String {
        format!("{}/{team}/{agent}", self.folder())
    }

    /// Makes a new ref in an agent's folder of this kind, and gives its name.
    pub fn add(
        self,
        repository: &Repository,
        team: &Name,
        agent: &Name,
        commit: &CommitId,
    ) -> Result<String> {
        let name = format!("{}/{}", self.of(team, agent), workspaces::new_stamp());
        refs::create(repository, &name, commit)?;
        Ok(name)
    }
}
