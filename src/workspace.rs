//! Agents' git worktrees.
//!
//! Each agent works in `workspaces/<team>/<agent>`, on the branch `clawteam/<team>/<agent>`. Two
//! rules hold throughout. Nothing is removed before it is saved. A merge is worked out away from
//! every checkout, and reaches one only as a fast-forward that spares its edits.

mod bundle;
mod check;
mod checkout;
mod context;
mod copy;
mod git;
mod merge;
mod merge_all;
mod prepare;
mod remove;
mod repository;
mod save;
mod sync;

use std::path::PathBuf;

pub use context::{Commit, Conflict, Diff, Severity, WorkspaceStatus};
use git::Git;
pub use merge::{MergeOptions, Merged};
pub use merge_all::{MergeReport, Outcome};
pub use prepare::Prepared;
pub use remove::{Cleaned, Removed};
pub use repository::Repository;
use serde::{Deserialize, Serialize};
pub use sync::Synced;

use crate::json::{self, Extra};
use crate::operation::{Handler, handler};
use crate::{Error, Name, Result, Team, text};

pub(crate) const BY_HOME: &[Handler] =
    &[handler::<bundle::PackWork>(), handler::<bundle::ReadBundle>(), handler::<bundle::NoteMerged>()];

/// One agent's worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    /// Whose it is.
    pub agent_name: Name,
    /// That agent's id.
    #[serde(default)]
    pub agent_id: String,
    /// Its team.
    pub team_name: Name,
    /// The branch that was made for it.
    pub branch_name: String,
    /// Where it is.
    pub worktree_path: PathBuf,
    /// The repository that it belongs to.
    pub repo_root: PathBuf,
    /// The branch that it merges into, or the commit that it started from if there was none.
    pub base_branch: String,
    /// When it was made.
    #[serde(default)]
    pub created_at: String,
    #[serde(flatten)]
    extra: Extra,
}

/// `workspace-registry.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Registry {
    team_name: String,
    repo_root: PathBuf,
    workspaces: Vec<Workspace>,
    #[serde(flatten)]
    extra: Extra,
}

impl Workspace {
    fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.branch_name)
    }

    /// The base as a revision that no tag of the same name can stand in for.
    fn base(&self) -> String {
        match self.has_base_branch() {
            true => format!("refs/heads/{}", self.base_branch),
            false => self.base_branch.clone(),
        }
    }

    fn has_base_branch(&self) -> bool {
        !git::is_object_id(&self.base_branch)
    }

    fn is_present(&self) -> bool {
        self.worktree_path.join(".git").is_file()
    }
}

fn branch_name(team: &Name, agent: &Name) -> String {
    format!("clawteam/{team}/{agent}")
}

impl Team {
    /// The team's worktrees on this host, oldest first.
    pub fn workspaces(&self) -> Result<Vec<Workspace>> {
        let registry: Registry = json::read(&self.workspace_registry())?.unwrap_or_default();
        // What gets removed follows from the names alone, so that a copied or edited registry
        // cannot point at another folder or branch.
        let placed = |workspace: Workspace| Workspace {
            worktree_path: self.worktree_path(&workspace.agent_name),
            branch_name: branch_name(self.name(), &workspace.agent_name),
            ..workspace
        };
        Ok(registry.workspaces.into_iter().map(placed).collect())
    }

    /// One agent's worktree on this host.
    pub fn workspace(&self, agent: &Name) -> Result<Workspace> {
        if let Some(workspace) = self.find_workspace(agent)? {
            return Ok(workspace);
        }
        let roster = self.roster()?;
        let member = &roster.find(agent, self.clawteam().identity().user.as_ref())?.name;
        Err(match roster.remote_host(member) {
            Some(host) => Error::not_found(format!("'{member}' lives on host '{}'", host.name))
                .hint("run this on that host"),
            None => Error::not_found(format!("'{member}' has no worktree"))
                .hint(format!("`clawteam workspace list {}` shows who has one", self.name())),
        })
    }

    fn find_workspace(&self, agent: &Name) -> Result<Option<Workspace>> {
        let mut alike = self.workspaces()?;
        alike.retain(|workspace| text::same_word(&workspace.agent_name, agent));
        Ok(alike.into_iter().min_by_key(|workspace| workspace.agent_name != *agent))
    }

    fn worktree_path(&self, agent: &Name) -> PathBuf {
        self.area("workspaces").join(agent)
    }

    fn workspace_registry(&self) -> PathBuf {
        self.area("workspaces").join("workspace-registry.json")
    }

    /// Sets or removes an agent's entry.
    fn record_workspace(&self, agent: &Name, workspace: Option<&Workspace>) -> Result<()> {
        json::update(&self.workspace_registry(), |registry: &mut Registry| {
            registry.team_name = self.name().to_string();
            registry.workspaces.retain(|other| other.agent_name != *agent);
            if let Some(workspace) = workspace {
                registry.repo_root.clone_from(&workspace.repo_root);
                registry.workspaces.push(workspace.clone());
            }
            Ok(())
        })
    }

    /// One of our own refs for `agent`, such as what was `saved` or `fetched`.
    fn own_ref(&self, kind: &str, agent: &Name) -> String {
        format!("refs/clawteam/{kind}/{}/{agent}", self.name())
    }

    fn repository_of(&self, workspace: &Workspace) -> Git {
        Git::at(self.clawteam(), &workspace.repo_root)
    }
}
