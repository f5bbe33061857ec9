//! Merging one agent's work.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;

use super::check::Checker;
use super::checkout::{Work, under_way};
use super::git::Git;
use super::repository::Listed;
use super::{Removed, Workspace};
use crate::agent::Liveness;
use crate::hook::Event;
use crate::team::Host;
use crate::{Error, Name, Result, Team, text};

/// How often a merge is worked out again because the target moved while it was checked.
const ATTEMPTS: usize = 20;

/// How to merge.
#[derive(Clone, Debug, Default)]
pub struct MergeOptions {
    /// The branch to merge into; by default, the one that the worktree started from.
    pub target: Option<String>,
    /// A shell command that must succeed on the merged files before they land.
    pub check: Option<String>,
    /// Keeps the worktree afterwards. A running agent's is always kept.
    pub keep_worktree: bool,
    /// For an agent on another host, the repository here to merge in.
    pub repo: Option<PathBuf>,
}

/// Work that is now on the target branch.
#[derive(Clone, Debug, Serialize)]
pub struct Merged {
    /// Whose it is.
    pub agent: Name,
    /// The branch.
    pub target: String,
    /// The merge commit; `None` if the branch had all the work already.
    pub commit: Option<String>,
    /// The files that the merge changed.
    pub files: Vec<String>,
    /// The worktree, if it was removed.
    pub removed: Option<Removed>,
}

/// Where an agent's work is.
pub(super) enum Source {
    Here(Box<Workspace>),
    Away(Name, Host),
}

/// An agent's work, in a repository on this host.
pub(super) struct Offer {
    pub git: Git,
    pub work: Work,
    /// `None` if it started from a detached `HEAD`.
    pub base_branch: Option<String>,
}

impl Source {
    pub fn agent(&self) -> &Name {
        match self {
            Self::Here(workspace) => &workspace.agent_name,
            Self::Away(agent, _) => agent,
        }
    }
}

impl Team {
    /// Merges what `agent` has checked out, uncommitted files included, with a merge commit. It
    /// switches no branch, and a failure changes nothing. On the team's home, `agent` may live on
    /// any host.
    pub fn merge_workspace(&self, agent: &Name, options: &MergeOptions) -> Result<Merged> {
        let mut checker = options.check.as_deref().map(|command| Checker::new(self, command)).transpose()?;
        let away = self.members_away()?.into_iter().find(|source| text::same_word(source.agent(), agent));
        let source = away.map_or_else(|| self.workspace(agent).map(|here| Source::Here(here.into())), Ok)?;
        self.merge_from(&source, options, checker.as_mut())?
            .ok_or_else(|| Error::not_found(format!("'{agent}' has no worktree on its host")))
    }

    /// The members whose work this host may fetch.
    pub(super) fn members_away(&self) -> Result<Vec<Source>> {
        let fabric = self.fabric()?.filter(|fabric| fabric.is_home());
        let hosts = fabric.iter().flat_map(|fabric| fabric.peers());
        Ok(hosts
            .flat_map(|host| host.agents.iter().map(|agent| Source::Away(agent.clone(), host.clone())))
            .collect())
    }

    /// `None` if an agent on another host turns out to have no worktree.
    pub(super) fn merge_from(
        &self,
        source: &Source,
        options: &MergeOptions,
        checker: Option<&mut Checker>,
    ) -> Result<Option<Merged>> {
        let agent = source.agent();
        self.fire(
            Event::BeforeWorkspaceMerge,
            &[("agent_name", agent), ("branch", &super::branch_name(self.name(), agent))],
        );
        let offer = match source {
            Source::Here(workspace) => Some(Offer {
                git: self.repository_of(workspace),
                work: self.work_of(workspace)?,
                base_branch: workspace.has_base_branch().then(|| workspace.base_branch.clone()),
            }),
            Source::Away(agent, host) => self.fetch_work(agent, host, options.repo.as_deref())?,
        };
        let Some(offer) = offer else { return Ok(None) };
        let target = options.target.as_deref().map(|typed| typed.trim().trim_start_matches("refs/heads/"));
        let target = target.or(offer.base_branch.as_deref()).ok_or_else(|| {
            Error::invalid(format!("the worktree of '{agent}' did not start from a branch"))
                .hint("name one to merge into with --target")
        })?;
        if target == super::branch_name(self.name(), agent) {
            return Err(Error::invalid(format!("{target} is the branch of '{agent}' itself")));
        }
        let mut merged = self.land(source, &offer, target, checker)?;
        // The merge has happened, whatever becomes of the tidying.
        let tidied = match source {
            Source::Here(workspace) => self.tidy(workspace, &offer.work, options),
            Source::Away(agent, host) => self.finish_fetch(&offer.git, agent, host).map(|()| None),
        };
        merged.removed = tidied.unwrap_or_else(|error| {
            tracing::warn!("the work of '{agent}' is merged, but its worktree is as it was: {error}");
            None
        });
        Ok(Some(merged))
    }

