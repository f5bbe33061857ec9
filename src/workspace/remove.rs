//! Removing a worktree, in three steps: see what it holds, save that, and only then remove.

use std::path::{Path, PathBuf};

use clawteam_transport::{durable, random_hex};
use serde::Serialize;

use super::checkout::Capture;
use super::git::Git;
use super::repository::{Listed, is_same_place};
use super::{Workspace, copy};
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

/// All that would go with a worktree.
pub(super) struct Contents {
    pub workspace: Workspace,
    git: Git,
    /// Git's record of the worktree.
    pub listed: Option<Listed>,
    /// Another worktree that has the agent's branch checked out.
    pub borrower: Option<PathBuf>,
    pub branch_tip: Option<String>,
    /// `None` if the folder is gone, or is not a worktree of the repository.
    pub capture: Option<Capture>,
    is_dirty: bool,
    /// Commits that nothing else would keep.
    pub unmerged: Vec<String>,
    /// What git cannot save, relative to the worktree.
    loose: Vec<PathBuf>,
}

/// Proof that a worktree's work is safe.
pub(super) struct Saved {
    pub contents: Contents,
    saved_ref: Option<String>,
}

impl Contents {
    pub fn holds_work(&self) -> bool {
        self.is_dirty || !self.unmerged.is_empty() || !self.loose.is_empty()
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
        workspaces
            .iter()
            .map(|workspace| self.repository_of(workspace))
            .take(1)
            .for_each(|git| self.discard_check_worktree(&git));
        // A folder that the registry has lost may hold work too.
        for agent in durable::list(&area)?.iter().filter_map(|name| name.parse::<Name>().ok()) {
            if area.join(&agent).is_dir() && workspaces.iter().all(|known| known.agent_name != agent) {
                workspaces.push(self.stray_workspace(agent));
            }
        }
        let removed = self.remove_workspaces(&workspaces, None)?;
        if let Some(late) = self.workspaces()?.first() {
            removed.iter().for_each(Removed::log_way_back);
            return Err(
                Error::refused(format!("'{}' was spawned meanwhile", late.agent_name)).hint("try again")
            );
        }
        durable::remove_dir(&area)?;
        Ok(removed)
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

    /// The caller holds the repository's lock, here and in the two steps that follow.
    pub(super) fn contents_of(&self, workspace: &Workspace, landed: Option<&str>) -> Result<Contents> {
        let git = self.repository_of(workspace).configured("core.fsync=committed,reference");
        let path = &workspace.worktree_path;
        let (mut listed, mut borrower, mut branch_tip) = (None, None, None);
        if git.exists() {
            for worktree in git.worktrees()? {
                if is_same_place(&worktree.path, path) {
                    listed = Some(worktree);
                } else if git.is_using(&worktree, &workspace.branch_name) {
                    borrower = Some(worktree.path);
                }
            }
            branch_tip = git.resolve(&workspace.branch_ref())?;
        }
        let mut unmerged = Vec::new();
        for commit in listed.iter().flat_map(|listed| &listed.head).chain(&branch_tip) {
            if !unmerged.contains(commit)
                && landed != Some(commit)
                && !git.has_landed(commit, &workspace.base())?
            {
                unmerged.push(commit.clone());
            }
        }
        let (checkout, mut is_dirty, mut loose) = (git.in_worktree(path), false, Vec::new());
        let capture = (listed.is_some() && workspace.is_present()).then(|| checkout.capture()).transpose()?;
        if let Some(Capture { head, tree, staged, foreign }) = &capture {
            let committed = head.as_ref().map(|head| git.tree_of(head)).transpose()?;
            is_dirty = committed.as_ref() != Some(tree) || committed != *staged;
            loose = loose_files(&checkout, foreign, &workspace.repo_root)?;
        } else if !is_empty(path) {
            loose.push(PathBuf::new());
        }
        Ok(Contents {
            workspace: workspace.clone(),
            git,
            listed,
            borrower,
            branch_tip,
            capture,
            is_dirty,
            unmerged,
            loose,
        })
    }

    pub(super) fn save(&self, contents: Contents) -> Result<Saved> {
        let Contents { git, workspace, capture, unmerged, is_dirty, .. } = &contents;
        let message = format!("Save the work of {}", workspace.agent_name);
        let mut parents: Vec<String> = capture.iter().flat_map(|capture| capture.head.clone()).collect();
        if let Some(Capture { head, tree, staged, foreign }) = capture {
            foreign.iter().try_for_each(|path| require_pushed(git, &workspace.worktree_path.join(path)))?;
            let committed = head.as_ref().map(|head| git.tree_of(head)).transpose()?;
            if let Some(staged) =
                staged.as_ref().filter(|staged| *staged != tree && Some(*staged) != committed.as_ref())
            {
                let on: Vec<_> = head.iter().map(String::as_str).collect();
                parents.push(git.commit(staged, &on, "What was staged", &[])?);
            }
        }
        let others: Vec<_> = unmerged.iter().filter(|commit| !parents.contains(commit)).cloned().collect();
        let parents: Vec<_> = parents.iter().chain(&others).map(String::as_str).collect();
        let commit = match (capture, &unmerged[..]) {
            (Some(capture), _) if *is_dirty => Some(git.commit(&capture.tree, &parents, &message, &[])?),
            (_, []) => None,
            (_, [only]) => Some(only.clone()),
            (_, [first, ..]) => Some(git.commit(&git.tree_of(first)?, &parents, &message, &[])?),
        };
        let keep = |commit: String| {
            let name = format!("{}/{}", self.own_ref("saved", &workspace.agent_name), stamp());
            git.run(&["update-ref", &name, &commit, ""]).map(|_| name)
        };
        Ok(Saved { saved_ref: commit.map(keep).transpose()?, contents })
    }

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

fn stamp() -> String {
    format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S"), random_hex::<2>())
}

fn is_empty(dir: &Path) -> bool {
    dir.read_dir().map_or_else(|_| !dir.exists(), |mut entries| entries.next().is_none())
}

/// A submodule's history lies in the worktree's own part of `.git`, and goes with it.
fn is_submodule(dir: &Path) -> bool {
    std::fs::read_to_string(dir.join(".git")).is_ok_and(|link| link.contains("/modules/"))
}

fn loose_files(checkout: &Git, foreign: &[PathBuf], main: &Path) -> Result<Vec<PathBuf>> {
    let ignored = checkout.status(&["--ignored=matching"])?.into_iter().filter(|change| change.code == "!!");
    let mut loose: Vec<_> = ignored.map(|change| change.path).collect();
    loose.retain(|path| !copy::is_disposable(&checkout.dir, path, main));
    for path in foreign {
        let dir = checkout.dir.join(path);
        let holds_work =
            if is_submodule(&dir) { has_unpushed_work(checkout, &dir)? } else { !is_empty(&dir) };
        loose.extend(holds_work.then(|| path.clone()));
    }
    loose.sort();
    loose.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(loose)
}

fn has_unpushed_work(git: &Git, submodule: &Path) -> Result<bool> {
    let git = git.in_worktree(submodule);
    let local = ["--ignore-missing", "HEAD", "refs/stash", "--branches", "--not", "--remotes"];
    if !git.status(&[])?.is_empty() || git.count(&local)? > 0 {
        return Ok(true);
    }
    let inner = git.capture()?.foreign.into_iter().map(|path| submodule.join(path));
    inner
        .filter(|dir| is_submodule(dir))
        .try_fold(false, |found, dir| Ok(found || has_unpushed_work(&git, &dir)?))
}

fn require_pushed(git: &Git, dir: &Path) -> Result<()> {
    if is_submodule(dir) && has_unpushed_work(git, dir)? {
        return Err(Error::refused(format!("the submodule {} has work that is on no remote", dir.display()))
            .hint("commit and push it there, or discard it with `git submodule deinit --force`"));
    }
    Ok(())
}
