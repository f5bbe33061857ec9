//! Comparing the commits that a worktree records for its submodules with what is in those submodules.

use std::path::{Path, PathBuf};

use super::fill::{self, Unfilled, recorded, untouched_clone};
use super::history;
use super::ids::CommitId;
use super::repository::Repository;
use super::submodule::{self, users_clone};
use super::worktree::Worktree;
use crate::base::{Result, files};

/// A commit of a submodule, as the repository around it records that.
pub struct Gitlink {
    /// From the top of the worktree.
    pub path: PathBuf,
    pub commit: CommitId,
}

/// Does as [`fill::update_submodules`], but leaves alone a submodule that someone has moved on purpose.
pub fn update_lagging(source: &Repository, worktree: &Worktree) -> Result<Vec<Unfilled>> {
    let mut lagging = Vec::new();
    for declared in submodule::declared(worktree.repository())? {
        if lags(worktree, &declared.path)? {
            lagging.push(declared);
        }
    }
    fill::update_each(source, worktree, lagging)
}

/// Whether the submodule at `path`, or one inside it, has yet to follow `HEAD`. One that someone has moved
/// on purpose does not count.
fn lags(parent: &Worktree, path: &Path) -> Result<bool> {
    let Some(commit) = recorded(parent, "HEAD", path)? else { return Ok(false) };
    let Some(nested) = parent.nested(path)? else { return Ok(true) };

    let head = nested.head()?;
    if head.as_ref() != Some(&commit) {
        let is_as_before_merge = head == recorded(parent, "ORIG_HEAD", path)?;
        return Ok(is_as_before_merge || untouched_clone(nested.dir()).is_some());
    }
    for inner in submodule::declared(nested.repository())? {
        if lags(&nested, &inner.path)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The submodules, at any depth, that have a folder and are not checked out.
pub fn empty_submodules(parent: &Worktree) -> Result<Vec<PathBuf>> {
    let mut empty = Vec::new();
    for declared in submodule::declared(parent.repository())? {
        let path = declared.path;
        if let Some(nested) = parent.nested(&path)? {
            empty.extend(empty_submodules(&nested)?.iter().map(|inner| path.join(inner)));
        } else if files::look_under(parent.dir(), &path).is_some() {
            empty.push(path);
        }
    }
    Ok(empty)
}

/// The gitlinks, at any depth, that `commit` has and none of `earlier` has, and whose commits were made in
/// `parent` and never pushed. `source` is the user's checkout.
pub fn unpushed(
    source: Option<&Repository>,
    parent: &Worktree,
    commit: &CommitId,
    earlier: &[CommitId],
) -> Result<Vec<Gitlink>> {
    let mut found = Vec::new();
    for declared in submodule::declared(parent.repository())? {
        let path = declared.path;
        let Some(link) = recorded(parent, commit.as_str(), &path)? else { continue };
        let mut earlier_links = Vec::new();
        for one in earlier {
            earlier_links.extend(recorded(parent, one.as_str(), &path)?);
        }
        if earlier_links.contains(&link) {
            continue;
        }
        let Some(nested) = parent.nested(&path)? else { continue };
        if !has(nested.repository(), &link)? {
            continue;
        }

        let original = match source {
            Some(source) => users_clone(source, &path)?,
            None => None,
        };
        if !is_pushed(nested.repository(), original.as_ref(), &link)? {
            found.push(Gitlink { path, commit: link });
            continue;
        }
        for inner in unpushed(original.as_ref(), &nested, &link, &earlier_links)? {
            found.push(Gitlink { path: path.join(inner.path), ..inner });
        }
    }
    Ok(found)
}

/// A tag counts only in the user's clone, since one in the worktree's may be as new as the commit.
fn is_pushed(clone: &Repository, original: Option<&Repository>, commit: &CommitId) -> Result<bool> {
    if history::is_in_any(clone, commit, &["--remotes"])? {
        return Ok(true);
    }
    match original {
        Some(original) if has(original, commit)? => {
            history::is_in_any(original, commit, &["--remotes", "--tags"])
        }
        _ => Ok(false),
    }
}

fn has(repository: &Repository, commit: &CommitId) -> Result<bool> {
    Ok(!history::known(repository, std::slice::from_ref(commit))?.is_empty())
}
