//! One folder of checked-out files: the user's own checkout, a linked worktree or a submodule.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::command::{Git, join_records, split_records, to_path};
use super::ids::CommitId;
use super::repository::Repository;
use crate::base::{Error, Result};

/// What git leaves in its folder while an operation is under way, and the operation's name.
const OPERATION_MARKERS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase or `git am`"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];

/// Where an operation under way notes the commit that it began at, and what it stashed.
const PARKED_COMMIT_FILES: [&str; 5] = [
    "rebase-merge/orig-head",
    "rebase-apply/orig-head",
    "rebase-merge/autostash",
    "rebase-apply/autostash",
    "MERGE_AUTOSTASH",
];

/// Where a rebase or a bisect notes the branches that it will move, or return to, when it ends.
const AWAITED_BRANCH_FILES: [&str; 4] =
    ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"];

/// A handle on a worktree. The paths that it gives are relative to its top.
#[derive(Clone)]
pub struct Worktree {
    repository: Repository,
}

impl Worktree {
    /// The worktree whose top is exactly `dir`. If its `.git` is gone, calls fail: git does not go
    /// looking in the folders above.
    pub fn at(repository: &Repository, dir: &Path) -> Self {
        let git = repository
            .git
            .in_dir(dir)
            .with_variable("GIT_DIR", dir.join(".git"))
            .with_variable("GIT_WORK_TREE", dir);
        Self { repository: repository.through(git) }
    }

    /// The repository as it is seen from here, with this worktree's `HEAD` and config.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub(super) fn git(&self) -> &Git {
        &self.repository.git
    }

    pub fn dir(&self) -> &Path {
        self.repository.dir()
    }

    /// A command that runs `program` here, without the variables that would aim its git elsewhere.
    pub fn command(&self, program: &str) -> Command {
        self.git().program(program)
    }

    /// The folder that holds this worktree's own `HEAD` and index.
    pub(super) fn git_dir(&self) -> Result<PathBuf> {
        Ok(self.git().text(&["rev-parse", "--absolute-git-dir"])?.into())
    }

    /// The commit that is checked out. `None` on a branch with no commit.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.repository.resolve("HEAD")
    }

    /// The full ref of the branch that is checked out. `None` if `HEAD` is detached.
    pub fn branch_ref(&self) -> Result<Option<String>> {
        self.git().lookup(&["symbolic-ref", "--quiet", "HEAD"])
    }

    /// The same branch, by the short name that people use.
    pub fn branch(&self) -> Result<Option<String>> {
        self.git().lookup(&["symbolic-ref", "--quiet", "--short", "HEAD"])
    }

    /// The merge, rebase or the like that this worktree is in the middle of.
    pub fn operation(&self) -> Result<Option<&'static str>> {
        let git_dir = self.git_dir()?;
        for (marker, operation) in OPERATION_MARKERS {
            if git_dir.join(marker).exists() {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }

    pub fn require_no_operation(&self) -> Result<()> {
        match self.operation()? {
            Some(operation) => Err(operation_under_way(operation, self.dir())),
            None => Ok(()),
        }
    }

    /// Commits that only an operation under way knows of, and that no ref may keep.
    pub fn parked_commits(&self) -> Result<Vec<CommitId>> {
        let notes = self.read_notes(&PARKED_COMMIT_FILES)?;
        Ok(notes.iter().filter_map(|note| CommitId::parse(note.trim())).collect())
    }

    /// The branches that an operation under way will move or return to, each by its ref or its name.
    pub(super) fn awaited_branches(&self) -> Result<Vec<String>> {
        let notes = self.read_notes(&AWAITED_BRANCH_FILES)?;
        Ok(notes.iter().flat_map(|note| note.lines()).map(str::to_owned).collect())
    }

    /// The text of each of these files in the git folder that can be read.
    fn read_notes(&self, files: &[&str]) -> Result<Vec<String>> {
        let git_dir = self.git_dir()?;
        Ok(files.iter().filter_map(|file| fs::read_to_string(git_dir.join(file)).ok()).collect())
    }

    /// Files that are staged, edited or untracked.
    pub fn uncommitted_files(&self) -> Result<Vec<PathBuf>> {
        let lines = self.status(&[])?;
        Ok(lines.into_iter().map(|line| line.path).collect())
    }

    /// Ignored files. A folder that is ignored as a whole stands for all that it holds.
    pub fn ignored_files(&self) -> Result<Vec<PathBuf>> {
        let lines = self.status(&["--ignored=matching"])?;
        Ok(lines.into_iter().filter(|line| line.is_ignored).map(|line| line.path).collect())
    }

    fn status(&self, options: &[&str]) -> Result<Vec<StatusLine>> {
        // These options override any of the user's settings that would hide a change.
        let mut arguments =
            vec!["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=none"];
        arguments.extend(options);

        let mut lines = Vec::new();
        for record in self.git().records(&arguments)? {
            // Two letters and a space come before the path.
            if let Some((code, path)) = record.split_at_checked(3) {
                lines.push(StatusLine { is_ignored: code.starts_with(b"!!"), path: to_path(path) });
            }
        }
        Ok(lines)
    }

    /// Files that are neither tracked nor ignored.
    pub fn untracked_files(&self) -> Result<Vec<PathBuf>> {
        self.git().paths(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// Files that are not tracked and match one of `globs`, whether or not they are ignored.
    pub fn untracked_files_matching(&self, globs: &[String]) -> Result<Vec<PathBuf>> {
        let pathspecs: Vec<String> = globs.iter().map(|glob| format!(":(glob){glob}")).collect();
        let mut arguments = vec!["ls-files", "-z", "--others", "--"];
        arguments.extend(pathspecs.iter().map(String::as_str));

        let mut files = self.git().paths(&arguments)?;
        // Git lists a nested repository as a folder.
        files.retain(|path| !path.as_os_str().as_bytes().ends_with(b"/"));
        Ok(files)
    }

    /// Those of `paths` that would be ignored here. They need not exist.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        let printed = self.git().ask(&["check-ignore", "-z", "--stdin"], &join_records("", paths))?;
        Ok(split_records(&printed.unwrap_or_default()).map(to_path).collect())
    }

    /// Checks out `commit`, and discards every edit and untracked file. Ignored files stay.
    pub fn reset_to(&self, commit: &CommitId) -> Result<()> {
        self.git().run(&["reset", "--quiet", "--hard", commit.as_str()])?;
        self.git().run(&["clean", "--quiet", "-ffd"])
    }
}

struct StatusLine {
    path: PathBuf,
    is_ignored: bool,
}

pub(super) fn operation_under_way(operation: &str, dir: &Path) -> Error {
    Error::refused(format!("a {operation} is under way in {}", dir.display()))
        .hint("finish or abort it, then try again")
}
