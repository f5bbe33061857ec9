//! Where the agents on this host get in each other's way, found by trial merges that leave no trace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use super::changes::changed_files;
use super::lookup;
use crate::base::{Name, Result, typed_as_word};
use crate::git::{CommitId, Repository, Signing, Worktree, capture, merge};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::Workspace;

/// How much two changes to one file matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)] // The worst sorts first.
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    /// A trial merge fails.
    High,
    /// They merge cleanly.
    Medium,
}
typed_as_word!(Severity, "severity");

/// A file that two agents have changed, or on which one conflicts with its base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    /// Its path in the repository.
    pub file: String,
    /// The two agents, or the one.
    pub agents: Vec<Name>,
    /// Whether a merge would fail on it.
    pub severity: Severity,
    /// The same in a sentence.
    pub description: String,
}

/// What one agent has changed.
struct AgentWork {
    agent: Name,
    files: BTreeSet<String>,
    /// All of it, uncommitted files included.
    commit: CommitId,
    conflicts_with_base: Vec<Conflict>,
}

/// Tries each agent's work against its base, and against each agent that changed the same files.
/// Real conflicts come first.
pub fn conflicts(team: &TeamScope) -> Result<Vec<Conflict>> {
    let mut by_repository = BTreeMap::<PathBuf, Vec<Workspace>>::new();
    for workspace in lookup::list(team)? {
        by_repository.entry(workspace.repo_root.clone()).or_default().push(workspace);
    }

    let mut conflicts = Vec::new();
    for (root, workspaces) in &by_repository {
        conflicts.extend(conflicts_in_repository(team, root, workspaces)?);
    }
    conflicts.sort_by(|one, other| (one.severity, &one.file).cmp(&(other.severity, &other.file)));
    Ok(conflicts)
}

fn conflicts_in_repository(team: &TeamScope, root: &Path, workspaces: &[Workspace]) -> Result<Vec<Conflict>> {
    let scratch = lookup::repository_at(team, root).scratch()?;
    let mut all_work = Vec::new();
    for work in lookup::ask_each(workspaces, |workspace| read_work(team, &scratch, workspace)) {
        all_work.extend(work?);
    }

    let mut conflicts = Vec::new();
    for (position, one) in all_work.iter().enumerate() {
        conflicts.extend(one.conflicts_with_base.iter().cloned());
        for other in &all_work[position + 1..] {
            conflicts.extend(conflicts_between(&scratch, one, other)?);
        }
    }
    Ok(conflicts)
}

/// `None` if the agent has changed nothing.
fn read_work(team: &TeamScope, scratch: &Repository, workspace: &Workspace) -> Result<Option<AgentWork>> {
    let files = changed_files(team, workspace)?;
    let mut commit = lookup::head(team, workspace)?;
    if files.is_empty() {
        return Ok(None);
    }
    if workspace.is_present() {
        let on_disk = capture::take(&Worktree::at(scratch, &workspace.worktree_path)?)?.on_disk;
        commit = scratch.commit(&on_disk, &[commit], "Trial", Signing::Unsigned)?;
    }

    let agent = &workspace.agent_name;
    let base = lookup::base(team, workspace)?;
    let mut conflicts_with_base = Vec::new();
    for file in merge::trial(scratch, &base, &commit)?.conflicts {
        conflicts_with_base.push(Conflict {
            file,
            agents: vec![agent.clone()],
            severity: Severity::High,
            description: format!("{agent} conflicts with {}", workspace.base_branch),
        });
    }
    Ok(Some(AgentWork { agent: agent.clone(), files, commit, conflicts_with_base }))
}

fn conflicts_between(scratch: &Repository, one: &AgentWork, other: &AgentWork) -> Result<Vec<Conflict>> {
    // A trial costs a run of git for each pair of agents, so it is made only where it could fail.
    let could_conflict = !one.files.is_disjoint(&other.files)
        || has_file_where_other_has_folder(one, other)
        || has_file_where_other_has_folder(other, one);
    if !could_conflict {
        return Ok(Vec::new());
    }
    let conflicting = merge::trial(scratch, &one.commit, &other.commit)?.conflicts;

    let conflict = |file: &String, severity, what: &str| Conflict {
        file: file.clone(),
        agents: vec![one.agent.clone(), other.agent.clone()],
        severity,
        description: format!("{} and {} {what}", one.agent, other.agent),
    };
    let mut conflicts = Vec::new();
    for file in &conflicting {
        conflicts.push(conflict(file, Severity::High, "conflict"));
    }
    for file in one.files.intersection(&other.files) {
        if !conflicting.contains(file) {
            conflicts.push(conflict(file, Severity::Medium, "both changed it, and it merges cleanly"));
        }
    }
    Ok(conflicts)
}

fn has_file_where_other_has_folder(one: &AgentWork, other: &AgentWork) -> bool {
    other.files.iter().any(|file| {
        let mut folders = file.match_indices('/').map(|(slash, _)| &file[..slash]);
        folders.any(|folder| one.files.contains(folder))
    })
}
