//! Running the user's check on a merge before it lands, in a worktree of its own.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use clawteam_transport::durable::Lock;

use super::furnish::{furnish, run_post_checkout};
use super::lookup;
use crate::base::{Error, Name, Result};
use crate::git::diff::{self, Kind};
use crate::git::{self, CommitId, Repository, Worktree, worktree_list};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::WorkspaceStore;

const OUTPUT_SHOWN_BYTES: u64 = 4 << 10;

/// Runs one command on merge after merge. It keeps its worktree from one to the next, so that builds
/// are incremental, and removes it when it is dropped.
pub struct Checker<'a> {
    team: &'a TeamScope,
    command: &'a str,
    open: Option<OpenWorktree>,
}

/// How a check has failed.
pub struct Failure {
    pub status: ExitStatus,
    /// The last of what it printed.
    pub output: String,
}

/// The team's one worktree for checks, while this checker has it.
struct OpenWorktree {
    repo_root: PathBuf,
    lock: Lock,
}

impl<'a> Checker<'a> {
    /// `None` if there is no command.
    pub fn for_command(team: &'a TeamScope, command: Option<&'a str>) -> Result<Option<Self>> {
        let Some(command) = command else { return Ok(None) };
        if command.trim().is_empty() {
            return Err(
                Error::invalid("the check is empty").hint("give a command, such as --check 'cargo test'")
            );
        }
        Ok(Some(Self { team, command, open: None }))
    }

    /// Runs the command on the files of `commit`, which merges the work of `agent`. `None` if it succeeds.
    /// The caller must not hold the repository's lock.
    pub fn check(
        &mut self,
        repository: &Repository,
        commit: &CommitId,
        agent: &Name,
    ) -> Result<Option<Failure>> {
        let worktree = self.check_out(repository, commit)?;

        let mut shell = worktree.command("/bin/sh");
        shell.args(["-c", self.command]).env("CLAWTEAM_MERGE_AGENT", agent.as_str());
        let (status, output) = run_keeping_tail(shell).map_err(|cause| Error::io("run the check", cause))?;
        Ok((!status.success()).then_some(Failure { status, output }))
    }

    fn check_out(&mut self, repository: &Repository, commit: &CommitId) -> Result<Worktree> {
        let store = WorkspaceStore::new(self.team.paths());
        let path = store.check_worktree_path();

        let is_reusable = self.open.as_ref().is_some_and(|open| open.repo_root == repository.dir());
        if is_reusable {
            let worktree = Worktree::at(repository, &path)?;
            if has_same_submodules(&worktree, commit)? {
                worktree.reset_to(commit)?;
                return Ok(worktree);
            }
        }

        self.close();
        let lock = store.lock_check_worktree()?;
        // A merge that was killed may have left one.
        discard_check_worktree(self.team, &lock);
        self.open = Some(OpenWorktree { repo_root: repository.dir().to_owned(), lock });

        let _repository_lock = repository.lock()?;
        let worktree = worktree_list::add_detached(repository, &path, commit)?;
        let notes = furnish(self.team.local(), repository.dir(), repository.dir(), &worktree)?;
        for note in notes {
            tracing::warn!("for the check, {note}");
        }
        run_post_checkout(repository, &worktree)?;
        Ok(worktree)
    }

    fn close(&mut self) {
        if let Some(open) = self.open.take() {
            discard_check_worktree(self.team, &open.lock);
        }
    }
}

impl Drop for Checker<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

/// Submodules are filled only when a worktree is made.
fn has_same_submodules(worktree: &Worktree, commit: &CommitId) -> Result<bool> {
    let Some(head) = worktree.head()? else { return Ok(false) };
    let changes = diff::between_commits(worktree.repository(), &head, commit)?;
    Ok(!changes.iter().any(|change| change.before == Kind::Submodule || change.after == Kind::Submodule))
}

/// Runs `command` to its end. Gives its status, and the last of what it printed on either stream.
fn run_keeping_tail(mut command: Command) -> io::Result<(ExitStatus, String)> {
    // A file, since a pipe could be held open by something that the command leaves running.
    let mut output = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let status = command.status()?;

    let tail_start = output.metadata()?.len().saturating_sub(OUTPUT_SHOWN_BYTES);
    output.seek(SeekFrom::Start(tail_start))?;
    let mut tail = Vec::new();
    output.take(OUTPUT_SHOWN_BYTES).read_to_end(&mut tail)?;
    Ok((status, String::from_utf8_lossy(&tail).into_owned()))
}

/// Removes the worktree for checks, which holds nobody's work. Failures are ignored, since what is
/// left is removed before the next check.
pub fn discard_check_worktree(team: &TeamScope, _check_lock: &Lock) {
    let store = WorkspaceStore::new(team.paths());
    let path = store.check_worktree_path();
    if let Some(root) = git::root_of_linked_worktree(team.local().environment(), &path) {
        let repository = lookup::repository_at(team, &root);
        let _lock = repository.lock();
        let _ = worktree_list::remove(&repository, &path);
    }
    let _ = store.delete_check_worktree();
}
