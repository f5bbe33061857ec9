//! Removing worktrees, which takes proof that their work is saved.

use std::path::{Path, PathBuf};

use clawteam_transport::durable;
use serde::Serialize;

use super::Workspace;
use super::git::Git;
use super::save::{Contents, Saved, stamp};
use crate::agent::Liveness;
use crate::hook::Event;
use crate::{Error, Name, Result, Team, text};

/// A worktree that was removed, and where its work went.
#[derive(Clone, Debug, Serialize)]
pub struct Removed {
    /// Whose it was.
    pub agent: Name,
    /// Its repository.
    pub repo_root: PathBuf,
    /// The ref that holds its unmerged commits and uncommitted files, if it had any.
    pub saved_ref: Option<String>,
    /// The folder that holds what git does not store: ignored files and nested repositories.
    pub saved_files: Option<PathBuf>,
}

/// What [`Team::cleanup_workspaces`] did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Cleaned {
    /// The worktrees that are gone.
    pub removed: Vec<Removed>,
    /// The agents that keep theirs, since they are running.
    pub running: Vec<Name>,
}

impl Removed {
    /// The way back to what was saved, a line for each place.
    pub fn way_back(&self) -> Vec<String> {
        let (agent, repo) = (&self.agent, text::shell_word(&self.repo_root.to_string_lossy()));
        let commits = self.saved_ref.iter().map(|saved| {
            format!(
                "The work of {agent} is saved. To get it back: git -C {repo} branch recovered-{agent} {saved}"
            )
        });
        let files = self.saved_files.iter().map(|dir| {
            format!("The files of {agent} that git does not store were moved to {}", dir.display())
        });
        commits.chain(files).collect()
    }

    /// For when an error is about to take the place of the result that would have told of it.
    pub(crate) fn log_way_back(&self) {
        self.way_back().iter().for_each(|line| tracing::warn!("{line}"));
    }
}

impl Team {
    /// Removes the worktree of `agent`, or of every agent that is not running. Work that has not
    /// landed is saved first; if any of it cannot be, nothing is removed.
    pub fn cleanup_workspaces(&self, agent: Option<&Name>) -> Result<Cleaned> {
        let chosen = agent.map_or_else(|| self.workspaces(), |agent| Ok(vec![self.workspace(agent)?]))?;
        let (mut running, mut idle) = (Vec::new(), Vec::new());
        for workspace in chosen {
            match self.liveness(&workspace.agent_name)? {
                Liveness::Alive => running.push(workspace.agent_name),
                _ => idle.push(workspace),
            }
        }
        if let (Some(_), [agent]) = (agent, &running[..]) {
            return Err(Error::refused(format!("'{agent}' is running in that worktree"))
                .hint(format!("stop it first with `clawteam agent stop {} {agent}`", self.name())));
        }
        Ok(Cleaned { removed: self.remove_workspaces(&idle, None)?, running })
    }

    /// Empties the team's part of `workspaces`. Its agents must have been stopped.
    pub(crate) fn remove_all_workspaces(&self) -> Result<Vec<Removed>> {
        let (area, mut workspaces) = (self.area("workspaces"), self.workspaces()?);
        self.discard_check_worktree();
        // A folder that the registry has lost may hold work too.
        for agent in durable::list(&area)?.iter().filter_map(|name| name.parse::<Name>().ok()) {
            let is_folder = area.join(&agent).symlink_metadata().is_ok_and(|file| file.is_dir());
            if is_folder && workspaces.iter().all(|known| known.agent_name != agent) {
                workspaces.push(self.stray_workspace(agent));
            }
        }
        let removed = self.remove_workspaces(&workspaces, None)?;
        self.remove_area().inspect_err(|_| removed.iter().for_each(Removed::log_way_back))?;
        Ok(removed)
    }

