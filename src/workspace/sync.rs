//! Bringing others' work into an agent's worktree.

use serde::Serialize;

use super::merge_all::upstream_agents;
use crate::{Error, Name, Result, Team, text};

/// What [`Team::sync_workspace`] did.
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

impl Team {
    /// Merges into `agent`'s worktree its base branch, and the commits of each agent that completed
    /// a task which its own depend on. A conflict is an error, and is left there to be resolved.
    pub fn sync_workspace(&self, agent: &Name) -> Result<Synced> {
        let workspace = self.workspace(agent)?;
        let (agent, checkout) =
            (&workspace.agent_name, self.checkout_to_commit_in(&workspace)?.with_author()?);
        checkout.require_no_operation()?;
        let upstream = upstream_agents(&self.whole_board()?).remove(&text::folded(agent)).unwrap_or_default();
        let is_upstream = |name: &Name| upstream.contains(&text::folded(name));
        let roster = self.roster()?;
        let away = roster
            .config
            .members
            .iter()
            .map(|member| &member.name)
            .filter(|name| roster.remote_host(name).is_some());
        let elsewhere = away.filter(|name| is_upstream(name)).cloned().collect();
        let mut synced = Synced { agent: agent.clone(), merged: Vec::new(), checkpoint: None, elsewhere };

        let mut sources = vec![(workspace.base_branch.clone(), self.base_of(&workspace)?)];
        for other in self.workspaces()?.iter().filter(|other| is_upstream(&other.agent_name)) {
            match other.repo_root == workspace.repo_root {
                true => sources.push((other.branch_name.clone(), self.head_of(other)?)),
                false => synced.elsewhere.push(other.agent_name.clone()),
            }
        }
        for (branch, commit) in sources {
            if checkout.is_ancestor(&commit, "HEAD")? {
                continue;
            }
            // `git merge --abort` cannot always bring back what was not committed.
            synced.checkpoint = self.checkpoint(agent, None)?.or(synced.checkpoint);
            let message = format!("Merge {branch} into the work of {agent}");
            if let Err(error) =
                checkout.merge(&workspace.branch_name, &["--ff", "--no-gpg-sign", "-m", &message, &commit])
            {
                let unresolved = checkout.records(&["diff-files", "-z", "--name-only", "--diff-filter=U"])?;
                let mut files: Vec<_> = unresolved.iter().map(|file| super::git::as_text(file)).collect();
                files.dedup();
                if files.is_empty() {
                    return Err(error);
                }
                return Err(Error::refused(format!(
                    "{branch} conflicts with the work of '{agent}': {}",
                    text::brief_list(&files, ", ")
                ))
                .hint(format!(
                    "resolve them in {}, commit, and sync again; `git merge --abort` there takes it back",
                    checkout.dir.display()
                )));
            }
            synced.merged.push(branch);
        }
        Ok(synced)
    }
}
