//! A repository: its lock, and reading and making commits.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clawteam_transport::durable::{self, Lock};
use tempfile::TempDir;

use super::command::{Git, temporary_dir, to_text};
use super::ids::{CommitId, TreeId};
use crate::base::{Environment, Result};

/// A handle on a repository. Making one runs nothing, so the repository may turn out to be gone.
#[derive(Clone)]
pub struct Repository {
    pub(super) git: Git,
    /// Keeps the folder of a [scratch](Self::scratch) handle for as long as any copy may write to it.
    scratch_objects: Option<Arc<TempDir>>,
}

/// Whether a new commit is signed with the user's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signing {
    Signed,
    Unsigned,
}

/// Takes [the lock](Repository::lock) of the repository that has this common git folder.
pub fn lock_repository(common_dir: &Path) -> Result<Lock> {
    Ok(Lock::exclusive(&common_dir.join("clawteam-lock"))?)
}

impl Repository {
    /// The repository that holds `dir`.
    pub fn at(environment: &Environment, dir: &Path) -> Self {
        Self { git: Git::new(environment, dir), scratch_objects: None }
    }

    /// The same repository, reached by running git in another way.
    pub(super) fn through(&self, git: Git) -> Self {
        Self { git, scratch_objects: self.scratch_objects.clone() }
    }

    /// A handle whose new objects and refs are on the disk by the time each call returns.
    pub fn durable(&self) -> Self {
        self.through(self.git.with_config(&["core.fsync=committed,reference"]))
    }

    /// A handle whose new objects are deleted when it is dropped, so that a trial leaves no trace.
    pub fn scratch(&self) -> Result<Self> {
        let real_objects = self.common_dir()?.join("objects");
        let scratch_objects = temporary_dir()?;
        let alternates = scratch_objects.path().join("info/alternates");
        durable::replace(&alternates, real_objects.as_os_str().as_bytes())?;

        let git = self.git.with_variable("GIT_OBJECT_DIRECTORY", scratch_objects.path());
        Ok(Self { git, scratch_objects: Some(Arc::new(scratch_objects)) })
    }

    pub fn dir(&self) -> &Path {
        self.git.dir()
    }

    /// Whether the repository is still where it was. It may be a bare one.
    pub fn exists(&self) -> bool {
        self.dir().join(".git").exists() || self.dir().join("objects").is_dir()
    }

    /// The git folder that all of its worktrees share.
    pub fn common_dir(&self) -> Result<PathBuf> {
        Ok(self.git.text(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?.into())
    }

    /// Hold this while worktrees come and go or branches move, since git's own commands race with
    /// each other. It lies in the repository, which several data dirs may share.
    pub fn lock(&self) -> Result<Lock> {
        lock_repository(&self.common_dir()?)
    }

    /// The commit that `revision` names, if any.
    pub fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        let as_commit = format!("{revision}^{{commit}}");
        let id = self.git.lookup(&["rev-parse", "--quiet", "--verify", "--end-of-options", &as_commit])?;
        Ok(id.map(CommitId))
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        let as_tree = format!("{commit}^{{tree}}");
        Ok(TreeId(self.git.text(&["rev-parse", "--verify", &as_tree])?))
    }

    /// Whether the user has asked git to sign their commits.
    pub fn configured_signing(&self) -> Result<Signing> {
        match self.git.lookup(&["config", "--type=bool", "commit.gpgSign"])?.as_deref() {
            Some("true") => Ok(Signing::Signed),
            _ => Ok(Signing::Unsigned),
        }
    }

    /// Makes a commit that no ref points to yet.
    pub fn commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
        signing: Signing,
    ) -> Result<CommitId> {
        let mut arguments = vec!["commit-tree", tree.as_str()];
        if signing == Signing::Signed {
            arguments.push("-S");
        }
        for parent in parents {
            arguments.extend(["-p", parent.as_str()]);
        }

        let message = format!("{}\n", message.trim_end());
        let printed = self.git.with_author()?.feed(&arguments, message.as_bytes())?;
        Ok(CommitId(to_text(&printed).trim_end().to_owned()))
    }
}
