//! Moving a branch forward, which someone may have checked out and be working on.
//!
//! A branch that nobody has checked out is only a ref. Any other moves by a fast-forward in its
//! checkout, so that the files follow it and uncommitted edits are spared.

use std::collections::HashSet;
use std::path::PathBuf;

use super::ids::CommitId;
use super::repository::Repository;
use super::worktree::{Worktree, operation_under_way};
use super::{merge, refs, worktree_list};
use crate::base::{Error, Result, text};

pub struct Branch {
    pub name: String,
    pub tip: CommitId,
}

/// A move of a branch to a descendant of its tip.
pub struct Advance<'a> {
    pub branch: &'a str,
    pub from: CommitId,
    pub to: CommitId,
    /// The files that differ between the two.
    pub files: Vec<PathBuf>,
}

/// Every local branch.
pub fn list(repository: &Repository) -> Result<Vec<Branch>> {
    let format = "--format=%(objectname) %(refname:lstrip=2)";
    let printed = repository.git.text(&["for-each-ref", format, "refs/heads/"])?;

    let mut branches = Vec::new();
    for line in printed.lines() {
        if let Some((tip, name)) = line.split_once(' ') {
            branches.push(Branch { name: name.to_owned(), tip: CommitId(tip.to_owned()) });
        }
    }
    Ok(branches)
}

/// Fails if [`advance`] would be refused at this moment. It changes nothing.
pub fn check_advance(repository: &Repository, advance: &Advance) -> Result<()> {
    checkout_to_advance(repository, advance)?;
    Ok(())
}

/// Moves the branch. The caller holds the repository's lock, and has read the tip under it.
pub fn advance(repository: &Repository, advance: &Advance) -> Result<()> {
    match checkout_to_advance(repository, advance)? {
        Some(checkout) => merge::fast_forward(&checkout, advance.branch, &advance.to),
        None => {
            let branch_ref = refs::of_branch(advance.branch);
            refs::compare_and_swap(repository, &branch_ref, &advance.from, &advance.to, "clawteam: merge")
        }
    }
}

/// The checkout that has the branch, if one does. Fails if the move would disturb it.
fn checkout_to_advance(repository: &Repository, advance: &Advance) -> Result<Option<Worktree>> {
    let branch = advance.branch;
    let worktrees = worktree_list::read(repository)?;
    let mut on_branch = worktrees.iter().filter(|listed| listed.uses_branch(repository, branch));
    let Some(listed) = on_branch.next() else { return Ok(None) };
    if let Some(second) = on_branch.next() {
        return Err(Error::refused(format!(
            "{branch} is checked out in both {} and {}",
            listed.path.display(),
            second.path.display()
        ))
        .hint("switch one of them to another branch"));
    }

    // In a submodule, git lists the main checkout under the path of its git folder.
    let dir = if listed.path == repository.common_dir()? { repository.dir() } else { &listed.path };
    let checkout = Worktree::at(repository, dir);

    checkout.require_no_operation()?;
    if listed.branch_ref.is_none() {
        // It was detached, and waiting to return to the branch, when the list was read.
        return Err(operation_under_way("rebase", &listed.path));
    }
    require_no_edits_to(&checkout, &advance.files)?;
    Ok(Some(checkout))
}

fn require_no_edits_to(checkout: &Worktree, files: &[PathBuf]) -> Result<()> {
    let files: HashSet<&PathBuf> = files.iter().collect();
    let mut edited = checkout.uncommitted_files()?;
    edited.retain(|file| files.contains(file));
    if edited.is_empty() {
        return Ok(());
    }

    let edited: Vec<_> = edited.iter().map(|file| file.to_string_lossy()).collect();
    Err(Error::refused(format!(
        "the merge would overwrite uncommitted changes in {}: {}",
        checkout.dir().display(),
        text::brief_list(&edited, ", ")
    ))
    .hint("commit or stash them, then merge again"))
}
