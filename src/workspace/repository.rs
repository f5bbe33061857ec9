//! The user's repository: finding it, its worktrees, and what has landed in it.

use std::path::{Path, PathBuf};

use clawteam_transport::durable::Lock;

use super::git::{self, Git};
use crate::settings::WorkspaceMode;
use crate::{Clawteam, Error, Name, Result, text};

/// How far back on a branch a squash or a rebase of some work is looked for.
const LANDINGS_TRIED: &str = "--max-count=20";
const FILES_COMPARED: usize = 100;

/// A repository that worktrees can be made in, as the caller has it checked out.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The main checkout, which outlives any worktree.
    pub(super) root: PathBuf,
    /// The caller's own checkout.
    pub(super) checkout: PathBuf,
    pub(super) common_dir: PathBuf,
    /// `None` if `HEAD` is detached.
    pub(super) branch: Option<String>,
    pub(super) commit: String,
}

/// A worktree as git lists it.
#[derive(Default)]
pub(super) struct Listed {
    pub path: PathBuf,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Whether `git worktree add` was killed while making it.
    pub is_half_made: bool,
}

impl Clawteam {
    /// The repository in which `agent` would get a worktree, or `None` if it would get none.
    /// `repo` is any folder in it; the working directory by default. Changes nothing.
    pub fn check_workspace(
        &self,
        team: &Name,
        agent: &Name,
        repo: Option<&Path>,
        mode: WorkspaceMode,
    ) -> Result<Option<Repository>> {
        let dir = self.existing_dir(repo)?;
        if mode == WorkspaceMode::Never || (mode == WorkspaceMode::Auto && !is_in_repository(&dir)) {
            return Ok(None);
        }
        let is_barred = |name: &&Name| name.contains("..") || name.ends_with(".lock");
        if let Some(name) =
            [team, agent].into_iter().find(is_barred).or(agent.ends_with('.').then_some(agent))
        {
            return Err(Error::invalid(format!("git does not allow '{name}' in a branch name"))
                .hint("choose a name with no '..' that ends in neither '.' nor '.lock'"));
        }
        if text::same_word(agent, "workspace-registry.json") {
            return Err(Error::invalid(format!("the name '{agent}' is reserved")).hint("choose another name"));
        }
        let found = Repository::holding(self, &dir).map_err(|error| {
            let hint = error.hint.clone().map(|hint| hint + ", or ").unwrap_or_default();
            error.hint(format!("{hint}pass --no-workspace to work without a worktree"))
        });
        found.map(Some)
    }

    /// A folder as typed; the working directory by default.
    pub(crate) fn existing_dir(&self, typed: Option<&Path>) -> Result<PathBuf> {
        let dir = self.environment().path(typed.unwrap_or(Path::new(".")))?;
        match dir.canonicalize() {
            Ok(real) if real.is_dir() => Ok(real),
            _ => Err(Error::not_found(format!("there is no folder {}", dir.display()))),
        }
    }
}

pub(super) fn is_in_repository(dir: &Path) -> bool {
    dir.ancestors().any(|dir| dir.join(".git").is_file() || dir.join(".git/HEAD").exists())
}

