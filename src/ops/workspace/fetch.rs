//! Carrying the commits of an agent on another host to the team's home, as a git bundle.
//!
//! Home sends [`PackWork`], then [`ReadBundle`] for one piece after another, and [`NoteMerged`] once it
//! has merged the work. A request names an agent and commits, and nothing else. So home can have that
//! agent's work committed and read it, and can neither change nor remove its files.

use std::io::Write;
use std::path::Path;

use clawteam_transport::p2p::NodeHandle;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tempfile::NamedTempFile;

use super::checkpoint::adopted_work_of;
use super::own_refs::OwnRef;
use super::{locate, lookup};
use crate::base::{Error, Name, Result};
use crate::git::refs::Deletion;
use crate::git::work::Work;
use crate::git::{self, CommitId, LeftOut, Repository, bundle, history, refs};
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;
use crate::store::roster::Host;
use crate::store::workspaces::WorkspaceStore;

const PIECE_BYTES: u64 = 1 << 20;
const TRIES_FOR_A_PIECE: usize = 3;
/// If the other host knows none of this many recent commits of home's, it sends the whole history.
const COMMITS_NAMED: usize = 2000;

// What the agent's host does.

/// Bundles an agent's work, leaving out what home has. Gives `None` if it has no worktree.
#[derive(Serialize, Deserialize)]
pub struct PackWork {
    agent: Name,
    /// The ids of commits that home has.
    have: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Packed {
    commit: String,
    base_branch: Option<String>,
    /// False if home has it all.
    has_bundle: bool,
    left_out: Vec<LeftOut>,
}

impl Operation for PackWork {
    const NAME: &'static str = "workspace.pack";
    type Output = Option<Packed>;

    fn apply(self, team: &TeamScope) -> Result<Option<Packed>> {
        let at_home: Option<Vec<CommitId>> = self.have.iter().map(|id| CommitId::parse(id)).collect();
        let Some(at_home) = at_home else {
            return Err(Error::invalid("the request holds something other than commit ids"));
        };
        let store = WorkspaceStore::new(team.paths());
        let Some(workspace) = store.find(&self.agent)? else { return Ok(None) };

        let agent = &workspace.agent_name;
        // Home may ask again while a request that it gave up on is still being answered.
        let _lock = store.lock_transfer(agent)?;

        // Home cannot know what the agent does next, so the files go on its branch before they travel.
        let Work { commit, left_out, .. } = adopted_work_of(team, &workspace)?;
        let repository = lookup::repository(team, &workspace);
        let offered_ref = OwnRef::Offered.of(team.name(), agent);
        refs::set(&repository, &offered_ref, &commit)?;

        let lacking = bundle::select(&repository, &offered_ref, &at_home)?;
        if let Some(lacking) = &lacking {
            let path = store.make_room_for_bundle(agent)?;
            bundle::create(&repository, lacking, &path)?;
        }
        Ok(Some(Packed {
            commit: commit.to_string(),
            base_branch: workspace.default_target().map(str::to_owned),
            has_bundle: lacking.is_some(),
            left_out,
        }))
    }
}

/// Reads a piece of that bundle. Reading at its end gives nothing, and deletes it. That read may be
/// repeated, since its answer can be lost.
#[derive(Serialize, Deserialize)]
pub struct ReadBundle {
    agent: Name,
    offset: u64,
}

impl Operation for ReadBundle {
    const NAME: &'static str = "workspace.read";
    type Output = ByteBuf;

    fn apply(self, team: &TeamScope) -> Result<ByteBuf> {
        let store = WorkspaceStore::new(team.paths());
        let agent = lookup::get(team, &self.agent)?.agent_name;
        let piece = store.read_bundle(&agent, self.offset, PIECE_BYTES)?;
        if piece.is_empty() {
            store.delete_bundle(&agent)?;
        }
        Ok(piece.into())
    }
}

/// Tells the agent's host that a commit which it packed has been merged.
#[derive(Serialize, Deserialize)]
pub struct NoteMerged {
    agent: Name,
    commit: String,
}

impl Operation for NoteMerged {
    const NAME: &'static str = "workspace.merged";
    type Output = ();

    fn apply(self, team: &TeamScope) -> Result<()> {
        let Some(commit) = CommitId::parse(&self.commit) else {
            return Err(Error::invalid("the request holds something other than a commit id"));
        };
        let workspace = lookup::get(team, &self.agent)?;
        let merged_ref = OwnRef::Merged.of(team.name(), &workspace.agent_name);
        refs::set(&lookup::repository(team, &workspace), &merged_ref, &commit)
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
    let repository = receiving_repository(team, repo)?;
    // The other host has one bundle for each agent.
    let _lock = WorkspaceStore::new(team.paths()).lock_transfer(agent)?;
    let known = history::recent_commits(&repository, &OwnRef::Fetched.folder(), COMMITS_NAMED)?;

    let request = PackWork { agent: agent.clone(), have: known.iter().map(CommitId::to_string).collect() };
    let Some(packed) = network::call(team, host, request, NodeHandle::PATIENCE)? else { return Ok(None) };
    let Some(commit) = CommitId::parse(&packed.commit) else {
        return Err(Error::invalid(format!("host '{}' did not name a commit", host.name)));
    };

    let fetched_ref = OwnRef::Fetched.of(team.name(), agent);
    if packed.has_bundle {
        let downloaded = download(team, agent, host)?;
        bundle::fetch(&repository, downloaded.path(), &commit, &fetched_ref)?;
    }
    // This also proves that the commit is here, whether or not a bundle came.
    refs::set(&repository, &fetched_ref, &commit)?;
    let work = Work { left_out: packed.left_out, ..Work::committed(commit) };
    Ok(Some(Fetched { repository, work, base_branch: packed.base_branch }))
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

    let request = NoteMerged { agent: agent.clone(), commit: commit.to_string() };
    network::call(team, host, request, NodeHandle::PATIENCE)
}

/// The repository that the user named; or else the one that they are in; or else that of the team's
/// newest workspace.
fn receiving_repository(team: &TeamScope, named: Option<&Path>) -> Result<Repository> {
    let mut dir = team.local().existing_dir(named)?;
    if named.is_none()
        && !git::is_in_repository(&dir)
        && let Some(newest) = lookup::list(team)?.pop()
    {
        dir = newest.repo_root;
    }
    let location = locate::repository_holding(team.local(), &dir)?;
    Ok(lookup::repository_at(team, location.root()))
}

fn download(team: &TeamScope, agent: &Name, host: &Host) -> Result<NamedTempFile> {
    // The prefix marks the file as temporary, so that a sweep can remove it if we are killed.
    let dir = team.paths().dir();
    let unwritable = |cause| Error::io(format!("write a bundle in {}", dir.display()), cause);
    let mut file = tempfile::Builder::new().prefix(".tmp-").tempfile_in(dir).map_err(unwritable)?;

    let mut offset = 0;
    loop {
        let piece = download_piece(team, agent, host, offset)?;
        if piece.is_empty() {
            return Ok(file);
        }
        file.write_all(&piece).map_err(unwritable)?;
        offset += piece.len() as u64;
    }
}

fn download_piece(team: &TeamScope, agent: &Name, host: &Host, offset: u64) -> Result<ByteBuf> {
    let mut tries = 1;
    loop {
        let request = ReadBundle { agent: agent.clone(), offset };
        match network::call(team, host, request, NodeHandle::PATIENCE) {
            Err(error) if error.is_unavailable() && tries < TRIES_FOR_A_PIECE => tries += 1,
            answer => return answer,
        }
    }
}
