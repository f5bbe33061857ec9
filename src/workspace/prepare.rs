//! Giving an agent its worktree.

use std::path::PathBuf;

use clawteam_transport::durable::{self, Lock};

use super::git::Git;
use super::remove::Removed;
use super::save::Contents;
use super::{Repository, Workspace, branch_name, repository};
use crate::json::Extra;
use crate::{Error, Name, Result, Team, time};

/// A worktree that is ready for its agent.
pub struct Prepared {
    /// The worktree.
    pub workspace: Workspace,
    /// What the user should hear: that work was continued or saved, say.
    pub notes: Vec<String>,
    team: Team,
    common_dir: PathBuf,
    /// The registry's entry before.
    recorded: Option<Workspace>,
    /// Whether the team had no registry before.
    is_first: bool,
    /// Whether the worktree was made now, rather than continued.
    is_new: bool,
    /// What was removed to make room.
    replaced: Option<(Contents, Removed)>,
}

impl Team {
    /// Makes `agent`'s worktree. One that is already there and holds work is continued, unless
    /// `fresh`, which saves that work and starts anew. The agent must not be running.
    pub fn prepare_workspace(
        &self,
        repository: &Repository,
        agent: &Name,
        agent_id: &str,
        fresh: bool,
    ) -> Result<Prepared> {
        self.clawteam().prepare_data_dir()?;
        let lock = repository::lock(&repository.common_dir)?;
        let known = self.workspaces()?;
        // Work that an agent hands on from its own worktree is bound for the same branch as its own.
        let parent = known.iter().find(|other| Some(&other.branch_name) == repository.branch.as_ref());
        let base = parent.map(|parent| &parent.base_branch).or(repository.branch.as_ref());
        let mut prepared = Prepared {
            workspace: Workspace {
                agent_id: agent_id.into(),
                repo_root: repository.root.clone(),
                base_branch: base.unwrap_or(&repository.commit).clone(),
                ..self.stray_workspace(agent.clone())
            },
            notes: Vec::new(),
            team: self.clone(),
            common_dir: repository.common_dir.clone(),
            recorded: known.iter().find(|other| other.agent_name == *agent).cloned(),
            is_first: !self.workspace_registry().exists(),
            is_new: false,
            replaced: None,
        };
        let is_own_parent = parent.is_some_and(|parent| parent.agent_name == *agent);
        let start = if is_own_parent { prepared.workspace.base() } else { repository.commit.clone() };
        let made = prepared.make(repository, &start, fresh);
        drop(lock);
        match made {
            Ok(()) => Ok(prepared),
            Err(error) => {
                let _ = prepared.undo().inspect_err(|error| tracing::warn!("{error}"));
                Err(error)
            }
        }
    }

    /// The entry for a folder of which nothing is known.
    pub(super) fn stray_workspace(&self, agent: Name) -> Workspace {
        let worktree_path = self.worktree_path(&agent);
        let root = Repository::root_of_worktree(self.clawteam(), &worktree_path);
        Workspace {
            agent_id: String::new(),
            team_name: self.name().clone(),
            branch_name: branch_name(self.name(), &agent),
            repo_root: root.unwrap_or_else(|| self.area("workspaces")),
            worktree_path,
            base_branch: String::new(),
            created_at: time::now(),
            agent_name: agent,
            extra: Extra::new(),
        }
    }
}

