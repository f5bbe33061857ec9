//! Seeing all that would go with a worktree, and saving it under `refs/clawteam/saved/`.

use std::path::{Path, PathBuf};

use clawteam_transport::random_hex;

use super::checkout::Capture;
use super::git::Git;
use super::repository::{Listed, is_same_place};
use super::{Workspace, copy};
use crate::{Error, Result, Team};

/// All that would go with a worktree.
pub(super) struct Contents {
    pub workspace: Workspace,
    pub git: Git,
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
    pub loose: Vec<PathBuf>,
}

/// Proof that a worktree's work is safe.
pub(super) struct Saved {
    pub contents: Contents,
    pub saved_ref: Option<String>,
}

impl Contents {
    pub fn holds_work(&self) -> bool {
        self.is_dirty || !self.unmerged.is_empty() || !self.loose.is_empty()
    }
}

impl Team {
    /// The caller holds the repository's lock, from here until the worktree is removed.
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
        let (checkout, mut is_dirty, mut loose) = (git.in_worktree(path), false, Vec::new());
        let capture = (listed.is_some() && workspace.is_present()).then(|| checkout.capture()).transpose()?;
        let parked = capture.as_ref().map(|_| checkout.parked_commits()).transpose()?.unwrap_or_default();
        let mut unmerged = Vec::new();
        for commit in listed.iter().flat_map(|listed| &listed.head).chain(&branch_tip).chain(&parked) {
            if !unmerged.contains(commit)
                && landed != Some(commit)
                && !git.has_landed(commit, &workspace.base())?
            {
                unmerged.push(commit.clone());
            }
        }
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
}

pub(super) fn stamp() -> String {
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
