//! Saving what a merge or a sync would overwrite unseen.
//!
//! Git calls a file unchanged if it is so after its clean filter, which may drop a notebook's results.
//! Those bytes are in no commit, so the file is copied to `saved/` before it is replaced.

use std::path::PathBuf;

use crate::base::{Name, Result, files, text};
use crate::git::diff::Change;
use crate::git::stored::{self, Entry};
use crate::git::{CommitId, Worktree};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::WorkspaceStore;

/// Copies each file of `changes` whose bytes `head`, the commit that is checked out, cannot give back.
/// The copies are filed under `agent`.
pub fn save_hidden_content(
    team: &TeamScope,
    agent: &Name,
    worktree: &Worktree,
    head: &CommitId,
    changes: &[Change],
) -> Result<()> {
    let repository = worktree.repository();
    let top = worktree.dir();
    let entries = stored::entries(repository, &repository.tree_of(head)?)?;

    let mut replaced = Vec::new();
    for Change { path, .. } in changes {
        let is_on_disk = files::look_under(top, path).is_some_and(|metadata| metadata.is_file());
        if is_on_disk && let Some(entry @ Entry::File { .. }) = entries.get(path) {
            replaced.push((path.as_path(), entry));
        }
    }
    let hidden: Vec<PathBuf> = stored::not_given_back(repository, top, &replaced, Some(head))?;
    if hidden.is_empty() {
        return Ok(());
    }

    let store = WorkspaceStore::new(team.paths());
    let saved_dir = store.new_saved_dir(agent);
    for path in &hidden {
        store.copy_to_saved(&top.join(path), &saved_dir.join(path))?;
    }
    let names: Vec<_> = hidden.iter().map(|path| path.to_string_lossy()).collect();
    let names = text::brief_list(&names, ", ");
    tracing::warn!("git does not store all that is in {names}, so copies are in {}", saved_dir.display());
    Ok(())
}