impl Repository {
    /// The top of its main checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn root_of_worktree(clawteam: &Clawteam, dir: &Path) -> Option<PathBuf> {
        Some(dir.join(".git").is_file().then(|| Self::holding(clawteam, dir))?.ok()?.root)
    }

    pub(super) fn holding(clawteam: &Clawteam, dir: &Path) -> Result<Self> {
        if !is_in_repository(dir) {
            return Err(Error::not_found(format!("{} is not in a git repository", dir.display()))
                .hint("name one with --repo"));
        }
        let git = Git::at(clawteam, dir);
        let places =
            ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let answer = git.run(&[&places[..], &["HEAD", "--symbolic-full-name", "HEAD", "--"]].concat());
        if answer.is_err() && git.resolve("HEAD")?.is_none() {
            return Err(Error::refused(format!("the repository at {} has no commit yet", dir.display()))
                .hint("make one with `git commit --allow-empty -m Start`"));
        }
        let answer = answer?;
        let [checkout, git_dir, common_dir, commit, head, "--"] = answer.lines().collect::<Vec<_>>()[..]
        else {
            return Err(Error::invalid(format!("the path {dir:?} holds a line break")).hint("rename it"));
        };
        let root = if git_dir == common_dir { checkout } else { common_dir.trim_end_matches("/.git") };
        Ok(Self {
            root: root.into(),
            checkout: checkout.into(),
            common_dir: common_dir.into(),
            branch: head.strip_prefix("refs/heads/").map(str::to_owned),
            commit: commit.into(),
        })
    }
}

/// Held while worktrees come and go or branches move: git's own commands race with each other.
/// It lies in the repository, which several teams and data dirs may share.
pub(super) fn lock(common_dir: &Path) -> Result<Lock> {
    Ok(Lock::exclusive(&common_dir.join("clawteam-lock"))?)
}

/// Whether two paths name one place, even if their last part no longer exists.
pub(super) fn is_same_place(one: &Path, other: &Path) -> bool {
    let parent = |path: &Path| path.parent().and_then(|parent| parent.canonicalize().ok());
    one == other
        || (one.file_name() == other.file_name() && parent(one).is_some_and(|one| Some(one) == parent(other)))
}

impl Git {
    pub fn lock(&self) -> Result<Lock> {
        lock(&self.common_dir()?)
    }

    /// Whether the repository is still where it was.
    pub fn exists(&self) -> bool {
        self.dir.join(".git").exists() || self.dir.join("objects").is_dir()
    }

    pub fn worktrees(&self) -> Result<Vec<Listed>> {
        let mut all = Vec::<Listed>::new();
        for record in self.records(&["worktree", "list", "--porcelain", "-z"])? {
            if let Some(path) = record.strip_prefix(b"worktree ") {
                all.push(Listed { path: git::as_path(path), ..Listed::default() });
            }
            match (git::as_text(&record).split_once(' '), all.last_mut()) {
                (Some(("HEAD", id)), Some(last)) if id.contains(|digit| digit != '0') => {
                    last.head = Some(id.into())
                }
                (Some(("branch", name)), Some(last)) => last.branch = Some(name.into()),
                (Some(("locked", "initializing")), Some(last)) => last.is_half_made = true,
                _ => {}
            }
        }
        Ok(all)
    }

    /// Whether `base` has all that `commit` changed: by a merge, a squash or a rebase.
    pub fn has_landed(&self, commit: &str, base: &str) -> Result<bool> {
        let Some(base) = self.resolve(base)? else { return Ok(false) };
        let Some(fork) = self.lookup(&["merge-base", &base, commit])? else { return Ok(false) };
        if fork == commit {
            return Ok(true);
        }
        // Commits that cancel out leave no mark on the base, but may still be wanted.
        let files = self.changed_files(&fork, commit)?;
        if files.is_empty() {
            return Ok(false);
        }
        let (files, since): (Vec<_>, _) = (
            files.iter().take(FILES_COMPARED).map(|file| file.to_string_lossy()).collect(),
            format!("{fork}..{base}"),
        );
        let mut arguments = vec!["rev-list", "--first-parent", LANDINGS_TRIED, &since, "--"];
        arguments.extend(files.iter().map(|file| &**file));
        let candidates = self.clone().with("GIT_LITERAL_PATHSPECS", "1").run(&arguments)?;
        if candidates.is_empty() {
            return Ok(false);
        }
        let (git, _scratch) = self.scratch()?;
        for candidate in candidates.lines() {
            let trial = git.trial_merge(candidate, commit)?;
            if trial.is_clean && trial.tree == git.tree_of(candidate)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