    fn land(
        &self,
        source: &Source,
        offer: &Offer,
        target: &str,
        mut checker: Option<&mut Checker>,
    ) -> Result<Merged> {
        let (agent, git, work) = (source.agent(), &offer.git, &offer.work.commit);
        let mut merged = Merged {
            agent: agent.clone(),
            target: target.into(),
            commit: None,
            files: Vec::new(),
            removed: None,
        };
        let message = format!("Merge the work of {agent} (team {}) into {target}", self.name());
        let signs =
            git.lookup(&["config", "--type=bool", "commit.gpgSign"])?.is_some_and(|value| value == "true");
        for _ in 0..ATTEMPTS {
            // A check may take minutes, and others must be able to spawn and merge meanwhile.
            let held = checker.is_none().then(|| git.lock()).transpose()?;
            let tip = git.branch_tip(target)?;
            if git.has_landed(work, &tip)? {
                return Ok(merged);
            }
            if git.lookup(&["merge-base", &tip, work])?.is_none() {
                return Err(Error::refused(format!(
                    "the work of '{agent}' shares no history with {target} in {}",
                    git.dir.display()
                ))
                .hint("name the right branch with --target, or repository with --repo"));
            }
            let trial = git.trial_merge(&tip, work)?;
            if !trial.is_clean {
                return Err(self.conflict(source, target, &trial.conflicts));
            }
            let commit =
                git.commit(&trial.tree, &[&tip, work], &message, if signs { &["-S"] } else { &[] })?;
            let files = git.changed_files(&tip, &commit)?;
            if let Some(checker) = &mut checker {
                git.checkout_to_advance(target, &files)?;
                checker.check(git, &commit, agent)?;
            }
            let _lock = held.map_or_else(|| git.lock(), Ok)?;
            if git.branch_tip(target)? == tip {
                git.advance(target, &tip, &commit, &files)?;
                merged.files = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
                return Ok(Merged { commit: Some(commit), ..merged });
            }
        }
        Err(Error::refused(format!("{target} keeps moving, so nothing was merged")).hint("try again"))
    }

    fn conflict(&self, source: &Source, target: &str, files: &[String]) -> Error {
        let (agent, team) = (source.agent(), self.name());
        let hint = match source {
            Source::Here(workspace) if workspace.base_branch == target => {
                format!(
                    "run `clawteam workspace sync {team} {agent}`, resolve them in its worktree and commit, then merge again"
                )
            }
            Source::Here(_) => format!(
                "run `git merge {}` in its worktree and resolve them, then merge again",
                text::shell_word(target)
            ),
            Source::Away(..) => {
                format!("resolve them here with `git merge {}`", self.own_ref("fetched", agent))
            }
        };
        let files = text::brief_list(files, ", ");
        Error::refused(format!(
            "the work of '{agent}' conflicts with {target}, so nothing was changed: {files}"
        ))
        .hint(hint)
    }

