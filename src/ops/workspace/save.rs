//! The second step of a removal: giving a ref to every commit that would be lost, and to the files.
//!
//! One ref under `refs/clawteam/saved/` keeps the work that has not landed. Its commit has the files as
//! they were on disk, and its parents are the commit that was checked out, what was staged, and any other
//! commit that the base lacks. What only a reflog knows goes under `refs/clawteam/kept/`, unannounced.

use super::contents::Contents;
use super::own_refs::OwnRef;
use crate::base::Result;
use crate::git::{CommitId, Repository, history, work};
use crate::ops::code;
use crate::ops::scope::TeamScope;
use crate::store::workspaces::{self, WorkspaceStore};

/// Proof that a worktree's work is safe. Only [`save`] makes one, and a removal asks for it.
pub struct Saved {
    pub contents: Contents,
    /// `None` if all that git stores has landed.
    pub saved_ref: Option<String>,
    /// `None` if other refs keep every commit.
    pub kept_ref: Option<String>,
    _proof: (),
}

/// Saves what git can store. Other files are moved by the removal itself.
pub fn save(team: &TeamScope, contents: Contents) -> Result<Saved> {
    let Contents { repository, workspace, .. } = &contents;
    let agent = &workspace.agent_name;
    if contents.has_files_to_move() {
        WorkspaceStore::new(team.paths()).make_saved_area()?;
    }

    let mut saved_ref = None;
    let mut to_keep = contents.visited.clone();
    if let Some(commit) = commit_all_work(&contents)? {
        if has_landed_elsewhere(team, &contents)? {
            to_keep.push(commit);
        } else {
            saved_ref = Some(OwnRef::Saved.add(repository, team.name(), agent, &commit)?);
        }
    }

    let mut kept_ref = None;
    if let Some(commit) = commit_unreferenced(repository, &to_keep)? {
        kept_ref = Some(OwnRef::Kept.add(repository, team.name(), agent, &commit)?);
    }
    Ok(Saved { contents, saved_ref, kept_ref, _proof: () })
}

/// One commit from which all of the work can be reached. `None` if there is no work.
fn commit_all_work(contents: &Contents) -> Result<Option<CommitId>> {
    let repository = &contents.repository;

    let mut parents = Vec::new();
    if let Some(capture) = &contents.capture {
        parents.extend(capture.head.clone());
        parents.extend(work::commit_only_staged(repository, capture)?);
    }
    for commit in &contents.unmerged {
        if !parents.contains(commit) {
            parents.push(commit.clone());
        }
    }

    let tree = match (&contents.capture, contents.unmerged.as_slice()) {
        (Some(capture), _) if capture.is_dirty() => capture.on_disk.clone(),
        (_, []) => return Ok(None),
        (_, [only]) => return Ok(Some(only.clone())),
        (_, [first, ..]) => repository.tree_of(first)?,
    };
    let message = format!("Save the work of {}", contents.workspace.agent_name);
    Ok(Some(repository.commit_to_keep(&tree, &parents, &message)?))
}

/// Whether a merge took all of it, into another branch than the base or on the team's home.
fn has_landed_elsewhere(team: &TeamScope, contents: &Contents) -> Result<bool> {
    let repository = &contents.repository;
    let merged_ref = OwnRef::Merged.of(team.name(), &contents.workspace.agent_name);
    let Some(merged) = repository.resolve(&merged_ref)? else { return Ok(false) };

    for commit in &contents.unmerged {
        if !history::is_ancestor(repository, commit, merged.as_str())? {
            return Ok(false);
        }
    }
    match &contents.capture {
        Some(capture) if capture.is_dirty() => Ok(capture.on_disk == repository.tree_of(&merged)?),
        _ => Ok(true),
    }
}

/// One commit that keeps those of `commits` that no lasting ref keeps. An agent's branch does not last.
fn commit_unreferenced(repository: &Repository, commits: &[CommitId]) -> Result<Option<CommitId>> {
    if commits.is_empty() {
        return Ok(None);
    }
    let lasting = [OwnRef::Saved.folder(), OwnRef::Kept.folder(), code::repositories::RESULTS_FOLDER.into()];
    let tips = history::unreferenced_tips(repository, commits, workspaces::BRANCH_FOLDER, &lasting)?;

    match tips.as_slice() {
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        [newest, ..] => {
            let tree = repository.tree_of(newest)?;
            Ok(Some(repository.commit_to_keep(&tree, &tips, "Keep what only a reflog knew")?))
        }
    }
}
