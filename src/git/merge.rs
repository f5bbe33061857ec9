//! Merges: a trial that touches no files, and a real one in a worktree.

use clawteam_transport::durable;

use super::command::{split_records, to_text};
use super::head::{self, Move};
use super::ids::{CommitId, TreeId};
use super::repository::Repository;
use super::worktree::Worktree;
use super::{diff, history, obstacles};
use crate::base::Result;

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
    /// Someone committed or switched there meanwhile, so nothing was changed.
    Overtaken,
}

/// A real merge that touches no worktree, index or branch.
pub fn trial(repository: &Repository, ours: &CommitId, theirs: &CommitId) -> Result<Trial> {
    let arguments =
        ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours.as_str(), theirs.as_str()];
    let output = repository.git_for_merging().output(&arguments, b"")?;

    // Status 1 means conflicts only if git has also printed a tree.
    let mut records = split_records(&output.stdout).map(to_text);
    match (output.status.code(), records.next()) {
        (Some(status @ (0 | 1)), Some(tree)) => {
            Ok(Trial { tree: TreeId(tree), conflicts: records.collect(), is_clean: status == 0 })
        }
        _ => Err(repository.git.failure(&arguments, &output)),
    }
}

/// Merges `commit` into a worktree, by a fast-forward where that is possible. Only `branch_ref` moves, or
/// with `None` a detached `HEAD`, and it must be what is checked out.
pub fn into_worktree(
    worktree: &Worktree,
    branch_ref: Option<&str>,
    commit: &CommitId,
    message: &str,
) -> Result<WorktreeMerge> {
    let repository = worktree.repository();
    let Some(head) = worktree.head()? else { return Ok(WorktreeMerge::Overtaken) };

    let mut merged = commit.clone();
    if !history::is_ancestor(repository, &head, commit.as_str())? {
        let trial = trial(repository, &head, commit)?;
        if !trial.is_clean {
            let changes = diff::between_trees(repository, &repository.tree_of(&head)?, &trial.tree)?;
            obstacles::require_none(worktree, &changes)?;
            return leave_conflicts(worktree, branch_ref, commit, message, trial.conflicts);
        }
        let signing = repository.configured_signing()?;
        merged = repository.commit(&trial.tree, &[head.clone(), commit.clone()], message, signing)?;
    }

    let changes = diff::between_commits(repository, &head, &merged)?;
    let step = Move { branch_ref, from: &head, to: &merged, reason: "clawteam: sync" };
    let has_moved = head::move_with_files(worktree, &step, &changes)?;
    Ok(if has_moved { WorktreeMerge::Done } else { WorktreeMerge::Overtaken })
}

/// Begins the merge with `git merge`, for someone to finish. It commits nothing, so no ref moves.
fn leave_conflicts(
    worktree: &Worktree,
    branch_ref: Option<&str>,
    commit: &CommitId,
    message: &str,
    conflicts: Vec<String>,
) -> Result<WorktreeMerge> {
    if worktree.branch_ref()?.as_deref() != branch_ref {
        return Ok(WorktreeMerge::Overtaken);
    }

    // Git writes these in place, and so would overwrite whatever a link of that name leads to.
    let git_dir = worktree.git_dir()?;
    for note in ["MERGE_HEAD", "MERGE_MODE", "MERGE_MSG"].map(|name| git_dir.join(name)) {
        if note.is_symlink() {
            durable::unlink(&note)?;
        }
    }

    // No setting may turn it into a squash or a stash, or resolve it.
    let branch = branch_ref.unwrap_or("HEAD").trim_start_matches("refs/heads/");
    let no_branch_options = format!("branch.{branch}.mergeOptions=");
    let git = worktree.repository().git_for_merging().with_author()?.with_config(&[&no_branch_options]);
    let arguments = [
        "merge",
        "--quiet",
        "--no-commit",
        "--no-ff",
        "--no-autostash",
        "--no-rerere-autoupdate",
        "--no-verify-signatures",
        "--strategy=ort",
        "-m",
        message,
        commit.as_str(),
    ];

    let output = git.output(&arguments, b"")?;
    if worktree.operation()?.is_none() {
        return Err(git.failure(&arguments, &output));
    }
    Ok(WorktreeMerge::Conflicts(conflicts))
}
