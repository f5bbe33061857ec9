//! The repositories on this host that hold a team's code. On home, they are what other hosts can receive.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::{Error, Name, Result};
use crate::git::{CommitId, Location, Repository, history};
use crate::ops::scope::TeamScope;
use crate::store::repositories::{self, RepositoryStore, TeamRepository};
use crate::store::workspaces::{Workspace, WorkspaceStore};

/// A branch whose commits the team's other hosts can receive.
#[derive(Clone, Debug, Serialize)]
pub struct Shared {
    /// Its repository.
    pub repository: PathBuf,
    /// Its name.
    pub branch: String,
}

/// One of the team's repositories, ready for git.
pub struct Open {
    pub repository: Repository,
    pub bases: Vec<String>,
    pub is_clone: bool,
}

/// The folder of the refs that keep a team's results.
pub fn results_folder(team: &Name) -> String {
    format!("refs/clawteam/results/{team}")
}

/// Those that are still there. Clones come first, and of those the one that was last shared.
pub fn list(team: &TeamScope) -> Result<Vec<Open>> {
    let mut list = RepositoryStore::new(team.paths()).list()?;
    for workspace in WorkspaceStore::new(team.paths()).list()?.iter().rev() {
        repositories::add_to(&mut list, of_workspace(workspace));
    }
    list.sort_by_key(|listed| !listed.is_clone);

    let mut all = Vec::new();
    for TeamRepository { root, bases, is_clone } in list {
        let repository = Repository::at(team.local().environment(), &root);
        if repository.exists() {
            all.push(Open { repository, bases, is_clone });
        }
    }
    Ok(all)
}

pub fn shared_branches(team: &TeamScope) -> Result<Vec<Shared>> {
    let mut shared = Vec::new();
    for Open { repository, bases, .. } in list(team)? {
        shared.extend(
            bases.into_iter().map(|branch| Shared { repository: repository.dir().to_owned(), branch }),
        );
    }
    Ok(shared)
}

/// The first that has any of `commits`, with those that it has.
pub fn sharing_any(team: &TeamScope, commits: &[CommitId]) -> Result<Option<(Open, Vec<CommitId>)>> {
    for open in list(team)? {
        let shared = history::known(&open.repository, commits)?;
        if !shared.is_empty() {
            return Ok(Some((open, shared)));
        }
    }
    Ok(None)
}

/// Makes the branch that is checked out at `location` the team's usual base.
pub fn share(team: &TeamScope, location: &Location) -> Result<Shared> {
    let Some(branch) = location.branch.clone() else {
        let message = format!("no branch is checked out in {}", location.checkout.display());
        return Err(Error::refused(message).hint("switch to the branch that the team is to build on"));
    };
    let _in_use = team.keep_from_removal()?;
    RepositoryStore::new(team.paths()).add_first(clone_at(&location.root, Some(&branch)))?;
    Ok(Shared { repository: location.root.clone(), branch })
}

/// Keeps a workspace's repository on the list, for when the workspace has gone and its results have not.
pub fn remember(team: &TeamScope, workspace: &Workspace) -> Result<()> {
    RepositoryStore::new(team.paths()).add(of_workspace(workspace))
}

/// A new repository for results like `commit`, which none of the others shares any history with.
pub(super) fn create_for_results(team: &TeamScope, commit: &CommitId) -> Result<Repository> {
    let store = RepositoryStore::new(team.paths());
    let root = store.new_place_for_results();
    let repository = Repository::create_bare(team.local().environment(), &root, commit)?;
    store.add(TeamRepository { root, bases: Vec::new(), is_clone: false })?;
    Ok(repository)
}

fn of_workspace(workspace: &Workspace) -> TeamRepository {
    clone_at(&workspace.repo_root, workspace.default_target())
}

fn clone_at(root: &Path, base: Option<&str>) -> TeamRepository {
    TeamRepository {
        root: root.to_owned(),
        bases: base.into_iter().map(str::to_owned).collect(),
        is_clone: true,
    }
}