impl Prepared {
    fn make(&mut self, repository: &Repository, start: &str, fresh: bool) -> Result<()> {
        let (team, git) = (self.team.clone(), self.team.repository_of(&self.workspace));
        let old = self.recorded.clone().unwrap_or_else(|| self.workspace.clone());
        let is_elsewhere = old.repo_root != self.workspace.repo_root;
        if self.recorded.is_some() || old.worktree_path.exists() || git.resolve(&old.branch_ref())?.is_some()
        {
            let contents = team.contents_of(&old, None)?;
            if let Some(other) = contents.borrower.as_ref().filter(|_| !is_elsewhere) {
                return Err(Error::refused(format!(
                    "the branch {} is checked out in {}",
                    old.branch_name,
                    other.display()
                ))
                .hint("switch to another branch there, or choose another name"));
            }
            let is_whole = contents.capture.is_some()
                && contents.listed.as_ref().is_some_and(|listed| !listed.is_half_made);
            let continues = contents.holds_work() && !fresh;
            if continues && is_elsewhere && team.repository_of(&old).exists() {
                return Err(Error::refused(format!("'{}' has unmerged work in {}", old.agent_name, old.repo_root.display()))
                    .hint("name that repository with --repo to continue it, or pass --fresh to save it and start anew"));
            }
            let resume_at = contents.unmerged.first().filter(|_| continues).cloned();
            if (continues && is_whole) || resume_at.is_some() {
                self.workspace = Workspace { agent_id: self.workspace.agent_id.clone(), ..old };
                self.notes.push(
                    "continuing earlier work in this worktree; --fresh saves it and starts anew".into(),
                );
            }
            if continues && is_whole {
                return team.record_workspace(&self.workspace.agent_name, Some(&self.workspace));
            }
            let saved = team.save(contents)?;
            let removed = team.remove(&saved)?;
            self.notes.extend(removed.way_back());
            self.replaced = Some((saved.contents, removed));
            if let Some(commit) = resume_at {
                return self.add(&git, repository, &commit);
            }
            if is_elsewhere {
                // This repository may have a branch of that name too.
                let recorded = self.recorded.take();
                let made = self.make(repository, start, fresh);
                self.recorded = recorded;
                return made;
            }
        }
        self.add(&git, repository, start)
    }

    fn add(&mut self, git: &Git, repository: &Repository, start: &str) -> Result<()> {
        let Workspace { agent_name, branch_name, worktree_path, .. } = &self.workspace;
        // Recorded first, so that a crash leaves nothing that a cleanup would miss.
        self.team.record_workspace(agent_name, Some(&self.workspace))?;
        self.is_new = true;
        // The one place where hooks run: `post-checkout` is how projects set a checkout up.
        let path = worktree_path.to_string_lossy();
        git.clone().with_hooks().run(&[
            "worktree",
            "add",
            "--quiet",
            "--no-track",
            "--force",
            "-b",
            branch_name,
            &path,
            start,
        ])?;
        self.notes
            .extend(self.team.copy_listed_files(&repository.checkout, &git.in_worktree(worktree_path))?);
        if !self.workspace.has_base_branch() {
            self.notes.push("HEAD is detached, so `workspace merge` will need --target BRANCH".into());
        }
        Ok(())
    }

    /// Takes back what preparing did, and only that. Whatever the agent has written meanwhile is
    /// saved, and a worktree that was replaced is put back.
    pub fn undo(self) -> Result<()> {
        let (team, agent) = (&self.team, &self.workspace.agent_name);
        let _lock = repository::lock(&self.common_dir)?;
        if self.is_new {
            let removed = team.remove(&team.save(team.contents_of(&self.workspace, None)?)?)?;
            removed.log_way_back();
        }
        let mut recorded = self.recorded.as_ref();
        if let Some((contents, removed)) = &self.replaced {
            removed.log_way_back();
            if !put_back(team, contents)? {
                recorded = None;
            }
        }
        team.record_workspace(agent, recorded)?;
        let (registry, lock) =
            (team.workspace_registry(), team.workspace_registry().with_added_extension("lock"));
        let _registry = Lock::exclusive(&lock)?;
        if self.is_first && team.workspaces()?.is_empty() {
            durable::unlink(&registry).and(durable::unlink(&lock))?;
            // Only if it is empty.
            let _ = std::fs::remove_dir(team.area("workspaces"));
        }
        Ok(())
    }
}

/// Makes a removed worktree again, with its commits and uncommitted files. False if there was none.
fn put_back(team: &Team, Contents { workspace, branch_tip, capture, .. }: &Contents) -> Result<bool> {
    let (git, Some(tip)) = (team.repository_of(workspace), branch_tip) else { return Ok(false) };
    git.run(&["update-ref", &workspace.branch_ref(), tip, ""])?;
    if let Some(capture) = capture {
        let head = capture.head.as_ref().filter(|head| *head != tip).unwrap_or(&workspace.branch_name);
        git.run(&["worktree", "add", "--quiet", &workspace.worktree_path.to_string_lossy(), head])?;
        let checkout = git.in_worktree(&workspace.worktree_path);
        checkout.run(&["read-tree", "--reset", "-u", &capture.tree])?;
        checkout.run(&["read-tree", "--reset", capture.staged.as_deref().unwrap_or("HEAD")])?;
    }
    Ok(true)
}
