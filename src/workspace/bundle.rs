//! Carrying a remote agent's commits home as a git bundle, a piece at a time.
//!
//! A request names an agent and commits, and nothing else. Home can read that agent's work, and
//! can neither change nor remove its files.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use clawteam_transport::durable;
use clawteam_transport::p2p::NodeHandle;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::checkout::Work;
use super::git::{self, Git};
use super::merge::Offer;
use super::{Repository, repository};
use crate::team::Host;
use crate::{Error, ErrorKind, Name, Operation, Result, Team};

const PIECE_BYTES: u64 = 1 << 20;
/// If the other host knows none of this many recent commits, it sends the whole history.
const COMMITS_NAMED: &str = "--max-count=2000";
const TRIES_A_PIECE: usize = 3;

/// Bundles an agent's work, leaving out what home has. Gives `None` if it has no worktree.
#[derive(Serialize, Deserialize)]
pub(super) struct PackWork {
    agent: Name,
    have: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Packed {
    commit: String,
    base_branch: Option<String>,
    /// False if home has it all.
    has_bundle: bool,
}

impl Operation for PackWork {
    const NAME: &'static str = "workspace.pack";
    type Output = Option<Packed>;

    fn apply(self, team: &Team) -> Result<Option<Packed>> {
        if !self.have.iter().all(|commit| git::is_object_id(commit)) {
            return Err(Error::invalid("the request holds something other than commit ids"));
        }
        let Some(workspace) = team.find_workspace(&self.agent)? else { return Ok(None) };
        let (git, commit) = (team.repository_of(&workspace), team.work_of(&workspace)?.commit);
        let offered = team.own_ref("offered", &self.agent);
        git.run(&["update-ref", &offered, &commit])?;
        let have: String = self.have.iter().map(|commit| format!("{commit}\n")).collect();
        let found = git::as_text(
            &git.feed(&["cat-file", "--batch-check=%(objectname) %(objecttype)"], have.as_bytes())?,
        );
        let shared = found.lines().filter_map(|line| line.strip_suffix(" commit"));
        let range: String =
            shared.map(|commit| format!("^{commit}\n")).chain([format!("{offered}\n")]).collect();
        let has_bundle = !git.feed(&["rev-list", "--max-count=1", "--stdin"], range.as_bytes())?.is_empty();
        if has_bundle {
            let path = team.bundle_path(&self.agent);
            durable::unlink(&path.with_added_extension("lock"))?;
            git.feed(&["bundle", "create", "--quiet", &path.to_string_lossy(), "--stdin"], range.as_bytes())?;
        }
        Ok(Some(Packed {
            commit,
            base_branch: workspace.has_base_branch().then_some(workspace.base_branch),
            has_bundle,
        }))
    }
}

/// Reads a piece of that bundle. Reading at its end gives nothing, and deletes it.
#[derive(Serialize, Deserialize)]
pub(super) struct ReadBundle {
    agent: Name,
    offset: u64,
}

impl Operation for ReadBundle {
    const NAME: &'static str = "workspace.read";
    type Output = ByteBuf;

    fn apply(self, team: &Team) -> Result<ByteBuf> {
        let (path, mut piece) = (team.bundle_path(&self.agent), Vec::new());
        File::open(&path)
            .and_then(|mut file| {
                file.seek(SeekFrom::Start(self.offset))
                    .and_then(|_| file.take(PIECE_BYTES).read_to_end(&mut piece))
            })
            .map_err(|cause| Error::io(format!("read the bundle of '{}'", self.agent), cause))?;
        if piece.is_empty() {
            durable::unlink(&path)?;
        }
        Ok(piece.into())
    }
}

/// Tells the agent's host that what it offered has been merged.
#[derive(Serialize, Deserialize)]
pub(super) struct NoteMerged {
    agent: Name,
}

impl Operation for NoteMerged {
    const NAME: &'static str = "workspace.merged";
    type Output = ();

