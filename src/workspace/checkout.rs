//! What a worktree holds at one moment, read without disturbing whoever works in it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::git::{self, Git};
use crate::{Error, Name, Result, Team};

/// What git leaves in its folder while each operation is under way.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase or `git am`"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];

/// A worktree's files, stored as git objects.
pub(super) struct Capture {
    /// `None` on a branch with no commit.
    pub head: Option<String>,
    /// The files as they are on disk, but for ignored ones.
    pub tree: String,
    /// The files as they are staged; `None` while conflicts are unresolved.
    pub staged: Option<String>,
    /// Folders whose content git does not store: other repositories, submodules among them.
    pub foreign: Vec<PathBuf>,
}

/// An agent's work as one commit.
pub(super) struct Work {
    pub commit: String,
    /// The commit that is checked out. Uncommitted files make `commit` a child of it.
    pub head: String,
}

impl Git {
    pub fn git_dir(&self) -> Result<PathBuf> {
        Ok(self.run(&["rev-parse", "--absolute-git-dir"])?.into())
    }

    /// The merge, rebase or the like that this worktree is in the middle of.
    pub fn operation(&self) -> Result<Option<&'static str>> {
        let git_dir = self.git_dir()?;
        Ok(OPERATIONS.iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, operation)| *operation))
    }

    /// Commits that only an operation under way knows of: where it began, and what it stashed.
    pub fn parked_commits(&self) -> Result<Vec<String>> {
        let git_dir = self.git_dir()?;
        let files = [
            "rebase-merge/orig-head",
            "rebase-apply/orig-head",
            "rebase-merge/autostash",
            "rebase-apply/autostash",
            "MERGE_AUTOSTASH",
        ];
        let ids = files.iter().filter_map(|file| fs::read_to_string(git_dir.join(file)).ok());
        Ok(ids.map(|id| id.trim().to_owned()).filter(|id| git::is_object_id(id)).collect())
    }

    pub fn require_no_operation(&self) -> Result<()> {
        self.operation()?.map_or(Ok(()), |operation| Err(under_way(operation, &self.dir)))
    }

    /// Works on a copy of the index, so the real one and its lock are left alone.
    pub fn capture(&self) -> Result<Capture> {
        let (head, scratch) = (self.resolve("HEAD")?, git::temporary_dir()?);
        let index = scratch.path().join("index");
        copy_index(&self.git_dir()?.join("index"), &index)
            .map_err(|cause| Error::io("copy the index", cause))?;
        let git = ["core.splitIndex=false", "core.fsmonitor=false", "core.safecrlf=false"]
            .into_iter()
            .fold(self.clone().with("GIT_INDEX_FILE", &index), Git::configured);

        let (mut hidden, mut foreign, mut nested, mut is_unmerged) =
            (Vec::new(), Vec::new(), Vec::new(), false);
        for record in git.records(&["ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"])? {
            if let Some(untracked) = record.strip_prefix(b"? ") {
                nested.extend(untracked.strip_suffix(b"/").map(git::as_path));
            } else if let Some(tab) = record.iter().position(|byte| *byte == b'\t') {
                let (tag, path) = (record[0], git::as_path(&record[tab + 1..]));
                is_unmerged |= record[tab - 1] != b'0';
                if record[2..].starts_with(b"160000") {
                    foreign.push(path);
                } else if (tag == b'S' || tag.is_ascii_lowercase()) && self.dir.join(&path).exists() {
                    hidden.push(path);
                }
            }
        }
        let staged = (!is_unmerged).then(|| git.run(&["write-tree"])).transpose()?;
        for unhide in ["--no-assume-unchanged", "--no-skip-worktree"].iter().filter(|_| !hidden.is_empty()) {
            git.feed(&["update-index", unhide, "-z", "--stdin"], &git::nul_separated("", &hidden))?;
        }
        let all_but_nested = [b".\0".to_vec(), git::nul_separated(":(exclude,literal)", &nested)].concat();
        git.feed(
            &["add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"],
            &all_but_nested,
        )?;
        foreign.extend(nested);
        Ok(Capture { head, tree: git.run(&["write-tree"])?, staged, foreign })
    }

    /// What is checked out, with any uncommitted files in a commit that no branch has yet.
    pub fn work(&self, message: &str) -> Result<Work> {
        self.require_no_operation()?;
        let Capture { head, tree, staged, .. } = self.capture()?;
        if staged.is_none() {
            return Err(Error::refused(format!("{} has unresolved conflicts", self.dir.display()))
                .hint("resolve them and `git add` the files, then try again"));
        }
        let head = head.ok_or_else(|| {
            Error::refused(format!("{} is on a branch with no commit", self.dir.display()))
                .hint("commit there first")
        })?;
        let is_clean = tree == self.tree_of(&head)?;
        Ok(Work {
            commit: if is_clean { head.clone() } else { self.commit(&tree, &[&head], message, &[])? },
            head,
        })
    }

    /// Makes that commit the one checked out, leaving the files as they are. False if there was
    /// no need, or the worktree has moved on.
    pub fn adopt(&self, Work { commit, head }: &Work) -> Result<bool> {
        if commit == head || self.resolve("HEAD")?.as_ref() != Some(head) || self.operation()?.is_some() {
            return Ok(false);
        }
        self.run(&["read-tree", "--reset", commit])?;
        self.run(&["update-ref", "-m", "clawteam: checkpoint", "HEAD", commit, head])?;
        Ok(true)
    }
}

