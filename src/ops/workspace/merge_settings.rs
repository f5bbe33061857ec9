//! What a merge has to do with a repository's settings: it takes its check from them, and must not put an
//! agent's change to them in force.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clawteam_transport::durable;

use super::kept_settings::KeptSettings;
use super::locate::repository_to_use;
use super::lookup;
use super::merge::MergeOptions;
use super::settings::Source;
use crate::base::{Name, Result};
use crate::git::{self, worktree_list};
use crate::ops::code;
use crate::ops::scope::TeamScope;
use crate::store::workspaces::{self, WorkspaceStore};

/// The main checkout of the repository in which the work of `agent`, or else the team's tasks, would be merged.
pub fn checkout_for_merge(
    team: &TeamScope,
    agent: Option<&Name>,
    repo: Option<&Path>,
) -> Result<Option<PathBuf>> {
    if let Some(agent) = agent
        && let Some(workspace) = WorkspaceStore::new(team.paths()).find(agent)?
    {
        return Ok(Some(workspace.repo_root));
    }
    match repository_to_use(team, repo) {
        Ok(repository) => Ok(Some(repository.dir().to_owned())),
        // There is nothing to merge into, which the merge itself says if it has anything to merge.
        Err(_) if repo.is_none() => Ok(None),
        Err(error) => Err(error),
    }
}

/// A checkout whose settings have been copied for one merge.
struct Watched {
    checkout: PathBuf,
    copy: PathBuf,
    file_before: Vec<u8>,
}

/// Runs `merge`. Wherever that changes `.clawteam.toml`, the settings from before stay in force.
pub fn keeping_settings<T>(
    team: &TeamScope,
    options: &MergeOptions,
    merge: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if options.dry_run {
        return merge();
    }

    // The copies come first, so that neither a crash nor the check of a later task finds a change in force.
    let mut watched = Vec::new();
    for checkout in users_checkouts(team, options)? {
        let Some(kept) = KeptSettings::of(&checkout) else { continue };
        let source = Source::read(&checkout)?;
        let copy = kept.keep_for_merge(source.in_force())?;
        watched.push(Watched { checkout, copy, file_before: source.file });
    }

    let outcome = merge();

    for one in watched {
        // The merge has happened, and a copy that stays errs on the safe side.
        if let Err(error) = one.finish() {
            tracing::warn!("{error}");
        }
    }
    outcome
}

impl Watched {
    fn finish(self) -> Result<()> {
        if Source::read(&self.checkout)?.file == self.file_before {
            durable::unlink(&self.copy)?;
        }
        Ok(())
    }
}

/// Every checkout of the user's whose files the merge might change.
fn users_checkouts(team: &TeamScope, options: &MergeOptions) -> Result<BTreeSet<PathBuf>> {
    let mut roots: BTreeSet<PathBuf> =
        code::repositories::list(team)?.iter().map(|open| open.repository.dir().to_owned()).collect();
    if let Ok(repository) = repository_to_use(team, options.repo.as_deref()) {
        roots.insert(repository.dir().to_owned());
    }

    let mut checkouts = roots.clone();
    for root in &roots {
        let repository = lookup::repository_at(team, root);
        for listed in worktree_list::read(&repository)? {
            let is_agents = workspaces::place_of(team.local().data_dir(), &listed.path).is_some();
            // An agent can make its record name any folder, but cannot make that folder name the record.
            let is_linked = git::record_claimed_by(&repository, &listed.path).is_some();
            if is_linked && !is_agents && listed.branch_ref.is_some() {
                checkouts.insert(listed.path);
            }
        }
    }
    Ok(checkouts)
}