    fn remove_area(&self) -> Result<()> {
        if let Some(late) = self.workspaces()?.first() {
            return Err(
                Error::refused(format!("'{}' was spawned meanwhile", late.agent_name)).hint("try again")
            );
        }
        let (area, aside) = (self.area("workspaces"), self.area("saved").join(stamp()));
        let is_ours = |name: &String| {
            ["workspace-registry.json", ".check", ".tmp-"].iter().any(|start| name.starts_with(start))
                || (name.starts_with('.') && name.contains(".bundle"))
        };
        // An agent may have written beside its worktree.
        for name in durable::list(&area)?.iter().filter(|name| !is_ours(name)) {
            durable::relocate(&area.join(name), &aside.join(name))?;
            tracing::warn!("{} was moved to {}", area.join(name).display(), aside.display());
        }
        Ok(durable::remove_dir(&area)?)
    }

    /// `landed` is a commit that is known to be merged, though perhaps not into the base.
    pub(super) fn remove_workspaces(
        &self,
        workspaces: &[Workspace],
        landed: Option<&str>,
    ) -> Result<Vec<Removed>> {
        let repositories =
            workspaces.iter().map(|workspace| self.repository_of(workspace)).filter(Git::exists);
        // In one order, and each once, so that nobody waits for ever.
        let dirs: std::collections::BTreeSet<_> =
            repositories.map(|git| git.common_dir()).collect::<Result<_>>()?;
        let locks: Vec<_> = dirs.iter().map(|dir| super::repository::lock(dir)).collect::<Result<_>>()?;
        let save = |workspace: &Workspace| {
            self.contents_of(workspace, landed).and_then(|contents| self.save(contents)).map_err(|error| {
                Error {
                    message: format!(
                        "the work of '{}' cannot be saved, so nothing was removed: {error}",
                        workspace.agent_name
                    ),
                    ..error
                }
            })
        };
        let mut removed = Vec::<Removed>::new();
        for saved in workspaces.iter().map(save).collect::<Result<Vec<_>>>()? {
            let done = self.remove(&saved).inspect_err(|_| {
                removed.iter().for_each(Removed::log_way_back);
            });
            removed.push(done?);
        }
        drop(locks);
        for Removed { agent, .. } in &removed {
            self.fire(Event::AfterWorkspaceCleanup, &[("agent_name", agent)]);
        }
        Ok(removed)
    }

    /// The caller holds the repository's lock.
    pub(super) fn remove(&self, Saved { contents, saved_ref }: &Saved) -> Result<Removed> {
        let Contents { git, workspace, listed, borrower, branch_tip, loose, .. } = contents;
        let (agent, path) = (&workspace.agent_name, &workspace.worktree_path);
        let aside = self.area("saved").join(format!("{agent}-{}", stamp()));
        let removed = Removed {
            agent: agent.clone(),
            repo_root: workspace.repo_root.clone(),
            saved_ref: saved_ref.clone(),
            saved_files: (!loose.is_empty()).then(|| aside.clone()),
        };
        let steps = || {
            for file in loose {
                let within = |dir: &Path| dir.join(file).components().collect::<PathBuf>();
                durable::relocate(&within(path), &within(&aside))?;
            }
            if contents.capture.is_none() && path.exists() {
                std::fs::remove_dir(path)
                    .map_err(|cause| Error::io(format!("remove {}", path.display()), cause))?;
            }
            if let Some(listed) = listed {
                // Not `git worktree prune`, which would also drop the user's own absent worktrees.
                git.run(&["worktree", "remove", "--force", "--force", &listed.path.to_string_lossy()])?;
            }
            if git.exists() {
                let mut deletions = ["offered", "merged"]
                    .map(|kind| format!("delete {}\n", self.own_ref(kind, agent)))
                    .concat();
                if let (Some(tip), None) = (branch_tip, borrower) {
                    deletions += &format!("delete {} {tip}\n", workspace.branch_ref());
                }
                git.feed(&["update-ref", "--no-deref", "--stdin"], deletions.as_bytes())?;
            }
            self.record_workspace(agent, None)
        };
        steps().inspect_err(|_| removed.log_way_back())?;
        Ok(removed)
    }
}
