//! Merging one agent's work.
//!
//! The work is first gathered as one commit in a repository on this host. The merge commit is made away
//! from every checkout, and checked if the user asked for that. Only then does the target move, so a
//! failure before that point changes nothing. Last, the agent's worktree is tidied.
//!
//! Uncommitted files land only once their commit is on the agent's branch. Whatever the agent commits next
//! then builds on what was merged, and cannot conflict with it.

use std::path::PathBuf;
use std::slice;

use serde::Serialize;

use super::check::Checker;
use super::checkpoint::{adopt, adopted_work_of, can_adopt, work_of};
use super::cleanup::remove_idle;
use super::fetch::Fetched;
use super::hidden::save_hidden_content;
use super::own_refs::OwnRef;
use super::remove::Removed;
use super::{fetch, lookup};
use crate::base::{Error, Name, Result, text};
use crate::git::branch::{self, Advance};
use crate::git::work::Work;
use crate::git::{CommitId, LeftOut, Repository, Signing, diff, history, merge, refs};
use crate::ops::hooks::{self, Event};
use crate::ops::liveness::{self, Liveness};
use crate::ops::scope::TeamScope;
use crate::store::roster::Host;
use crate::store::workspaces::{self, Workspace};

/// How often a merge is worked out, if the target keeps moving.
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
    /// What the agent has that the merge did not take.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// The worktree, if it was removed.
    pub removed: Option<Removed>,
}

/// Where an agent's work is.
pub enum Source {
    Local(Box<Workspace>),
    Remote { agent: Name, host: Host },
}

impl Source {
    pub fn agent(&self) -> &Name {
        match self {
            Self::Local(workspace) => &workspace.agent_name,
            Self::Remote { agent, .. } => agent,
        }
    }
}

/// The members on other hosts whose work this host may fetch. Only a team's home may.
pub fn remote_sources(team: &TeamScope) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    if let Some(fabric) = team.fabric()?
        && fabric.is_home()
    {
        for host in fabric.peers() {
            for agent in &host.agents {
                sources.push(Source::Remote { agent: agent.clone(), host: host.clone() });
            }
        }
    }
    Ok(sources)
}

/// Merges what `agent` has checked out, uncommitted files included, with a merge commit.
pub fn merge(team: &TeamScope, agent: &Name, options: &MergeOptions) -> Result<Merged> {
    let mut checker = Checker::for_command(team, options.check.as_deref())?;
    let remote = remote_sources(team)?.into_iter().find(|source| text::same_word(source.agent(), agent));
    let source = match remote {
        Some(source) => source,
        None => Source::Local(Box::new(lookup::get(team, agent)?)),
    };

    let merged = merge_source(team, &source, options, checker.as_mut())?;
    merged.ok_or_else(|| Error::not_found(format!("'{agent}' has no worktree on its host")))
}

/// `None` if an agent on another host turns out to have no worktree.
pub fn merge_source(
    team: &TeamScope,
    source: &Source,
    options: &MergeOptions,
    checker: Option<&mut Checker>,
) -> Result<Option<Merged>> {
    let agent = source.agent();
    let agents_branch = workspaces::branch_name(team.name(), agent);
    // The hook goes first, so that what it changes in the worktree is merged too.
    hooks::fire(team, Event::BeforeWorkspaceMerge, &[("agent_name", agent), ("branch", &agents_branch)]);

    let Some(mut merge) = PendingMerge::gather(team, source, options)? else { return Ok(None) };
    if merge.target == agents_branch {
        return Err(Error::invalid(format!("{agents_branch} is the branch of '{agent}' itself")));
    }

    let advance = merge.land(checker)?;
    let mut merged = Merged {
        agent: agent.clone(),
        target: merge.target.clone(),
        commit: None,
        files: Vec::new(),
        left_out: merge.work.left_out.clone(),
        removed: None,
    };
    if let Some(advance) = advance {
        merged.commit = Some(advance.to.to_string());
        merged.files =
            advance.changes.iter().map(|change| change.path.to_string_lossy().into_owned()).collect();
    }

    // The merge has happened, whatever becomes of the tidying.
    match merge.tidy() {
        Ok(removed) => merged.removed = removed,
        Err(error) => {
            tracing::warn!("the work of '{agent}' is merged, but its worktree is as it was: {error}");
        }
    }
    Ok(Some(merged))
}

