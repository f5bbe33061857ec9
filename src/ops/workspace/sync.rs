//! Bringing into an agent's worktree its base, and the work of the agents that it builds on.

use serde::Serialize;

use super::checkpoint::{checkpoint, keeps_using_git, require_own_branch};
use super::dependencies::{Dependencies, whole_board};
use super::hidden::save_hidden_content;
use super::lookup;
use crate::base::{Error, Name, Result, text};
use crate::git::merge::{self, WorktreeMerge};
use crate::git::{CommitId, LeftOut, Worktree, diff, history};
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
    /// What that commit left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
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
    let workspace = lookup::get(team, agent)
        .map_err(|error| if agent.is_person() { ask_for_agent(team) } else { error })?;
    let agent = &workspace.agent_name;
    let worktree = lookup::worktree_to_change(team, &workspace)?;
    worktree.require_no_operation()?;
    let branch_ref = worktree.branch_ref()?;
    require_own_branch(&workspace, branch_ref.as_deref())?;

    let Upstream { branches, elsewhere } = find_upstream(team, &workspace)?;
    let mut synced = Synced {
        agent: agent.clone(),
        merged: Vec::new(),
        checkpoint: None,
        elsewhere,
        left_out: Vec::new(),
    };
    for branch in branches {
        if history::is_ancestor(worktree.repository(), &branch.commit, "HEAD")? {
            continue;
        }
        // `git merge --abort` cannot always bring back what was not committed.
        let committed = checkpoint(team, agent, None)?;
        synced.checkpoint = committed.commit.or(synced.checkpoint);
        synced.left_out = committed.left_out;

        save_what_would_be_overwritten(team, &workspace, &worktree, &branch.commit)?;
        let before = lookup::head(team, &workspace)?;
        merge_branch(&workspace, &worktree, branch_ref.as_deref(), &branch)?;
        warn_of_moved_submodules(&worktree, &before, &lookup::head(team, &workspace)?)?;
        synced.merged.push(branch.name);
    }
    Ok(synced)
}

/// A caller with no name who names no agent arrives here under the name that stands for a person.
fn ask_for_agent(team: &TeamScope) -> Error {
    Error::invalid("it is not clear whose worktree to sync")
        .hint(format!("name the agent, as in `clawteam workspace sync {} AGENT`", team.name()))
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

fn save_what_would_be_overwritten(
    team: &TeamScope,
    workspace: &Workspace,
    worktree: &Worktree,
    commit: &CommitId,
) -> Result<()> {
    let repository = worktree.repository();
    let head = lookup::head(team, workspace)?;
    let merged = merge::trial(repository, &head, commit)?.tree;
    let changes = diff::between_trees(repository, &repository.tree_of(&head)?, &merged)?;
    save_hidden_content(team, &workspace.agent_name, worktree, &head, &changes)
}

/// As after any merge, a submodule's files stay behind. Updating them would run git under its config.
fn warn_of_moved_submodules(worktree: &Worktree, from: &CommitId, to: &CommitId) -> Result<()> {
    for change in diff::between_commits(worktree.repository(), from, to)? {
        if change.after == diff::Kind::Submodule {
            let path = change.path.display();
            tracing::warn!(
                "the submodule {path} has a new commit; `git submodule update --init` checks it out"
            );
        }
    }
    Ok(())
}

fn merge_branch(
    workspace: &Workspace,
    worktree: &Worktree,
    checked_out: Option<&str>,
    branch: &UpstreamBranch,
) -> Result<()> {
    let agent = &workspace.agent_name;
    let message = format!("Merge {} into the work of {agent}", branch.name);
    let files = match merge::into_worktree(worktree, checked_out, &branch.commit, &message)? {
        WorktreeMerge::Done => return Ok(()),
        WorktreeMerge::Overtaken => return Err(keeps_using_git(workspace)),
        WorktreeMerge::Conflicts(files) => text::brief_list(&files, ", "),
    };

    let dir = worktree.dir().display();
    Err(Error::refused(format!("{} conflicts with the work of '{agent}': {files}", branch.name)).hint(
        format!("resolve them in {dir}, commit, and sync again; `git merge --abort` there takes it back"),
    ))
}
