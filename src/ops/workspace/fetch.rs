//! Carrying all the work of an agent on another host to the team's home, whatever its tasks' states.
//!
//! Home sends [`PackWork`], reads the pack, and sends [`NoteMerged`] once it has merged the work. A request
//! names an agent and commits, and nothing else. So home can have that agent's work committed and read it, and
//! can neither change nor remove its files.

use std::path::Path;
use std::slice;

use clawteam_transport::p2p::NodeHandle;
use serde::{Deserialize, Serialize};

use super::checkpoint::adopted_work_of;
use super::own_refs::OwnRef;
use super::{locate, lookup};
use crate::base::{Error, Name, Result};
use crate::git::refs::Deletion;
use crate::git::work::Work;
use crate::git::{CommitId, LeftOut, Repository, history, refs};
use crate::ops::code::{self, Pack};
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;
use crate::store::roster::Host;
use crate::store::workspaces::WorkspaceStore;

// What the agent's host does.

/// Packs an agent's work, leaving out what home has.
#[derive(Serialize, Deserialize)]
pub struct PackWork {
    agent: Name,
    /// Commits that home has.
    have: Vec<CommitId>,
}

#[derive(Serialize, Deserialize)]
pub enum Packed {
    NoWorktree,
    /// Its repository has none of the commits that home named.
    NothingShared,
    Work {
        commit: CommitId,
        base_branch: Option<String>,
        pack: Pack,
        left_out: Vec<LeftOut>,
    },
}

impl Operation for PackWork {
    const NAME: &'static str = "workspace.offer";
    type Output = Packed;

    fn apply(self, team: &TeamScope) -> Result<Packed> {
        let store = WorkspaceStore::new(team.paths());
        let Some(workspace) = store.find(&self.agent)? else { return Ok(Packed::NoWorktree) };
        let repository = lookup::repository(team, &workspace);
        let shared = history::known(&repository, &self.have)?;
        if shared.is_empty() {
            return Ok(Packed::NothingShared);
        }

        let agent = &workspace.agent_name;
        // Home may ask again while a request that it gave up on is still being answered.
        let _lock = store.lock_transfer(agent)?;

        // Home cannot know what the agent does next, so the files go on its branch before they travel.
        let Work { commit, left_out, .. } = adopted_work_of(team, &workspace)?;
        refs::set(&repository, &OwnRef::Offered.of(team.name(), agent), &commit)?;

        let pack = Pack::make(team, &repository, slice::from_ref(&commit), &shared)?;
        Ok(Packed::Work {
            commit,
            base_branch: workspace.default_target().map(str::to_owned),
            pack,
            left_out,
        })
    }
}

/// Tells the agent's host that a commit which it packed has been merged.
#[derive(Serialize, Deserialize)]
pub struct NoteMerged {
    agent: Name,
    commit: CommitId,
}

impl Operation for NoteMerged {
    const NAME: &'static str = "workspace.merged";
    type Output = ();

    fn apply(self, team: &TeamScope) -> Result<()> {
        let workspace = lookup::get(team, &self.agent)?;
        let merged_ref = OwnRef::Merged.of(team.name(), &workspace.agent_name);
        refs::set(&lookup::repository(team, &workspace), &merged_ref, &self.commit)
    }
}

// What home does.

/// The work of an agent on another host, in a repository on this one.
pub struct Fetched {
    pub repository: Repository,
    pub work: Work,
    /// `None` if its worktree started from a detached `HEAD`.
    pub base_branch: Option<String>,
}

/// Brings `agent`'s work from `host` to its [`OwnRef::Fetched`]. `None` if it has no worktree there.
pub fn fetch(team: &TeamScope, agent: &Name, host: &Host, repo: Option<&Path>) -> Result<Option<Fetched>> {
    let repository = locate::repository_to_use(team, repo)?;
    // The other host deletes its pack once that has been read.
    let _lock = WorkspaceStore::new(team.paths()).lock_transfer(agent)?;

    let packed = code::sample::of_repository(&repository, |have| {
        let packed =
            network::call(team, host, PackWork { agent: agent.clone(), have }, NodeHandle::PATIENCE)?;
        Ok(Some(packed).filter(|packed| !matches!(packed, Packed::NothingShared)))
    })?;
    let Some(packed) = packed else {
        let dir = repository.dir().display();
        return Err(Error::refused(format!("the work of '{agent}' shares no history with {dir}"))
            .hint("name the right repository with --repo"));
    };
    let Packed::Work { commit, base_branch, pack, left_out } = packed else { return Ok(None) };

    code::download(team, &repository, &pack, |request| {
        network::call(team, host, request, NodeHandle::PATIENCE)
    })?;
    // This also proves that the commit is here.
    refs::set(&repository, &OwnRef::Fetched.of(team.name(), agent), &commit)?;
    let work = Work { left_out, ..Work::committed(commit) };
    Ok(Some(Fetched { repository, work, base_branch }))
}

/// Drops the ref that kept `commit`, once that is merged, and tells the agent's host.
pub fn finish(
    team: &TeamScope,
    repository: &Repository,
    agent: &Name,
    host: &Host,
    commit: &CommitId,
) -> Result<()> {
    let _lock = WorkspaceStore::new(team.paths()).lock_transfer(agent)?;
    // Another merge may have fetched newer work, or finished first.
    let name = OwnRef::Fetched.of(team.name(), agent);
    if repository.resolve(&name)?.as_ref() == Some(commit) {
        refs::delete_together(repository, &[Deletion { name, expected: Some(commit.clone()) }])?;
    }

    let request = NoteMerged { agent: agent.clone(), commit: commit.clone() };
    network::call(team, host, request, NodeHandle::PATIENCE)
}