/// An agent's work, in a repository on this host, and the branch that it is to land on.
struct PendingMerge<'a> {
    team: &'a TeamScope,
    source: &'a Source,
    options: &'a MergeOptions,
    repository: Repository,
    work: Work,
    /// Whether `work` is on the agent's branch, as far as it needs to be.
    is_settled: bool,
    target: String,
}

impl<'a> PendingMerge<'a> {
    /// `None` if an agent on another host has no worktree.
    fn gather(team: &'a TeamScope, source: &'a Source, options: &'a MergeOptions) -> Result<Option<Self>> {
        match source {
            Source::Local(workspace) => {
                let repository = lookup::repository(team, workspace);
                let work = work_of(team, workspace)?;
                let target = choose_target(source.agent(), options, workspace.default_target())?;
                let is_settled = work.uncommitted.is_none();
                Ok(Some(Self { team, source, options, repository, work, is_settled, target }))
            }
            Source::Remote { agent, host } => {
                let Some(fetched) = fetch::fetch(team, agent, host, options.repo.as_deref())? else {
                    return Ok(None);
                };
                let Fetched { repository, work, base_branch } = fetched;
                let target = choose_target(agent, options, base_branch.as_deref())?;
                Ok(Some(Self { team, source, options, repository, work, is_settled: true, target }))
            }
        }
    }

    /// Moves the target to a merge of the work, and gives that move. `None` if it had all the work already.
    fn land(&mut self, mut checker: Option<&mut Checker>) -> Result<Option<Advance>> {
        let repository = &self.repository.clone();
        let signing = repository.configured_signing()?;

        for _ in 0..ATTEMPTS {
            // With no check, the lock is held throughout, and other merges wait their turn. A check may
            // take minutes, so it runs without the lock, and others can spawn and merge meanwhile.
            let mut lock = None;
            if checker.is_none() {
                lock = Some(repository.lock()?);
            }

            let Some(advance) = self.work_out(signing)? else { return Ok(None) };
            if let Some(checker) = &mut checker {
                // The user should not wait for a check of what could not land anyway.
                branch::check_advance(repository, &advance)?;
                checker.check(repository, &advance.to, self.source.agent())?;
                lock = Some(repository.lock()?);
            }

            if self.try_to_advance(&advance)? {
                return Ok(Some(advance));
            }
            drop(lock);
        }
        Err(Error::refused(format!("{} keeps moving, so nothing was merged", self.target)).hint("try again"))
    }

    /// Neither the agent's git nor the user's takes our lock. False if either has moved on.
    fn try_to_advance(&mut self, advance: &Advance) -> Result<bool> {
        // Nothing is committed or saved for a merge that could not land anyway.
        let checkout = branch::check_advance(&self.repository, advance)?;
        if self.target_tip()? != advance.from || !self.settle()? {
            return Ok(false);
        }
        if let Some(checkout) = checkout {
            save_hidden_content(self.team, self.source.agent(), &checkout, &advance.from, &advance.changes)?;
        }
        branch::advance(&self.repository, advance)
    }

    /// Puts the commit of the uncommitted files on the agent's branch. False if the agent has used git
    /// meanwhile. Then its newer work takes the place of that commit, and is settled at once, so that a busy
    /// agent costs one more attempt and no more.
    fn settle(&mut self) -> Result<bool> {
        let (Source::Local(workspace), false) = (self.source, self.is_settled) else { return Ok(true) };
        self.is_settled = true;

        // We never move another branch than the agent's own. Nor need we, if the agent will not go on.
        let will_go_on =
            self.options.keep_worktree || liveness::of(self.team, &workspace.agent_name)? == Liveness::Alive;
        if !will_go_on && !can_adopt(workspace, &self.work) {
            return Ok(true);
        }

        if adopt(self.team, workspace, &self.work)? {
            return Ok(true);
        }
        self.work = adopted_work_of(self.team, workspace)?;
        Ok(false)
    }

