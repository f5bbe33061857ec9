//! Deciding, before anything is changed, in which repository an agent would get a worktree.

use std::path::Path;

use super::lookup;
use crate::base::settings::WorkspaceMode;
use crate::base::{Error, Name, Result};
use crate::git::{self, Location, Repository};
use crate::ops::code::repositories::Shared;
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::{code, network};
use crate::store::workspaces;

/// The repository in which `agent` would get a worktree, or `None` if it would get none.
/// `repo` is any folder in it, and the working directory by default.
pub fn repository_for(
    local: &LocalHost,
    team: &Name,
    agent: &Name,
    repo: Option<&Path>,
    mode: WorkspaceMode,
) -> Result<Option<Location>> {
    let dir = local.existing_dir(repo)?;
    let gets_worktree = match mode {
        WorkspaceMode::Always => true,
        WorkspaceMode::Auto => git::is_in_repository(&dir),
        WorkspaceMode::Never => false,
    };
    if !gets_worktree {
        return Ok(None);
    }

    check_names(team, agent)?;
    let location = repository_holding(local, &dir).map_err(suggest_no_worktree)?;
    Ok(Some(location))
}

pub fn repository_holding(local: &LocalHost, dir: &Path) -> Result<Location> {
    if !git::is_in_repository(dir) {
        return Err(Error::not_found(format!("{} is not in a git repository", dir.display()))
            .hint("name one with --repo"));
    }
    let Some(place) = workspaces::place_of(local.data_dir(), dir) else {
        return Location::of(local.environment(), dir);
    };

    // An agent can write all that is there, so only the registry says which repository it belongs to.
    let team = TeamScope::new(local, place.team);
    let workspace = lookup::get(&team, &place.agent)?;
    Location::in_worktree(&lookup::worktree(&team, &workspace)?, dir)
}

/// The repository in which to look at the team's work, or to merge it. It is the one that the user named; or
/// else the one that they are in, unless the team's worktrees are all elsewhere; or else the team's usual one.
pub fn repository_to_use(team: &TeamScope, named: Option<&Path>) -> Result<Repository> {
    let mut dir = team.local().existing_dir(named)?;
    if named.is_none() {
        let worktrees = lookup::list(team)?;
        let callers = repository_holding(team.local(), &dir).ok().map(|location| location.root);
        let clones: Vec<_> =
            code::repositories::list(team)?.into_iter().filter(|open| open.is_clone).collect();

        let is_teams = |root: &Path| clones.iter().any(|open| open.repository.dir() == root);
        match (callers, clones.first()) {
            (Some(root), _) if worktrees.is_empty() || is_teams(&root) => {
                return Ok(lookup::repository_at(team, &root));
            }
            (_, Some(usual)) => dir = usual.repository.dir().to_owned(),
            (_, None) => {}
        }
    }
    let location = repository_holding(team.local(), &dir)?;
    Ok(lookup::repository_at(team, location.root()))
}

/// Makes the branch that is checked out in `repo`, or where the caller is, the base that other hosts get.
pub fn share(team: &TeamScope, repo: Option<&Path>) -> Result<Shared> {
    network::require_home(team, "shares a repository")?;
    let dir = team.local().existing_dir(repo)?;
    if workspaces::place_of(team.local().data_dir(), &dir).is_some() {
        return Err(
            Error::refused(format!("{} is an agent's worktree", dir.display())).hint("run this in your own")
        );
    }
    code::repositories::share(team, &repository_holding(team.local(), &dir)?)
}

/// Both names go into the name of a branch, and the agent's is also that of a folder.
fn check_names(team: &Name, agent: &Name) -> Result<()> {
    let refuse = |name: &Name| {
        Err(Error::invalid(format!("git does not allow '{name}' in a branch name"))
            .hint("choose a name with no '..' that ends in neither '.' nor '.lock'"))
    };
    for name in [team, agent] {
        if name.contains("..") || name.ends_with(".lock") {
            return refuse(name);
        }
    }
    // Git minds a final dot only at the end of the whole name.
    if agent.ends_with('.') {
        return refuse(agent);
    }

    if workspaces::is_reserved(agent) {
        return Err(Error::invalid(format!("the name '{agent}' is reserved")).hint("choose another name"));
    }
    Ok(())
}

pub fn suggest_no_worktree(error: Error) -> Error {
    let way_out = "pass --no-workspace to work without a worktree";
    let hint = match &error.hint {
        Some(hint) => format!("{hint}, or {way_out}"),
        None => way_out.to_owned(),
    };
    error.hint(hint)
}
