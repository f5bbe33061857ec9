//! Bundles: files that carry one ref's commits to another clone, less those that it has already.

use std::path::Path;

use super::command::to_text;
use super::ids::CommitId;
use super::repository::Repository;
use crate::base::Result;

/// The commits that a bundle is to hold. It is never empty, since git makes no empty bundle.
pub struct Selection {
    /// A revision a line, as git reads them with `--stdin`.
    revisions: String,
}

/// The commits of the ref `name` that a clone lacks, given that it has `theirs`. `None` if it lacks none.
pub fn select(repository: &Repository, name: &str, theirs: &[CommitId]) -> Result<Option<Selection>> {
    let mut revisions = String::new();
    // Git refuses to leave out a commit that it does not know.
    for shared in known_commits(repository, theirs)? {
        revisions += &format!("^{shared}\n");
    }
    revisions += &format!("{name}\n");

    let first = repository.git.feed(&["rev-list", "--max-count=1", "--stdin"], revisions.as_bytes())?;
    Ok((!first.is_empty()).then_some(Selection { revisions }))
}

/// Those of `commits` that this repository has.
fn known_commits(repository: &Repository, commits: &[CommitId]) -> Result<Vec<CommitId>> {
    let ids: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
    let arguments = ["cat-file", "--batch-check=%(objectname) %(objecttype)"];
    let printed = to_text(&repository.git.feed(&arguments, ids.as_bytes())?);

    let known = printed.lines().filter_map(|line| line.strip_suffix(" commit"));
    Ok(known.map(|id| CommitId(id.to_owned())).collect())
}

/// Writes a bundle to `path`. Git fails if `<path>.lock` exists.
pub fn create(repository: &Repository, selection: &Selection, path: &Path) -> Result<()> {
    let arguments = ["bundle", "create", "--quiet", &path.to_string_lossy(), "--stdin"];
    repository.git.feed(&arguments, selection.revisions.as_bytes())?;
    Ok(())
}

/// Takes in the bundle at `path`, and points `local_ref` at `tip`, its newest commit. No other ref moves.
pub fn fetch(repository: &Repository, path: &Path, tip: &CommitId, local_ref: &str) -> Result<()> {
    // The objects come from another machine, so git checks that they are well formed.
    repository.git.with_config(&["fetch.fsckObjects=true"]).run(&[
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--no-auto-gc",
        &path.to_string_lossy(),
        &format!("+{tip}:{local_ref}"),
    ])
}
