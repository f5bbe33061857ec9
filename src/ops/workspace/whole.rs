//! What a commit names and does not hold: the content of Git LFS files, and the files of submodules.
//!
//! A worktree gets both with the commits. Where it cannot, that is an error. What is absent by the
//! user's own choice, as in their checkout, is told to the agent.

use std::path::PathBuf;

use super::lookup;
use crate::base::{Error, Result, text};
use crate::git::fill::Unfilled;
use crate::git::gitlinks::{self, Gitlink};
use crate::git::{CommitId, Repository, Worktree, lfs};
use crate::ops::code::large_files;
use crate::ops::scope::TeamScope;
use crate::store::tasks::Attempt;
use crate::store::workspaces::Workspace;

/// Readies `repository` for checking out a merge of `commit` into `head`. Content that home lacks too is left to
/// Git LFS, which asks its server, and fails the checkout if that has none.
pub fn bring_large_files(
    team: &TeamScope,
    repository: &Repository,
    commit: &CommitId,
    head: &CommitId,
) -> Result<()> {
    let files = large_files::bring(team, repository, commit, head, None)?;
    if files.is_empty() || lfs::is_set_up(repository)? {
        return Ok(());
    }
    let message =
        format!("Git LFS is not set up on this host, and is needed for {}", large_files::name_all(&files));
    Err(Error::refused(message).hint("install git-lfs, and run `git lfs install`"))
}

/// Brings the submodules that lag to the commits that `worktree` records. Fails if one stays behind.
pub fn catch_up_submodules(source: &Repository, worktree: &Worktree) -> Result<()> {
    let Some(Unfilled { path, cause }) = gitlinks::update_lagging(source, worktree)?.into_iter().next()
    else {
        return Ok(());
    };
    Err(Error::refused(format!("the submodule {} is not up to date, since {cause}", path.display())).hint(format!(
        "run `git submodule update --init --recursive` in {}, or `git fetch` in {} if that lacks the commit",
        worktree.dir().display(),
        source.dir().join(&path).display(),
    )))
}

/// Tells of all that is absent from `worktree`.
pub fn tell_of_gaps(worktree: &Worktree) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let pointers = lfs::pointers_on_disk(worktree)?;
    if !pointers.is_empty() {
        notes.push(format!(
            "These files hold only a Git LFS pointer, and not their content: {}. With git-lfs installed, \
             `git lfs checkout` fills those whose content this host has, and `git lfs pull` the rest.",
            large_files::name_all(&pointers)
        ));
    }

    let empty = gitlinks::empty_submodules(worktree)?;
    if !empty.is_empty() {
        notes.push(format!(
            "These submodules are empty: {}. `git submodule update --init --recursive` fetches them.",
            name_all(&empty)
        ));
    }
    Ok(notes)
}

fn name_all(paths: &[PathBuf]) -> String {
    let paths: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    text::one_line(&text::brief_list(&paths, ", "), 600)
}

/// Fails if `result` names anything that nobody else could get.
pub fn require_whole(team: &TeamScope, workspace: &Workspace, result: &Attempt) -> Result<()> {
    let Attempt { commit, builds_on, .. } = result;
    let repository = lookup::repository(team, workspace);
    large_files::require_content(&repository, lfs::added(&repository, commit, builds_on)?.files)?;

    if !workspace.is_present() {
        return Ok(());
    }
    let worktree = lookup::worktree(team, workspace)?;
    let unpushed = gitlinks::unpushed(Some(&repository), &worktree, commit, builds_on)?;
    let Some(Gitlink { path, commit }) = unpushed.first() else { return Ok(()) };
    let path = path.display();
    Err(Error::refused(format!(
        "it puts the submodule {path} at commit {}, which has not been pushed, so nobody else could check it out",
        commit.short()
    ))
    .hint(format!(
        "push that commit to a branch of the submodule's remote, or check out the earlier commit in {path}; then \
         complete the task again"
    )))
}
