//! The first step of a removal: seeing all that would be lost with a worktree.

use std::path::{Path, PathBuf};

use super::disposable::is_disposable;
use super::lookup;
use crate::base::Result;
use crate::git::capture::{self, Capture};
use crate::git::worktree_list::{self, ListedWorktree};
use crate::git::{CommitId, Repository, Worktree, merge, submodule};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::Workspace;

/// All that would go with a worktree. Any part of it may be gone already: its folder, git's record of
/// it, its branch or the whole repository.
pub struct Contents {
    pub workspace: Workspace,
    /// What is saved through this handle is on the disk before anything is deleted.
    pub repository: Repository,
    /// Git's record of the worktree.
    pub listed: Option<ListedWorktree>,
    /// Another worktree that has the agent's branch checked out.
    pub branch_also_in: Option<PathBuf>,
    pub branch_tip: Option<CommitId>,
    /// `None` if the folder is gone, or is not a worktree of the repository.
    pub capture: Option<Capture>,
    /// Whether the files, on disk or staged, differ from the commit that is checked out.
    pub is_dirty: bool,
    /// Commits that nothing else would keep. If the one that is checked out is among them, it is first.
    pub unmerged: Vec<CommitId>,
    /// What git cannot store, relative to the worktree. The empty path is the whole folder.
    pub outside_git: Vec<PathBuf>,
}

impl Contents {
    /// Looks at a workspace. `landed` is a commit that is known to be merged, though perhaps not into
    /// the base.
    ///
    /// The caller holds the repository's lock, from here until the worktree is removed.
    pub fn of(team: &TeamScope, workspace: &Workspace, landed: Option<&CommitId>) -> Result<Self> {
        let mut contents = Self {
            workspace: workspace.clone(),
            repository: lookup::repository(team, workspace).durable(),
            listed: None,
            branch_also_in: None,
            branch_tip: None,
            capture: None,
            is_dirty: false,
            unmerged: Vec::new(),
            outside_git: Vec::new(),
        };
        if contents.repository.exists() {
            contents.read_git_records()?;
        }

        let worktree = Worktree::at(&contents.repository, &workspace.worktree_path);
        let mut parked = Vec::new();
        if contents.listed.is_some() && workspace.is_present() {
            contents.capture = Some(capture::take(&worktree)?);
            parked = worktree.parked_commits()?;
        }
        contents.unmerged = contents.find_unmerged(&parked, landed)?;

        if let Some(capture) = &contents.capture {
            contents.is_dirty = is_dirty(&contents.repository, capture)?;
            contents.outside_git = find_outside_git(&worktree, capture, &workspace.repo_root)?;
        } else if !is_empty_or_gone(&workspace.worktree_path) {
            // Git does not know this folder, so none of it is stored.
            contents.outside_git.push(PathBuf::new());
        }
        Ok(contents)
    }

    pub fn holds_work(&self) -> bool {
        self.is_dirty || !self.unmerged.is_empty() || !self.outside_git.is_empty()
    }

    /// Whether an agent could go on working in the worktree as it is.
    pub fn is_usable(&self) -> bool {
        let is_fully_made = self.listed.as_ref().is_some_and(|listed| !listed.is_half_made);
        is_fully_made && self.capture.is_some()
    }

    fn read_git_records(&mut self) -> Result<()> {
        for listed in worktree_list::read(&self.repository)? {
            if listed.is_at(&self.workspace.worktree_path) {
                self.listed = Some(listed);
            } else if listed.uses_branch(&self.repository, &self.workspace.branch_name) {
                self.branch_also_in = Some(listed.path);
            }
        }
        self.branch_tip = self.repository.resolve(&self.workspace.branch_ref())?;
        Ok(())
    }

    fn find_unmerged(&self, parked: &[CommitId], landed: Option<&CommitId>) -> Result<Vec<CommitId>> {
        let checked_out = self.listed.as_ref().and_then(|listed| listed.head.as_ref());
        let tips = checked_out.into_iter().chain(&self.branch_tip).chain(parked);
        let base = self.workspace.base_revision();

        let mut unmerged = Vec::new();
        for commit in tips {
            if unmerged.contains(commit) || landed == Some(commit) {
                continue;
            }
            if !merge::has_landed(&self.repository, commit, &base)? {
                unmerged.push(commit.clone());
            }
        }
        Ok(unmerged)
    }
}

fn is_dirty(repository: &Repository, capture: &Capture) -> Result<bool> {
    let Some(head) = &capture.head else { return Ok(true) };
    let committed = repository.tree_of(head)?;
    Ok(capture.on_disk != committed || capture.staged != Some(committed))
}

/// Ignored files that are worth keeping, and inner repositories that hold work.
fn find_outside_git(worktree: &Worktree, capture: &Capture, main_checkout: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = worktree.ignored_files()?;
    paths.retain(|path| !is_disposable(worktree.dir(), path, main_checkout));

    for path in &capture.inner_repositories {
        let dir = worktree.dir().join(path);
        let holds_work = if submodule::is_submodule(&dir) {
            submodule::has_unpushed_work(worktree.repository(), &dir)?
        } else {
            !is_empty_or_gone(&dir)
        };
        if holds_work {
            paths.push(path.clone());
        }
    }

    // A folder moves with all that it holds, so nothing inside it may be listed again.
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(paths)
}

fn is_empty_or_gone(dir: &Path) -> bool {
    match dir.read_dir() {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => !dir.exists(),
    }
}