    fn apply(self, team: &Team) -> Result<()> {
        let workspace = team.workspace(&self.agent)?;
        let git = team.repository_of(&workspace);
        let Some(commit) = git.resolve(&team.own_ref("offered", &self.agent))? else { return Ok(()) };
        // A commit that is on no branch is the one that was made of the uncommitted files.
        if workspace.is_present()
            && git.count(&[&commit, "--not", "--branches"])? > 0
            && let Some(head) = git.resolve(&format!("{commit}^"))?
        {
            team.checkout_to_commit_in(&workspace)?.adopt(&Work { commit: commit.clone(), head })?;
        }
        git.run(&["update-ref", &team.own_ref("merged", &self.agent), &commit]).map(drop)
    }
}

impl Team {
    fn bundle_path(&self, agent: &Name) -> PathBuf {
        self.area("workspaces").join(format!(".{agent}.bundle"))
    }

    /// Brings `agent`'s work from `host` to `refs/clawteam/fetched/`, where it stays until merged.
    pub(super) fn fetch_work(&self, agent: &Name, host: &Host, repo: Option<&Path>) -> Result<Option<Offer>> {
        let (mut dir, fetched) = (self.clawteam().existing_dir(repo)?, self.own_ref("fetched", agent));
        if repo.is_none() && !repository::is_in_repository(&dir) {
            dir = self.workspaces()?.pop().map_or(dir, |workspace| workspace.repo_root);
        }
        let git = Git::at(self.clawteam(), &Repository::holding(self.clawteam(), &dir)?.root);
        let have = git.run(&["rev-list", COMMITS_NAMED, "--branches", "--glob=refs/clawteam/fetched"])?;
        let request = PackWork { agent: agent.clone(), have: have.lines().map(str::to_owned).collect() };
        let Some(Packed { commit, base_branch, has_bundle }) =
            self.call(host, request, NodeHandle::PATIENCE)?
        else {
            return Ok(None);
        };
        if !git::is_object_id(&commit) {
            return Err(Error::invalid(format!("host '{}' did not name a commit", host.name)));
        }
        if has_bundle {
            let bundle = self.download(agent, host)?;
            let options =
                ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
            let (path, refspec) =
                (bundle.path().to_string_lossy(), format!("+{}:{fetched}", self.own_ref("offered", agent)));
            git.clone()
                .configured("fetch.fsckObjects=true")
                .run(&[&["fetch"], &options[..], &[&path, &refspec]].concat())?;
        }
        git.run(&["update-ref", &fetched, &commit])?;
        Ok(Some(Offer { git, work: Work { head: commit.clone(), commit }, base_branch }))
    }

    fn download(&self, agent: &Name, host: &Host) -> Result<tempfile::NamedTempFile> {
        let unwritable = |cause| Error::io(format!("write a bundle in {}", self.dir().display()), cause);
        let mut bundle =
            tempfile::Builder::new().prefix(".tmp-").tempfile_in(self.dir()).map_err(unwritable)?;
        let (mut offset, mut failures) = (0, 0);
        loop {
            match self.call(host, ReadBundle { agent: agent.clone(), offset }, NodeHandle::PATIENCE) {
                Ok(piece) if piece.is_empty() => return Ok(bundle),
                Ok(piece) => {
                    bundle.write_all(&piece).map_err(unwritable)?;
                    (offset, failures) = (offset + piece.len() as u64, 0);
                }
                Err(error) if error.kind == ErrorKind::Unavailable && failures + 1 < TRIES_A_PIECE => {
                    failures += 1
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub(super) fn finish_fetch(&self, git: &Git, agent: &Name, host: &Host) -> Result<()> {
        git.run(&["update-ref", "-d", &self.own_ref("fetched", agent)])?;
        self.call(host, NoteMerged { agent: agent.clone() }, NodeHandle::PATIENCE)
    }
}
