//! Where agents get in each other's way, found by trial merges that leave no trace.
//!
//! A host compares its own worktrees. Home has every result, so it adds those that are not merged. Git runs a
//! few times for each piece of work, and once for all the trials.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use super::changes::changed_files;
use super::handed_in::{self, BoardWork, Results, Unmerged};
use super::lineage::Lineage;
use super::lookup;
use crate::base::{Name, Result, text, typed_as_word};
use crate::git::{CommitId, Repository, Signing, Worktree, capture, merge};
use crate::ops::scope::TeamScope;
use crate::ops::{code, network};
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

/// What one host has found.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub conflicts: Vec<Conflict>,
    /// The agents here that have changes which are in no result.
    pub unfinished: Vec<Name>,
    /// The results that could not be tried, in sentences.
    pub unseen: Vec<String>,
}

/// What one agent has changed, in its worktree or in a result.
struct Work {
    agent: Name,
    /// All of it, uncommitted files included.
    commit: CommitId,
    /// The commits of it that its base lacks.
    commits: HashSet<CommitId>,
    /// The files that the agent has changed itself, each with the commits that do so.
    own_changes: BTreeMap<String, Vec<CommitId>>,
    /// The files that only the results which it builds on have changed.
    inherited_files: BTreeSet<String>,
    /// Whether it has a change that is in no result.
    is_unfinished: bool,
    base: CommitId,
    base_branch: String,
}

/// What is to be compared in one repository.
#[derive(Default)]
struct Group {
    workspaces: Vec<Workspace>,
    results: Vec<Unmerged>,
}

/// Tries each piece of work that this host has against its base, and against the others that change the
/// same files.
pub fn find_conflicts(team: &TeamScope) -> Result<Findings> {
    let workspaces = lookup::list(team)?;
    let is_home = network::is_home(team)?;
    // Every overview asks, so a team with no code here is spared another reading of its board.
    if workspaces.is_empty() && (!is_home || code::repositories::list(team)?.is_empty()) {
        return Ok(Findings::default());
    }
    let board = handed_in::board_work(team);
    let results = if is_home { handed_in::find_results(team, &board)? } else { Results::default() };
    let mut findings = Findings { unseen: describe_unseen(&results), ..Findings::default() };

    let mut groups = BTreeMap::<PathBuf, Group>::new();
    for workspace in workspaces {
        groups.entry(workspace.repo_root.clone()).or_default().workspaces.push(workspace);
    }
    for result in results.unmerged {
        groups.entry(result.repository.dir().to_owned()).or_default().results.push(result);
    }

    for (root, group) in groups {
        look_in_repository(team, &root, group, &board, &mut findings)?;
    }
    Ok(findings)
}

fn describe_unseen(results: &Results) -> Vec<String> {
    let mut unseen = Vec::new();
    for (tasks, why) in [(&results.lost, "home lacks"), (&results.without_base, "home has no base for")] {
        if !tasks.is_empty() {
            unseen.push(format!("results that {why} ({})", text::brief_list(tasks, ", ")));
        }
    }
    unseen
}

fn look_in_repository(
    team: &TeamScope,
    root: &Path,
    group: Group,
    board: &BoardWork,
    findings: &mut Findings,
) -> Result<()> {
    let Group { workspaces, mut results } = group;
    let scratch = lookup::repository_at(team, root).scratch()?;

    let mut all_work = Vec::new();
    for work in lookup::ask_each(&workspaces, |workspace| read_worktree(team, &scratch, workspace, board)) {
        all_work.extend(work?);
    }
    findings.unfinished.extend(all_work.iter().filter(|work| work.is_unfinished).map(Work::agent));

    // A worktree stands for the results of its own agent that it holds.
    results.retain(|result| {
        !all_work.iter().any(|work| work.agent == result.agent && work.commits.contains(&result.commit))
    });
    for (result, work) in results.iter().zip(lookup::ask_each(&results, |result| read_result(result, board)))
    {
        match work {
            Ok(work) => all_work.push(work),
            // What one agent has handed in must not hide everybody's conflicts.
            Err(error) => findings.unseen.push(format!("a result of {} ({})", result.agent, error.message)),
        }
    }

    all_work.retain(|work| !work.own_changes.is_empty());
    findings.conflicts.extend(try_merges(&scratch, &all_work)?);
    Ok(())
}

/// `None` if the agent has changed nothing.
fn read_worktree(
    team: &TeamScope,
    scratch: &Repository,
    workspace: &Workspace,
    board: &BoardWork,
) -> Result<Option<Work>> {
    let files = changed_files(team, workspace)?;
    let mut commit = lookup::head(team, workspace)?;
    if files.is_empty() {
        return Ok(None);
    }
    if workspace.is_present() {
        let capture = capture::take(&Worktree::at(scratch, &workspace.worktree_path)?)?;
        if capture.on_disk != capture.committed {
            // With the name, two agents that make the same edit in the same second get different commits.
            let message = format!("Trial of {}", workspace.agent_name);
            commit = scratch.commit(&capture.on_disk, &[commit], &message, Signing::Unsigned)?;
        }
    }

    let agent = &workspace.agent_name;
    let lineage = Lineage::read(scratch, agent, &commit, &lookup::bases(team, workspace)?, &board.attempts)?;
    let base = lookup::team_base(team, workspace)?;
    Ok(Some(Work::new(agent, commit, files, &lineage, base, &workspace.base_branch)))
}