    fn tidy(&self, workspace: &Workspace, work: &Work, options: &MergeOptions) -> Result<Option<Removed>> {
        if workspace.is_present() {
            self.checkout_to_commit_in(workspace)?.adopt(work)?;
        }
        if options.keep_worktree || self.liveness(&workspace.agent_name)? == Liveness::Alive {
            return Ok(None);
        }
        Ok(self.remove_workspaces(std::slice::from_ref(workspace), Some(&work.commit))?.pop())
    }
}

impl Git {
    /// Takes `branch` as a name and nothing else: `main~1` is not a branch.
    fn branch_tip(&self, branch: &str) -> Result<String> {
        let branches =
            self.run(&["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads/"])?;
        let branches = branches.lines().filter_map(|line| line.split_once(' '));
        branches.clone().find(|(_, name)| *name == branch).map(|(tip, _)| tip.to_owned()).ok_or_else(|| {
            Error::not_found(format!(
                "{} has no branch '{}' to merge into (see --target)",
                self.dir.display(),
                text::one_line(branch, 100)
            ))
            .suggest(branch, branches.map(|(_, name)| name))
        })
    }

    /// Whether `worktree` has `branch` checked out, or is to move it or return to it after a
    /// rebase or a bisect.
    pub fn is_using(&self, worktree: &Listed, branch: &str) -> bool {
        let names = |line: &str| line.strip_prefix("refs/heads/").unwrap_or(line) == branch;
        let is_awaited = |git_dir: PathBuf| {
            ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"]
                .iter()
                .any(|file| {
                    std::fs::read_to_string(git_dir.join(file)).is_ok_and(|text| text.lines().any(names))
                })
        };
        worktree
            .branch
            .as_deref()
            .map_or_else(|| self.in_worktree(&worktree.path).git_dir().is_ok_and(is_awaited), names)
    }

    /// The checkout that has `branch`, if one does. Fails if changing `files` would disturb it.
    fn checkout_to_advance(&self, branch: &str, files: &[PathBuf]) -> Result<Option<Git>> {
        let worktrees = self.worktrees()?;
        let mut users = worktrees.iter().filter(|worktree| self.is_using(worktree, branch));
        let Some(user) = users.next() else { return Ok(None) };
        if let Some(second) = users.next() {
            return Err(Error::refused(format!(
                "{branch} is checked out in both {} and {}",
                user.path.display(),
                second.path.display()
            ))
            .hint("switch one of them to another branch"));
        }
        // In a submodule, git lists the main checkout under the path of its git folder.
        let checkout = self.in_worktree(if user.path == self.common_dir()? { &self.dir } else { &user.path });
        checkout.require_no_operation()?;
        if user.branch.is_none() {
            return Err(under_way("rebase", &user.path));
        }
        let files: HashSet<_> = files.iter().collect();
        let edits = checkout.status(&[])?.into_iter().filter(|edit| files.contains(&edit.path));
        let edits: Vec<_> = edits.map(|edit| edit.path.to_string_lossy().into_owned()).collect();
        if edits.is_empty() {
            return Ok(Some(checkout));
        }
        Err(Error::refused(format!(
            "the merge would overwrite uncommitted changes in {}: {}",
            checkout.dir.display(),
            text::brief_list(&edits, ", ")
        ))
        .hint("commit or stash them, then merge again"))
    }

    fn advance(&self, branch: &str, from: &str, to: &str, files: &[PathBuf]) -> Result<()> {
        match self.checkout_to_advance(branch, files)? {
            None => {
                self.run(&["update-ref", "-m", "clawteam: merge", &format!("refs/heads/{branch}"), to, from])
            }
            Some(checkout) => checkout.merge(branch, &["--ff-only", "--no-verify-signatures", to]),
        }
        .map(drop)
    }

    /// `git merge` on `branch`, which no setting turns into a squash, a stash or a loss of ignored files.
    pub fn merge(&self, branch: &str, arguments: &[&str]) -> Result<String> {
        let git = self
            .clone()
            .configured(format!("branch.{branch}.mergeOptions="))
            .configured("submodule.recurse=false");
        git.run(
            &[&["merge", "--quiet", "--no-edit", "--no-autostash", "--no-overwrite-ignore"], arguments]
                .concat(),
        )
    }
}
