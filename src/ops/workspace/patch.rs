//! The change of a task or of an agent, for someone to review.
//!
//! A [`Patch`] knows its files at once. Its text stays in git until it is read, so it may be of any size.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::slice;

use serde::{Deserialize, Serialize};

use super::{locate, lookup};
use crate::base::{Error, Name, Result, TaskId};
use crate::git::diff::FileChange;
use crate::git::fork::Fork;
use crate::git::patch::{self, Binaries};
use crate::git::{CommitId, LeftOut, Repository, Worktree, capture, history};
use crate::ops::scope::TeamScope;
use crate::ops::tasks::GetTask;
use crate::ops::{code, network};
use crate::store::tasks::{Attempt, AttemptState, Status, Task};

/// What a task or an agent has changed.
#[derive(Serialize)]
pub struct Patch {
    /// The task, if it is a task's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// The files of all its parts. A renamed file counts as one deleted and one added.
    pub files: Vec<FileChange>,
    /// Oldest first. A task has one for each attempt that is shown, and an agent has just one.
    pub parts: Vec<PatchPart>,
    /// What is in the agent's worktree, and would be in no commit of ours.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
}

/// One agent's share of a [`Patch`].
#[derive(Serialize)]
pub struct PatchPart {
    /// Whose it is.
    pub agent: Name,
    /// What has become of it, if it is an attempt at a task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<AttemptState>,
    /// Its newest commit.
    pub commit: CommitId,
    /// The files that it changes.
    pub files: Vec<FileChange>,
    #[serde(skip)]
    text: PatchText,
}

/// Where a part's text is.
enum PatchText {
    InGit {
        fork: Fork,
        /// The commit again, or a tree that also has the uncommitted files.
        tip: String,
    },
    /// On another host, from which this fetches it.
    Elsewhere(Box<dyn Fn(Binaries) -> Result<Vec<u8>> + Send + Sync>),
}

/// All of an agent's [`Patch`] but its text.
#[derive(Serialize, Deserialize)]
pub struct PatchOutline {
    agent: Name,
    commit: CommitId,
    files: Vec<FileChange>,
    left_out: Vec<LeftOut>,
}

impl PatchOutline {
    pub fn of(team: &TeamScope, agent: &Name) -> Result<Self> {
        let (part, left_out) = agent_part(team, agent)?;
        Ok(Self { agent: part.agent, commit: part.commit, files: part.files, left_out })
    }

    pub fn with_text(self, fetch: impl Fn(Binaries) -> Result<Vec<u8>> + Send + Sync + 'static) -> Patch {
        let Self { agent, commit, files, left_out } = self;
        let part =
            PatchPart { agent, state: None, commit, files, text: PatchText::Elsewhere(Box::new(fetch)) };
        Patch::new(None, vec![part], left_out)
    }
}

impl Patch {
    fn new(task: Option<TaskId>, parts: Vec<PatchPart>, left_out: Vec<LeftOut>) -> Self {
        let mut totals = BTreeMap::<&str, FileChange>::new();
        for change in parts.iter().flat_map(|part| &part.files) {
            let unchanged = || FileChange { file: change.file.clone(), insertions: 0, deletions: 0 };
            let total = totals.entry(&change.file).or_insert_with(unchanged);
            total.insertions += change.insertions;
            total.deletions += change.deletions;
        }
        Self { task, files: totals.into_values().collect(), parts, left_out }
    }

    /// The line that says whose `part` is. `None` if the patch is one result, or one worktree.
    pub fn heading(&self, part: &PatchPart) -> Option<String> {
        let what = match part.state? {
            AttemptState::HandedIn if self.parts.len() == 1 => return None,
            AttemptState::HandedIn => "Handed in by",
            AttemptState::Left => "Left unfinished by",
            AttemptState::Returned => "Sent back to",
        };
        Some(format!("# {what} {}: commit {}\n", part.agent, part.commit.short()))
    }