fn read_result(result: &Unmerged, board: &BoardWork) -> Result<Work> {
    let files = result.changed_files()?;
    let lineage = result.lineage(&board.attempts)?;
    Ok(Work::new(
        &result.agent,
        result.commit.clone(),
        files,
        &lineage,
        result.base.clone(),
        &result.base_branch,
    ))
}

impl Work {
    /// `files` are all that differ from where it left its base.
    fn new(
        agent: &Name,
        commit: CommitId,
        files: BTreeSet<String>,
        lineage: &Lineage,
        base: CommitId,
        base_branch: &str,
    ) -> Self {
        let inherited_files = lineage.inherited_files();
        let mut commits_by_file = lineage.own_changes();

        let mut own_changes = BTreeMap::new();
        for file in files.difference(&inherited_files) {
            // A log names no file that only a merge commit changes.
            let commits = commits_by_file.remove(file).unwrap_or_else(|| vec![commit.clone()]);
            own_changes.insert(file.clone(), commits);
        }

        let commits = lineage.commits().iter().map(|entry| entry.commit.clone()).collect();
        let is_unfinished = lineage.has_unfinished_changes();
        let base_branch = base_branch.to_owned();
        Self {
            agent: agent.clone(),
            commit,
            commits,
            own_changes,
            inherited_files,
            is_unfinished,
            base,
            base_branch,
        }
    }

    fn agent(&self) -> Name {
        self.agent.clone()
    }

    /// The files in which it has a change of its own that `other` lacks.
    fn files_new_to(&self, other: &Self) -> BTreeSet<&str> {
        let mut files = BTreeSet::new();
        for (file, commits) in &self.own_changes {
            if commits.iter().any(|commit| !other.commits.contains(commit)) {
                files.insert(file.as_str());
            }
        }
        files
    }
}

/// Two pieces of work whose merge could fail.
struct Pair<'a> {
    one: &'a Work,
    other: &'a Work,
    /// The files that each has changed without knowing of the other.
    shared_files: Vec<&'a str>,
}

fn try_merges(scratch: &Repository, all_work: &[Work]) -> Result<Vec<Conflict>> {
    let mut pairs = Vec::new();
    for (position, one) in all_work.iter().enumerate() {
        pairs.extend(all_work[position + 1..].iter().filter_map(|other| Pair::of(one, other)));
    }

    let with_base = all_work.iter().map(|work| [&work.base, &work.commit]);
    let with_each_other = pairs.iter().map(|pair| [&pair.one.commit, &pair.other.commit]);
    let merges: Vec<[&CommitId; 2]> = with_base.chain(with_each_other).collect();
    let conflicting = merge::conflicts_of_each(scratch, &merges)?;
    let (of_bases, of_pairs) = conflicting.split_at(all_work.len());

    let mut conflicts = Vec::new();
    for (work, files) in all_work.iter().zip(of_bases) {
        for file in files.iter().filter(|file| !work.inherited_files.contains(*file)) {
            conflicts.push(Conflict {
                file: file.clone(),
                agents: vec![work.agent()],
                severity: Severity::High,
                description: format!("{} conflicts with {}", work.agent, work.base_branch),
            });
        }
    }
    for (pair, files) in pairs.iter().zip(of_pairs) {
        conflicts.extend(pair.conflicts(files));
    }
    Ok(conflicts)
}

impl<'a> Pair<'a> {
    /// `None` if they keep out of each other's way.
    fn of(one: &'a Work, other: &'a Work) -> Option<Self> {
        let files_of_one = one.files_new_to(other);
        let files_of_other = other.files_new_to(one);
        let shared_files: Vec<&str> = files_of_one.intersection(&files_of_other).copied().collect();

        let could_conflict = !shared_files.is_empty()
            || has_file_where_other_has_folder(&files_of_one, &files_of_other)
            || has_file_where_other_has_folder(&files_of_other, &files_of_one);
        could_conflict.then_some(Self { one, other, shared_files })
    }

    /// `conflicting` are the files on which their merge fails.
    fn conflicts(&self, conflicting: &[String]) -> Vec<Conflict> {
        let Self { one, other, shared_files } = self;
        let who = if one.agent == other.agent {
            format!("two lines of work of {}", one.agent)
        } else {
            format!("{} and {}", one.agent, other.agent)
        };
        let conflict = |file: &str, severity, what: &str| Conflict {
            file: file.to_owned(),
            agents: vec![one.agent(), other.agent()],
            severity,
            description: format!("{who} {what}"),
        };

        let mut conflicts = Vec::new();
        for file in conflicting {
            // That one is reported of the agent whose change it is.
            let is_inherited = one.inherited_files.contains(file) || other.inherited_files.contains(file);
            if !is_inherited {
                conflicts.push(conflict(file, Severity::High, "conflict"));
            }
        }
        for file in shared_files {
            if !conflicting.iter().any(|conflicting| conflicting == file) {
                conflicts.push(conflict(file, Severity::Medium, "both changed it, and it merges cleanly"));
            }
        }
        conflicts
    }
}

fn has_file_where_other_has_folder(one: &BTreeSet<&str>, other: &BTreeSet<&str>) -> bool {
    other.iter().any(|file| {
        let mut folders = file.match_indices('/').map(|(slash, _)| &file[..slash]);
        folders.any(|folder| one.contains(folder))
    })
}
