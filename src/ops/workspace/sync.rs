//! Bringing into an agent's worktree its base, and the work of the agents that it builds on.

use serde::Serialize;

use super::checkpoint::checkpoint;
use super::dependencies::{Dependencies, whole_board};
use super::lookup;
use crate::base::{Error, Name, Result, text};
use crate::git::merge::{self, WorktreeMerge};
use crate::git::{CommitId, Worktree, history};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::Workspace;

/// What a sync of one worktree did.
#[derive(Clone, Debug, Serialize)]
pub struct Synced {
    /// Whose worktree.
    pub agent: Name,
    /// The branches that were merged into it.
    pub merged: Vec<String>,
    /// The commit that its uncommitted files were put in first.
    pub checkpoint: Option<String>,
    /// Agents whose work it depends on, but that is on another host or in another repository.
    pub elsewhere: Vec<Name>,
}

/// All that an agent's work builds on.
struct Upstream {
    /// The base comes first.
    branches: Vec<UpstreamBranch>,
    /// Agents whose commits this repository does not have.
    elsewhere: Vec<Name>,
}

struct UpstreamBranch {
    name: String,
    commit: CommitId,
}

/// Merges into `agent`'s worktree all that it builds on. A conflict is an error, and is left there to
/// be resolved.
pub fn sync(team: &TeamScope, agent: &Name) -> Result<Synced> {
    let workspace = lookup::get(team, agent)?;
    let agent = &workspace.agent_name;
    let worktree = lookup::worktree_to_commit_in(team, &workspace)?;
    worktree.require_no_operation()?;

    let Upstream { branches, elsewhere } = find_upstream(team, &workspace)?;
    let mut synced = Synced { agent: agent.clone(), merged: Vec::new(), checkpoint: None, elsewhere };
    for branch in branches {
        if history::is_ancestor(worktree.repository(), &branch.commit, "HEAD")? {
            continue;
        }
        // `git merge --abort` cannot always bring back what was not committed.
        if let Some(commit) = checkpoint(team, agent, None)? {
            synced.checkpoint = Some(commit.to_string());
        }
        merge_branch(&workspace, &worktree, &branch)?;
        synced.merged.push(branch.name);
    }
    Ok(synced)
}

fn find_upstream(team: &TeamScope, workspace: &Workspace) -> Result<Upstream> {
    let agent = &workspace.agent_name;
    let dependencies = Dependencies::of(&whole_board(team)?);
    let roster = team.roster()?;

    let mut elsewhere = Vec::new();
    for member in &roster.config.members {
        let is_on_another_host = roster.remote_host(&member.name).is_some();
        if is_on_another_host && dependencies.builds_on(agent, &member.name) {
            elsewhere.push(member.name.clone());
        }
    }

    let base = UpstreamBranch { name: workspace.base_branch.clone(), commit: lookup::base(team, workspace)? };
    let mut branches = vec![base];
    for other in lookup::list(team)? {
        if !dependencies.builds_on(agent, &other.agent_name) {
            continue;
        }
        if other.repo_root == workspace.repo_root {
            let commit = lookup::head(team, &other)?;
            branches.push(UpstreamBranch { name: other.branch_name, commit });
        } else {
            elsewhere.push(other.agent_name);
        }
    }
    Ok(Upstream { branches, elsewhere })
}

fn merge_branch(workspace: &Workspace, worktree: &Worktree, branch: &UpstreamBranch) -> Result<()> {
    let agent = &workspace.agent_name;
    let message = format!("Merge {} into the work of {agent}", branch.name);
    let files = match merge::into_worktree(worktree, &workspace.branch_name, &branch.commit, &message)? {
        WorktreeMerge::Done => return Ok(()),
        WorktreeMerge::Conflicts(files) => text::brief_list(&files, ", "),
    };

    let dir = worktree.dir().display();
    Err(Error::refused(format!("{} conflicts with the work of '{agent}': {files}", branch.name)).hint(
        format!("resolve them in {dir}, commit, and sync again; `git merge --abort` there takes it back"),
    ))
}