    /// Makes the merge commit on the target's present tip, and moves no ref. `None` if there is no need.
    fn work_out(&self, signing: Signing) -> Result<Option<Advance>> {
        let Self { team, repository, target, .. } = self;
        let agent = self.source.agent();
        let work = &self.work.commit;

        let tip = self.target_tip()?;
        if history::is_ancestor(repository, work, tip.as_str())? {
            return Ok(None);
        }
        if history::merge_base(repository, &tip, work)?.is_none() {
            let dir = repository.dir().display();
            return Err(Error::refused(format!(
                "the work of '{agent}' shares no history with {target} in {dir}"
            ))
            .hint("name the right branch with --target, or repository with --repo"));
        }

        let trial = merge::trial(repository, &tip, work)?;
        if !trial.is_clean {
            return Err(self.conflict(&trial.conflicts));
        }
        let message = format!("Merge the work of {agent} (team {}) into {target}", team.name());
        let commit = repository.commit(&trial.tree, &[tip.clone(), work.clone()], &message, signing)?;
        let changes = diff::between_commits(repository, &tip, &commit)?;
        Ok(Some(Advance { branch: target.clone(), from: tip, to: commit, changes }))
    }

    /// Takes the target as a branch's name and nothing else, so `main~1` is not found.
    fn target_tip(&self) -> Result<CommitId> {
        let branches = branch::list(&self.repository)?;
        if let Some(target) = branches.iter().find(|branch| branch.name == self.target) {
            return Ok(target.tip.clone());
        }
        Err(Error::not_found(format!(
            "{} has no branch '{}' to merge into (see --target)",
            self.repository.dir().display(),
            text::one_line(&self.target, 100)
        ))
        .suggest(&self.target, branches.iter().map(|branch| branch.name.as_str())))
    }

    fn conflict(&self, files: &[String]) -> Error {
        let team = self.team.name();
        let agent = self.source.agent();
        let target = &self.target;
        let hint = match self.source {
            Source::Local(workspace) if workspace.base_branch == *target => format!(
                "run `clawteam workspace sync {team} {agent}`, resolve them in its worktree and commit, \
                 then merge again"
            ),
            Source::Local(_) => {
                let target = text::shell_word(target);
                format!("run `git merge {target}` in its worktree and resolve them, then merge again")
            }
            Source::Remote { .. } => {
                format!("resolve them here with `git merge {}`", OwnRef::Fetched.of(team, agent))
            }
        };

        let files = text::brief_list(files, ", ");
        let message =
            format!("the work of '{agent}' conflicts with {target}, so nothing was changed: {files}");
        Error::refused(message).hint(hint)
    }

    /// Notes that the work has landed, and removes the worktree if nobody needs that. One on another host
    /// is never removed.
    fn tidy(&self) -> Result<Option<Removed>> {
        let Self { team, repository, work, .. } = self;
        let workspace: &Workspace = match self.source {
            Source::Local(workspace) => workspace,
            Source::Remote { agent, host } => {
                fetch::finish(team, repository, agent, host, &work.commit)?;
                return Ok(None);
            }
        };
        let agent = &workspace.agent_name;

        let shows_as_merged = self.target == workspace.base_branch && can_adopt(workspace, work);
        if !shows_as_merged {
            refs::set(repository, &OwnRef::Merged.of(team.name(), agent), &work.commit)?;
        }

        if self.options.keep_worktree {
            return Ok(None);
        }
        Ok(remove_idle(team, slice::from_ref(agent))?.removed.pop())
    }
}

fn choose_target(agent: &Name, options: &MergeOptions, base_branch: Option<&str>) -> Result<String> {
    match (&options.target, base_branch) {
        (Some(typed), _) => Ok(typed.trim().trim_start_matches("refs/heads/").to_owned()),
        (None, Some(base_branch)) => Ok(base_branch.to_owned()),
        (None, None) => Err(Error::invalid(format!("the worktree of '{agent}' did not start from a branch"))
            .hint("name one to merge into with --target")),
    }
}
