//! Running the user's check on a merge before it lands, in a worktree of its own.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Stdio;

use clawteam_transport::durable::{self, Lock};

use super::Repository;
use super::git::{self, Git};
use crate::{Error, Name, Result, Team};

const OUTPUT_SHOWN_BYTES: u64 = 4 << 10;

/// Keeps its worktree from one merge to the next, so that builds are incremental.
pub(super) struct Checker<'a> {
    team: &'a Team,
    command: &'a str,
    open: Option<(Git, Lock)>,
}

impl<'a> Checker<'a> {
    pub fn new(team: &'a Team, command: &'a str) -> Result<Self> {
        if command.trim().is_empty() {
            return Err(
                Error::invalid("the check is empty").hint("give a command, such as --check 'cargo test'")
            );
        }
        Ok(Self { team, command, open: None })
    }

    pub fn check(&mut self, git: &Git, commit: &str, agent: &Name) -> Result<()> {
        let (team, path) = (self.team, self.team.check_worktree());
        let checkout = git.in_worktree(&path);
        if self.open.as_ref().is_some_and(|(open, _)| open.dir == git.dir) {
            checkout.run(&["reset", "--quiet", "--hard", commit])?;
            checkout.run(&["clean", "--quiet", "-ffd"])?;
        } else {
            self.close();
            self.open = Some((git.clone(), Lock::exclusive(&path.with_added_extension("lock"))?));
            team.discard_check_worktree();
            let _lock = git.lock()?;
            git.clone().with_hooks().run(&[
                "worktree",
                "add",
                "--quiet",
                "--force",
                "--detach",
                &path.to_string_lossy(),
                commit,
            ])?;
            team.copy_listed_files(&git.dir, &checkout)?;
        }
        let run = || {
            let mut log = tempfile::tempfile()?;
            let mut shell = checkout.program("/bin/sh");
            shell.args(["-c", self.command]).env("CLAWTEAM_MERGE_AGENT", agent.as_str()).stdin(Stdio::null());
            let status = shell.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
            let mut tail = Vec::new();
            log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(OUTPUT_SHOWN_BYTES)))?;
            log.take(OUTPUT_SHOWN_BYTES).read_to_end(&mut tail).map(|_| (status, git::as_text(&tail)))
        };
        let (status, tail) = run().map_err(|cause| Error::io("run the check", cause))?;
        if status.success() {
            return Ok(());
        }
        let message =
            format!("the check failed on the work of '{agent}' ({status}), so it was not merged\n{tail}");
        Err(Error::refused(message.trim_end()).hint(format!("have '{agent}' fix that, then merge again")))
    }

    fn close(&mut self) {
        if let Some(_open) = self.open.take() {
            self.team.discard_check_worktree();
        }
    }
}

impl Drop for Checker<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

impl Team {
    fn check_worktree(&self) -> PathBuf {
        self.area("workspaces").join(".check")
    }

    /// It holds nobody's work. What cannot be removed now is removed before the next check.
    pub(super) fn discard_check_worktree(&self) {
        let path = self.check_worktree();
        if let Some(root) = Repository::root_of_worktree(self.clawteam(), &path) {
            let git = Git::at(self.clawteam(), &root);
            let _lock = git.lock();
            let _ = git.run(&["worktree", "remove", "--force", "--force", &path.to_string_lossy()]);
        }
        let _ = durable::remove_dir(&path);
    }
}
