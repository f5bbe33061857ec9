//! Carrying the commits of an agent on another host to the team's home, as a git bundle.
//!
//! Home sends [`PackWork`], then [`ReadBundle`] for one piece after another, and [`NoteMerged`] once it
//! has merged the work. A request names an agent and commits, and nothing else. So home can read that
//! agent's work, and can neither change nor remove its files.

use std::io::Write;
use std::path::Path;

use clawteam_transport::p2p::NodeHandle;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tempfile::NamedTempFile;

use super::checkpoint::{adopt_merged, work_of};
use super::own_refs::OwnRef;
use super::{locate, lookup};
use crate::base::{Error, Name, Result};
use crate::git::capture::Work;
use crate::git::{self, CommitId, Repository, bundle, history, refs};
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

        let repository = lookup::repository(team, &workspace);
        let commit = work_of(team, &workspace)?.commit;
        let offered_ref = OwnRef::Offered.of(team.name(), &self.agent);
        refs::set(&repository, &offered_ref, &commit)?;

        let lacking = bundle::select(&repository, &offered_ref, &at_home)?;
        if let Some(lacking) = &lacking {
            let path = store.make_room_for_bundle(&self.agent)?;
            bundle::create(&repository, lacking, &path)?;
        }
        Ok(Some(Packed {
            commit: commit.to_string(),
            base_branch: workspace.default_target().map(str::to_owned),
            has_bundle: lacking.is_some(),
        }))
    }
}

/// Reads a piece of that bundle. Reading at its end gives nothing, and deletes it.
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
        let piece = store.read_bundle(&self.agent, self.offset, PIECE_BYTES)?;
        if piece.is_empty() {
            store.delete_bundle(&self.agent)?;
        }
        Ok(piece.into())
    }
}

/// Tells the agent's host that the work which it packed has been merged.
#[derive(Serialize, Deserialize)]
pub struct NoteMerged {
    agent: Name,
}

impl Operation for NoteMerged {
    const NAME: &'static str = "workspace.merged";
    type Output = ();

    fn apply(self, team: &TeamScope) -> Result<()> {
        let workspace = lookup::get(team, &self.agent)?;
        let repository = lookup::repository(team, &workspace);
        let offered_ref = OwnRef::Offered.of(team.name(), &self.agent);
        let Some(commit) = repository.resolve(&offered_ref)? else { return Ok(()) };

        // A commit that is on no branch is the one that was made of the uncommitted files.
        if workspace.is_present()
            && !history::is_on_a_branch(&repository, &commit)?
            && let Some(head) = repository.first_parent(&commit)?
        {
            adopt_merged(team, &workspace, &Work { commit: commit.clone(), head })?;
        }
        refs::set(&repository, &OwnRef::Merged.of(team.name(), &self.agent), &commit)
    }
}

// What home does.

/// The work of an agent on another host, in a repository on this one.
pub struct Fetched {
    pub repository: Repository,
    pub commit: CommitId,
    /// `None` if its worktree started from a detached `HEAD`.
    pub base_branch: Option<String>,
}

/// Brings `agent`'s work from `host` to its [`OwnRef::Fetched`]. `None` if it has no worktree there.
pub fn fetch(team: &TeamScope, agent: &Name, host: &Host, repo: Option<&Path>) -> Result<Option<Fetched>> {
    let repository = receiving_repository(team, repo)?;
    let known = history::recent_commits(&repository, &OwnRef::Fetched.folder(), COMMITS_NAMED)?;

    let request = PackWork { agent: agent.clone(), have: known.iter().map(CommitId::to_string).collect() };
    let Some(packed) = network::call(team, host, request, NodeHandle::PATIENCE)? else { return Ok(None) };
    let Some(commit) = CommitId::parse(&packed.commit) else {
        return Err(Error::invalid(format!("host '{}' did not name a commit", host.name)));
    };

    let fetched_ref = OwnRef::Fetched.of(team.name(), agent);
    if packed.has_bundle {
        let downloaded = download(team, agent, host)?;
        let offered_ref = OwnRef::Offered.of(team.name(), agent);
        bundle::fetch(&repository, downloaded.path(), &offered_ref, &fetched_ref)?;
    }
    // This also proves that the commit is here, whether or not a bundle came.
    refs::set(&repository, &fetched_ref, &commit)?;
    Ok(Some(Fetched { repository, commit, base_branch: packed.base_branch }))
}

/// Drops the ref that kept fetched work, once it is merged, and tells the agent's host.
pub fn finish(team: &TeamScope, repository: &Repository, agent: &Name, host: &Host) -> Result<()> {
    refs::delete(repository, &OwnRef::Fetched.of(team.name(), agent))?;
    network::call(team, host, NoteMerged { agent: agent.clone() }, NodeHandle::PATIENCE)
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
