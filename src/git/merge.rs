//! Merges: a trial that touches no files, and a real one in a worktree.

use std::path::PathBuf;

use super::command::{Git, split_records, to_text};
use super::ids::{CommitId, TreeId};
use super::repository::Repository;
use super::worktree::Worktree;
use super::{diff, history};
use crate::base::Result;

/// How many commits of a branch are tried as the squash or the rebase of some work.
const LANDINGS_TRIED: usize = 20;
/// How many of that work's files are used to pick those commits. They go on git's command line.
const FILES_COMPARED: usize = 100;

/// What merging two commits would give.
pub struct Trial {
    /// The merged files. They have conflict markers unless it is clean.
    pub tree: TreeId,
    /// Some conflicts belong to no one file, so only `is_clean` says that there is none.
    pub conflicts: Vec<String>,
    pub is_clean: bool,
}

/// How a merge in a worktree ended.
#[derive(Debug, PartialEq, Eq)]
pub enum WorktreeMerge {
    Done,
    /// These files conflict, and the merge is still under way there.
    Conflicts(Vec<String>),
}

/// A real merge that touches no worktree, index or branch.
pub fn trial(repository: &Repository, ours: &CommitId, theirs: &CommitId) -> Result<Trial> {
    let arguments =
        ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours.as_str(), theirs.as_str()];
    let output = repository.git.output(&arguments, b"")?;

    // Status 1 means conflicts only if git has also printed a tree.
    let mut records = split_records(&output.stdout).map(to_text);
    match (output.status.code(), records.next()) {
        (Some(status @ (0 | 1)), Some(tree)) => {
            Ok(Trial { tree: TreeId(tree), conflicts: records.collect(), is_clean: status == 0 })
        }
        _ => Err(repository.git.failure(&arguments, &output)),
    }
}

/// Merges `commit` into a worktree that is on `branch`, by a fast-forward where that is possible.
pub fn into_worktree(
    worktree: &Worktree,
    branch: &str,
    commit: &CommitId,
    message: &str,
) -> Result<WorktreeMerge> {
    let git = worktree.git().with_author()?;
    let Err(error) = run_merge(&git, branch, &["--ff", "--no-gpg-sign", "-m", message, commit.as_str()])
    else {
        return Ok(WorktreeMerge::Done);
    };

    let unresolved = git.records(&["diff-files", "-z", "--name-only", "--diff-filter=U"])?;
    let mut files: Vec<String> = unresolved.iter().map(|file| to_text(file)).collect();
    files.dedup();
    if files.is_empty() { Err(error) } else { Ok(WorktreeMerge::Conflicts(files)) }
}

/// Brings a worktree that is on `branch` forward to `commit`, and spares its uncommitted files.
pub(super) fn fast_forward(worktree: &Worktree, branch: &str, commit: &CommitId) -> Result<()> {
    run_merge(worktree.git(), branch, &["--ff-only", "--no-verify-signatures", commit.as_str()])
}

/// `git merge` on `branch`, which no setting turns into a squash, a stash or a loss of ignored files.
fn run_merge(git: &Git, branch: &str, options: &[&str]) -> Result<()> {
    let no_branch_options = format!("branch.{branch}.mergeOptions=");
    let git = git.with_config(&[&no_branch_options, "submodule.recurse=false"]);

    let mut arguments = vec!["merge", "--quiet", "--no-edit", "--no-autostash", "--no-overwrite-ignore"];
    arguments.extend(options);
    git.run(&arguments)
}

/// Whether the revision `target` has all that `commit` changed: by a merge, a squash or a rebase.
pub fn has_landed(repository: &Repository, commit: &CommitId, target: &str) -> Result<bool> {
    let Some(target) = repository.resolve(target)? else { return Ok(false) };
    let Some(fork) = history::merge_base(repository, &target, commit)? else { return Ok(false) };
    if fork == *commit {
        return Ok(true);
    }
    was_squashed_or_rebased(repository, commit, &fork, &target)
}

/// Looks for a commit of `target` into which merging `commit` would change nothing.
fn was_squashed_or_rebased(
    repository: &Repository,
    commit: &CommitId,
    fork: &CommitId,
    target: &CommitId,
) -> Result<bool> {
    let files = diff::changed_files(repository, fork, commit)?;
    // Commits that cancel out leave no mark on the target, but may still be wanted.
    if files.is_empty() {
        return Ok(false);
    }
    let candidates = commits_touching(repository, &files, fork, target)?;
    if candidates.is_empty() {
        return Ok(false);
    }

    let scratch = repository.scratch()?;
    for candidate in &candidates {
        let merged = trial(&scratch, candidate, commit)?;
        if merged.is_clean && merged.tree == scratch.tree_of(candidate)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The newest commits on the main line of `tip`, after `since`, that change any of `files`.
fn commits_touching(
    repository: &Repository,
    files: &[PathBuf],
    since: &CommitId,
    tip: &CommitId,
) -> Result<Vec<CommitId>> {
    let limit = history::max_count(LANDINGS_TRIED);
    let range = format!("{since}..{tip}");
    let files: Vec<_> = files.iter().take(FILES_COMPARED).map(|file| file.to_string_lossy()).collect();
    let mut arguments = vec!["rev-list", "--first-parent", &limit, &range, "--"];
    arguments.extend(files.iter().map(|file| &**file));

    let printed = repository.git.with_variable("GIT_LITERAL_PATHSPECS", "1").text(&arguments)?;
    Ok(printed.lines().map(|id| CommitId(id.to_owned())).collect())
}
