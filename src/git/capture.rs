//! What a worktree holds at one moment, stored as git objects without disturbing whoever works in it.
//!
//! Committing takes two steps. [`commit_work`] makes a commit that no branch has yet, and [`adopt`]
//! moves the worktree's branch to it. A caller can do something in between that may fail, such as a
//! merge, and leave the worktree as it was.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::slice;

use super::command::{Git, join_records, temporary_dir, to_path};
use super::ids::{CommitId, TreeId};
use super::refs;
use super::repository::Signing;
use super::worktree::Worktree;
use crate::base::{Error, Result};

/// The mode that a submodule has in the index.
const SUBMODULE_MODE: &[u8] = b"160000";

/// A worktree's files, stored as git objects.
pub struct Capture {
    /// `None` on a branch with no commit.
    pub head: Option<CommitId>,
    /// The files as they are on disk, but for ignored ones.
    pub on_disk: TreeId,
    /// The files as they are staged. `None` while conflicts are unresolved.
    pub staged: Option<TreeId>,
    /// Submodules and nested repositories, whose content is in neither tree.
    pub inner_repositories: Vec<PathBuf>,
}

/// All the work in a worktree, as one commit.
pub struct Work {
    pub commit: CommitId,
    /// The commit that is checked out. Uncommitted files make `commit` a child of it.
    pub head: CommitId,
}

impl Work {
    /// Work that is all in `head` already.
    pub fn committed(head: CommitId) -> Self {
        Self { commit: head.clone(), head }
    }

    pub fn has_uncommitted_files(&self) -> bool {
        self.commit != self.head
    }
}

/// Stores the worktree's files. It works on a copy of the index, and leaves the real one and its lock alone.
pub fn take(worktree: &Worktree) -> Result<Capture> {
    let head = worktree.head()?;

    let scratch = temporary_dir()?;
    let index_copy = scratch.path().join("index");
    let index = worktree.git_dir()?.join("index");
    copy_index(&index, &index_copy).map_err(|cause| Error::io("copy the index", cause))?;
    let git = worktree.git().with_variable("GIT_INDEX_FILE", &index_copy).with_config(&[
        "core.splitIndex=false",
        "core.fsmonitor=false",
        "core.safecrlf=false",
    ]);

    // What is staged must be written before the files on disk are added over it.
    let survey = survey_index(&git)?;
    let staged = if survey.has_conflicts { None } else { Some(write_tree(&git)?) };

    unhide(&git, &survey.hidden_files)?;
    add_all_except(&git, &survey.nested_repositories)?;
    let on_disk = write_tree(&git)?;

    let inner_repositories = [survey.submodules, survey.nested_repositories].concat();
    Ok(Capture { head, on_disk, staged, inner_repositories })
}

/// Gives a newly made worktree the files and the index of a capture.
pub fn restore(worktree: &Worktree, capture: &Capture) -> Result<()> {
    worktree.git().run(&["read-tree", "--reset", "-u", capture.on_disk.as_str()])?;
    let staged = capture.staged.as_ref().map_or("HEAD", TreeId::as_str);
    worktree.git().run(&["read-tree", "--reset", staged])
}

/// What is checked out, with any uncommitted files in a new commit that no branch has yet.
pub fn commit_work(worktree: &Worktree, message: &str) -> Result<Work> {
    worktree.require_no_operation()?;
    let capture = take(worktree)?;

    let dir = worktree.dir().display();
    if capture.staged.is_none() {
        return Err(Error::refused(format!("{dir} has unresolved conflicts"))
            .hint("resolve them and `git add` the files, then try again"));
    }
    let Some(head) = capture.head else {
        return Err(Error::refused(format!("{dir} is on a branch with no commit")).hint("commit there first"));
    };

    let repository = worktree.repository();
    if capture.on_disk == repository.tree_of(&head)? {
        return Ok(Work::committed(head));
    }
    let commit = repository.commit(&capture.on_disk, slice::from_ref(&head), message, Signing::Unsigned)?;
    Ok(Work { commit, head })
}

/// Makes the commit of `work` the one that is checked out, and leaves the files as they are.
/// False if there was no need, or if someone has used git there since the work was captured.
pub fn adopt(worktree: &Worktree, work: &Work) -> Result<bool> {
    if !work.has_uncommitted_files() {
        return Ok(false);
    }
    let has_moved_on = worktree.head()?.as_ref() != Some(&work.head) || worktree.operation()?.is_some();
    if has_moved_on {
        return Ok(false);
    }

    // The index goes first. If its lock is taken or we are killed, the branch has not moved, and
    // nothing worse has happened than that the files are staged.
    worktree.git().run(&["read-tree", "--reset", work.commit.as_str()])?;
    refs::compare_and_swap(worktree.repository(), "HEAD", &work.head, &work.commit, "clawteam: checkpoint")?;
    Ok(true)
}

/// The copy keeps the time of the original, by which git knows which files it must read again.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let modified = match fs::metadata(from) {
        Ok(metadata) => metadata.modified()?,
        // Git takes a missing index for an empty one.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(cause) => return Err(cause),
    };
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(modified)
}

/// What a plain `git add --all` would get wrong.
#[derive(Default)]
struct IndexSurvey {
    has_conflicts: bool,
    /// Files on disk that are marked assume-unchanged or skip-worktree, so that git misses their edits.
    hidden_files: Vec<PathBuf>,
    submodules: Vec<PathBuf>,
    /// Repositories in untracked folders.
    nested_repositories: Vec<PathBuf>,
}

fn survey_index(git: &Git) -> Result<IndexSurvey> {
    let mut survey = IndexSurvey::default();
    for record in git.records(&["ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"])? {
        // An untracked file is `? <path>`. Only a repository is listed as a folder.
        if let Some(untracked) = record.strip_prefix(b"? ") {
            if let Some(folder) = untracked.strip_suffix(b"/") {
                survey.nested_repositories.push(to_path(folder));
            }
            continue;
        }

        // A tracked file is `<tag> <mode> <id> <stage>\t<path>`.
        let Some(tab) = record.iter().position(|byte| *byte == b'\t') else { continue };
        let tag = record[0];
        let is_submodule = record[2..].starts_with(SUBMODULE_MODE);
        let stage = record[tab - 1];
        let path = to_path(&record[tab + 1..]);

        if stage != b'0' {
            survey.has_conflicts = true;
        }
        let is_hidden = tag == b'S' || tag.is_ascii_lowercase();
        if is_submodule {
            survey.submodules.push(path);
        } else if is_hidden && git.dir().join(&path).exists() {
            // One that is not on disk stays hidden: a sparse checkout has not deleted it.
            survey.hidden_files.push(path);
        }
    }
    Ok(survey)
}

fn unhide(git: &Git, files: &[PathBuf]) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    // Git clears only one of the two marks in a run.
    for option in ["--no-assume-unchanged", "--no-skip-worktree"] {
        git.feed(&["update-index", option, "-z", "--stdin"], &join_records("", files))?;
    }
    Ok(())
}

fn add_all_except(git: &Git, excluded: &[PathBuf]) -> Result<()> {
    let mut pathspecs = b".\0".to_vec();
    pathspecs.extend(join_records(":(exclude,literal)", excluded));
    git.feed(&["add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"], &pathspecs)?;
    Ok(())
}

fn write_tree(git: &Git) -> Result<TreeId> {
    Ok(TreeId(git.text(&["write-tree"])?))
}