pub(super) fn under_way(operation: &str, dir: &Path) -> Error {
    Error::refused(format!("a {operation} is under way in {}", dir.display()))
        .hint("finish or abort it, then try again")
}

/// The copy keeps its time, by which git knows which files it must read again.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let written = match fs::metadata(from) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        other => other?.modified()?,
    };
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(written)
}

impl Team {
    /// Commits everything in an agent's worktree, without running git's hooks. Gives the commit, or
    /// `None` if there was nothing to commit.
    pub fn checkpoint(&self, agent: &Name, message: Option<&str>) -> Result<Option<String>> {
        let workspace = self.workspace(agent)?;
        let (git, usual) =
            (self.checkout_to_commit_in(&workspace)?, checkpoint_message(&workspace.agent_name));
        let work = git.work(message.filter(|message| !message.trim().is_empty()).unwrap_or(&usual))?;
        if work.commit != work.head && !git.adopt(&work)? {
            return Err(Error::refused(format!("'{agent}' used git at the same moment")).hint("try again"));
        }
        Ok((work.commit != work.head).then_some(work.commit))
    }

    /// What the agent has checked out or, if its folder is gone, its branch.
    pub(super) fn work_of(&self, workspace: &Workspace) -> Result<Work> {
        if workspace.is_present() {
            return self.checkout_of(workspace)?.work(&checkpoint_message(&workspace.agent_name));
        }
        self.head_of(workspace).map(|head| Work { commit: head.clone(), head })
    }

    /// The same, leaving out what is not committed.
    pub(super) fn head_of(&self, workspace: &Workspace) -> Result<String> {
        let head = match workspace.is_present() {
            true => self.checkout_of(workspace)?.resolve("HEAD")?,
            false => self.repository_of(workspace).resolve(&workspace.branch_ref())?,
        };
        head.ok_or_else(|| self.lost(workspace))
    }

    pub(super) fn checkout_of(&self, workspace: &Workspace) -> Result<Git> {
        let git = self.repository_of(workspace).in_worktree(&workspace.worktree_path);
        if workspace.is_present() { Ok(git) } else { Err(self.lost(workspace)) }
    }

    /// The same, unless a commit there would be one on the user's own branch.
    pub(super) fn checkout_to_commit_in(&self, workspace: &Workspace) -> Result<Git> {
        let checkout = self.checkout_of(workspace)?;
        if checkout.lookup(&["symbolic-ref", "--quiet", "HEAD"])? == Some(workspace.base()) {
            let Workspace { agent_name, base_branch, branch_name, .. } = workspace;
            return Err(Error::refused(format!("'{agent_name}' has {base_branch} itself checked out"))
                .hint(format!("run `git switch {branch_name}` in its worktree")));
        }
        Ok(checkout)
    }

    fn lost(&self, Workspace { worktree_path, agent_name, .. }: &Workspace) -> Error {
        Error::not_found(format!("{} is no longer a usable worktree", worktree_path.display())).hint(format!(
            "spawn '{agent_name}' again, or run `clawteam workspace cleanup {} --agent {agent_name}`",
            self.name()
        ))
    }
}

fn checkpoint_message(agent: &Name) -> String {
    format!("Checkpoint the work of {agent}")
}
