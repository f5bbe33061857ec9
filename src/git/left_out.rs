//! What a commit of ours never adds, though `git add --all` would.
//!
//! Each of these means something else, or nothing, in another checkout. A link or a cache would even take
//! the place of the ignored folder of the same name there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ids::TreeId;
use super::worktree::Worktree;
use super::{caches, submodule};
use crate::base::{Result, files};

/// As many as Linux follows in one path.
const MOST_LINKS_FOLLOWED: usize = 40;

/// Something in a worktree that a checkpoint or a merge did not take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Its path in the worktree.
    pub path: String,
    /// Why it was left out.
    pub reason: LeftOutReason,
}

/// Why something was [`LeftOut`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    /// A link that leads out of the worktree.
    #[strum(to_string = "a link that leaves the worktree")]
    Link,
    /// A cache that is not ignored, or a link with the name of one.
    #[strum(to_string = "a cache")]
    Cache,
    /// A folder with a `.git` of its own that is no submodule.
    #[strum(to_string = "a nested repository")]
    Repository,
    /// Files or commits inside a submodule that no remote has.
    #[strum(to_string = "unpushed work in a submodule")]
    Submodule,
    /// An uncommitted file of an agent that used git each time that it was to be committed.
    #[strum(to_string = "uncommitted, and its agent keeps using git")]
    Busy,
}

impl LeftOut {
    pub(crate) fn new(path: &Path, reason: LeftOutReason) -> Self {
        Self { path: path.to_string_lossy().into_owned(), reason }
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", self.path, self.reason)
    }
}

/// What must be left out of a commit that would add or change `paths` in the tree `committed`.
/// A cache stands for all that it holds.
pub fn among(
    worktree: &Worktree,
    committed: &TreeId,
    paths: &[PathBuf],
) -> Result<BTreeMap<PathBuf, LeftOutReason>> {
    let top = worktree.dir();
    let new_caches = new_caches_above(worktree, committed, paths)?;

    let mut left_out = BTreeMap::new();
    for path in paths {
        let outermost_cache = files::folders_above(path).filter(|folder| new_caches.contains(folder)).last();
        if let Some(cache) = outermost_cache {
            left_out.insert(cache.to_owned(), LeftOutReason::Cache);
            continue;
        }

        let Ok(metadata) = top.join(path).symlink_metadata() else { continue };
        let reason = if metadata.is_symlink() && leads_outside(top, path) {
            LeftOutReason::Link
        } else if metadata.is_symlink() && caches::has_cache_name(path) {
            LeftOutReason::Cache
        } else if metadata.is_dir() && !submodule::is_declared(worktree.repository(), path)? {
            // Git names a folder only if it is a repository.
            LeftOutReason::Repository
        } else {
            continue;
        };
        left_out.insert(path.components().collect(), reason);
    }
    Ok(left_out)
}

/// A folder that is committed already is part of the project, whatever it looks like.
fn new_caches_above<'a>(
    worktree: &Worktree,
    committed: &TreeId,
    paths: &'a [PathBuf],
) -> Result<HashSet<&'a Path>> {
    let mut is_cache = HashMap::new();
    for folder in paths.iter().flat_map(|path| files::folders_above(path)) {
        is_cache.entry(folder).or_insert_with(|| caches::is_cache(&worktree.dir().join(folder)));
    }
    is_cache.retain(|_, is_cache| *is_cache);

    let mut found: HashSet<&Path> = is_cache.into_keys().collect();
    if !found.is_empty() {
        for folder in
            worktree.git().paths(&["ls-tree", "-r", "-d", "-z", "--name-only", committed.as_str()])?
        {
            found.remove(folder.as_path());
        }
    }
    Ok(found)
}

/// Whether following `link` ever leaves the files under `top`. An absolute link always does, since
/// in another checkout it would still lead here.
fn leads_outside(top: &Path, link: &Path) -> bool {
    let mut reached = PathBuf::new();
    let mut ahead = link.to_owned();
    let mut links_followed = 0;

    loop {
        let mut steps = ahead.components();
        let Some(step) = steps.next() else { return false };
        let mut rest = steps.as_path().to_owned();
        match step {
            Component::CurDir => {}
            Component::ParentDir if reached.pop() => {}
            Component::Normal(name) if name != ".git" => {
                reached.push(name);
                if let Ok(target) = top.join(&reached).read_link() {
                    reached.pop();
                    rest = target.join(rest);
                    links_followed += 1;
                }
            }
            _ => return true,
        }

        // A ring of links leads nowhere.
        if links_followed > MOST_LINKS_FOLLOWED {
            return false;
        }
        ahead = rest;
    }
}