    /// Hands `take` each line of the patch with its line break, until it breaks off. A very long line comes
    /// in pieces. An agent wrote these bytes, so they may steer a terminal.
    pub fn read_lines<B>(
        &self,
        binaries: Binaries,
        mut take: impl FnMut(&[u8]) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>> {
        for part in &self.parts {
            let mut flow = match self.heading(part) {
                Some(heading) => take(heading.as_bytes()),
                None => ControlFlow::Continue(()),
            };
            if flow.is_continue() {
                flow = match &part.text {
                    PatchText::InGit { fork, tip } => patch::read_lines(fork, tip, binaries, &mut take)?,
                    PatchText::Elsewhere(fetch) => {
                        fetch(binaries)?.split_inclusive(|byte| *byte == b'\n').try_for_each(&mut take)
                    }
                };
            }
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// All that `agent` has and its base lacks, with its uncommitted and untracked files.
pub fn agent_patch(team: &TeamScope, agent: &Name) -> Result<Patch> {
    let (part, left_out) = agent_part(team, agent)?;
    Ok(Patch::new(None, vec![part], left_out))
}

fn agent_part(team: &TeamScope, agent: &Name) -> Result<(PatchPart, Vec<LeftOut>)> {
    let workspace = lookup::get(team, agent)?;
    // Git runs in the user's checkout, so that no attributes of the agent's pass a file off as binary.
    let scratch = lookup::repository(team, &workspace).scratch()?;
    let commit = lookup::head(team, &workspace)?;

    let mut tip = commit.to_string();
    let mut left_out = Vec::new();
    if workspace.is_present() {
        let capture = capture::take(&Worktree::at(&scratch, &workspace.worktree_path)?)?;
        tip = capture.on_disk.as_str().to_owned();
        left_out = capture.left_out;
    }

    let fork = lookup::fork(team, &workspace, &scratch, commit.as_str())?;
    let files = fork.committed_changes(&tip)?;
    let part = PatchPart {
        agent: workspace.agent_name,
        state: None,
        commit,
        files,
        text: PatchText::InGit { fork, tip },
    };
    Ok((part, left_out))
}

/// A task's own change: its result, after the earlier attempts which that holds. With no result, it is
/// every attempt. Commits that this host lacks are fetched into `repo`, or into the usual repository.
pub fn task_patch(team: &TeamScope, id: &TaskId, repo: Option<&Path>) -> Result<Patch> {
    let task = network::run(team, GetTask { id: id.clone() })?;
    let mut attempts = task.attempts();
    if attempts.is_empty() {
        return Err(nothing_on_record(team, &task));
    }

    if let Some(result) = task.result().or(task.handed_in()) {
        let repository = repository_with(team, &task, &result.commit, repo)?;
        attempts = held_by(&repository, attempts, &result)?;
        attempts.push(result);
    }

    let mut parts = Vec::<PatchPart>::new();
    for Attempt { agent, state, commit, mut builds_on, .. } in attempts {
        let repository = repository_with(team, &task, &commit, repo)?;
        // An agent may have merged an earlier attempt by hand, which must not be shown twice.
        builds_on.extend(parts.iter().map(|earlier| earlier.commit.clone()));

        let fork = Fork::of_commits(&repository, &commit, &builds_on)?;
        let tip = commit.to_string();
        let files = fork.committed_changes(&tip)?;
        parts.push(PatchPart {
            agent,
            state: Some(state),
            commit,
            files,
            text: PatchText::InGit { fork, tip },
        });
    }
    Ok(Patch::new(Some(task.id), parts, Vec::new()))
}

/// Those of `attempts`, other than `result`, that it has grown out of.
fn held_by(repository: &Repository, attempts: Vec<Attempt>, result: &Attempt) -> Result<Vec<Attempt>> {
    let mut held = Vec::new();
    for attempt in attempts {
        if attempt.id != result.id
            && has(repository, &attempt.commit)?
            && history::is_ancestor(repository, &attempt.commit, result.commit.as_str())?
        {
            held.push(attempt);
        }
    }
    Ok(held)
}

fn has(repository: &Repository, commit: &CommitId) -> Result<bool> {
    Ok(!history::known(repository, slice::from_ref(commit))?.is_empty())
}

/// A repository that has `commit`, if need be by a fetch from home.
fn repository_with(
    team: &TeamScope,
    task: &Task,
    commit: &CommitId,
    named: Option<&Path>,
) -> Result<Repository> {
    let wanted = slice::from_ref(commit);
    if named.is_none()
        && let Some((open, _)) = code::repositories::sharing_any(team, wanted)?
    {
        return Ok(open.repository);
    }

    let repository = locate::repository_to_use(team, named)?;
    let missing = code::fetch(team, &repository, wanted, None)?;
    if !missing.foreign.is_empty() {
        let dir = repository.dir().display();
        return Err(Error::refused(format!("task {} was done in another repository than {dir}", task.id))
            .hint("name a clone of that one with --repo"));
    }
    if !missing.lost.is_empty() {
        return Err(Error::not_found(format!(
            "commit {} of task {} is not at home",
            commit.short(),
            task.id
        ))
        .hint("run this in the clone that has it"));
    }
    Ok(repository)
}

fn nothing_on_record(team: &TeamScope, task: &Task) -> Error {
    let error = Error::not_found(format!("task {} has no commit on record", task.id));
    let name = team.name();
    match (task.status, task.worker()) {
        (Status::InProgress | Status::Completed, Some(worker)) => error.hint(format!(
            "if '{worker}' has a worktree, `clawteam workspace diff {name} {worker}` shows its work"
        )),
        (Status::Completed, None) => error.hint("it was completed by nobody who had a worktree"),
        _ => error.hint(format!("nobody has worked on it; `clawteam task get {name} {}` shows it", task.id)),
    }
}
