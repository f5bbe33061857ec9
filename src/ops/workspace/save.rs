//! The second step of a removal: saving a worktree's work under `refs/clawteam/saved/`.
//!
//! One ref keeps it all. Its commit has the files as they were on disk, and its parents are the commit
//! that was checked out, what was staged, and any other commit that would be lost.

use super::contents::Contents;
use super::own_refs::OwnRef;
use crate::base::{Error, Name, Result};
use crate::git::capture::Capture;
use crate::git::{CommitId, Repository, Signing, refs, submodule};
use crate::store::workspaces;

/// Proof that a worktree's work is safe. Only [`save`] makes one, and a removal asks for it.
pub struct Saved {
    contents: Contents,
    saved_ref: Option<String>,
}

impl Saved {
    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// `None` if git had nothing to save.
    pub fn saved_ref(&self) -> Option<&str> {
        self.saved_ref.as_deref()
    }
}

/// Saves what git can store. Files outside git are moved by the removal itself.
pub fn save(team: &Name, contents: Contents) -> Result<Saved> {
    require_submodules_pushed(&contents)?;
    let Some(commit) = commit_all_work(&contents)? else {
        return Ok(Saved { contents, saved_ref: None });
    };

    let agents_folder = OwnRef::Saved.of(team, &contents.workspace.agent_name);
    let saved_ref = format!("{agents_folder}/{}", workspaces::new_stamp());
    refs::create(&contents.repository, &saved_ref, &commit)?;
    Ok(Saved { contents, saved_ref: Some(saved_ref) })
}

/// A submodule's history would go with the worktree, and no ref of this repository can keep it.
fn require_submodules_pushed(contents: &Contents) -> Result<()> {
    let Some(capture) = &contents.capture else { return Ok(()) };
    for path in &capture.inner_repositories {
        let dir = contents.workspace.worktree_path.join(path);
        if submodule::is_submodule(&dir) && submodule::has_unpushed_work(&contents.repository, &dir)? {
            return Err(Error::refused(format!(
                "the submodule {} has work that is on no remote",
                dir.display()
            ))
            .hint("commit and push it there, or discard it with `git submodule deinit --force`"));
        }
    }
    Ok(())
}

/// One commit from which all of the work can be reached. `None` if there is no work.
fn commit_all_work(contents: &Contents) -> Result<Option<CommitId>> {
    let repository = &contents.repository;

    let mut parents = Vec::new();
    if let Some(capture) = &contents.capture {
        parents.extend(capture.head.clone());
        parents.extend(commit_staged_files(repository, capture)?);
    }
    for commit in &contents.unmerged {
        if !parents.contains(commit) {
            parents.push(commit.clone());
        }
    }

    let tree = match (&contents.capture, contents.unmerged.as_slice()) {
        (Some(capture), _) if contents.is_dirty => capture.on_disk.clone(),
        (_, []) => return Ok(None),
        (_, [only]) => return Ok(Some(only.clone())),
        (_, [first, ..]) => repository.tree_of(first)?,
    };
    let message = format!("Save the work of {}", contents.workspace.agent_name);
    Ok(Some(repository.commit(&tree, &parents, &message, Signing::Unsigned)?))
}

/// A commit of the staged files, if they differ both from those on disk and from those committed.
fn commit_staged_files(repository: &Repository, capture: &Capture) -> Result<Option<CommitId>> {
    let Some(staged) = &capture.staged else { return Ok(None) };
    if *staged == capture.on_disk {
        return Ok(None);
    }
    if let Some(head) = &capture.head
        && *staged == repository.tree_of(head)?
    {
        return Ok(None);
    }
    Ok(Some(repository.commit(staged, capture.head.as_slice(), "What was staged", Signing::Unsigned)?))
}
