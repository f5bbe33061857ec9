//! What the agents on this host have changed, and where they get in each other's way.

use std::collections::{BTreeMap, BTreeSet};

use clawteam_transport::side_by_side;
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::git::{self, Git};
use crate::{Error, Name, Result, Team, text};

const GIT_COMMANDS_AT_ONCE: usize = 8;
/// A prompt tells of only so many teammates, the newest.
const TEAMMATES_DESCRIBED: usize = 12;

/// An agent's commits, against the point where it left its base.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Diff {
    pub agent: Name,
    pub branch: String,
    pub base_branch: String,
    pub files_changed: Vec<String>,
    pub insertions: usize,
    pub deletions: usize,
    /// A line for each file.
    pub diff_stat: String,
    pub commit_count: usize,
    /// Files with changes that are in no commit, and so not counted above.
    pub uncommitted: Vec<String>,
    /// All of it in a sentence.
    pub summary: String,
}

/// Where a worktree stands.
#[derive(Clone, Debug, Serialize)]
pub struct WorkspaceStatus {
    /// The worktree.
    #[serde(flatten)]
    pub workspace: Workspace,
    /// The branch that is really checked out; `None` if `HEAD` is detached.
    pub checked_out: Option<String>,
    /// A merge, rebase or the like that is under way.
    pub operation: Option<&'static str>,
    /// Commits that have not landed.
    pub unmerged_commits: usize,
    /// Commits on the base that it lacks.
    pub behind: usize,
    /// Its changes.
    pub diff: Diff,
}

/// A commit on an agent's branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Commit {
    pub agent: Name,
    pub hash: String,
    /// Its subject.
    pub message: String,
    pub timestamp: String,
    pub files: Vec<String>,
}

/// How much two changes to one file matter.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Severity {
    /// A trial merge fails.
    High,
    /// They merge cleanly.
    Medium,
}
crate::base::typed_as_word!(Severity, "severity");

/// A file that two agents have changed, or on which one conflicts with its base.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Conflict {
    pub file: String,
    pub agents: Vec<Name>,
    pub severity: Severity,
    pub description: String,
}

/// `(insertions, deletions, file)` for each file in the answer to a command given `--numstat -z`.
fn numstat(git: &Git, arguments: &[&str]) -> Result<Vec<(usize, usize, String)>> {
    let line = |record: &Vec<u8>| match git::as_text(record).splitn(3, '\t').collect::<Vec<_>>()[..] {
        // A binary file has `-` for both.
        [added, removed, file] => {
            Some((added.parse().unwrap_or(0), removed.parse().unwrap_or(0), file.to_owned()))
        }
        _ => None,
    };
    Ok(git.records(arguments)?.iter().filter_map(line).collect())
}

fn for_each<T: Send>(workspaces: &[Workspace], look: impl Fn(&Workspace) -> T + Sync) -> Vec<T> {
    workspaces.chunks(GIT_COMMANDS_AT_ONCE).flat_map(|batch| side_by_side(batch, &look)).collect()
}

impl Team {
    /// How many of `agent`'s commits have not landed by any kind of merge; 0 if it has no worktree.
    pub fn unmerged_commits(&self, agent: &Name) -> Result<usize> {
        let Some(workspace) = self.find_workspace(agent)? else { return Ok(0) };
        let (git, head) = (self.repository_of(&workspace), self.head_of(&workspace)?);
        let (base, merged_at_home) = (workspace.base(), self.own_ref("merged", agent));
        let count = git.count(&["--ignore-missing", &head, "--not", &base, &merged_at_home])?;
        Ok(if count > 0 && git.has_landed(&head, &base)? { 0 } else { count })
    }

    pub(super) fn base_of(&self, workspace: &Workspace) -> Result<String> {
        self.repository_of(workspace).resolve(&workspace.base())?.ok_or_else(|| {
            let (base, agent) = (&workspace.base_branch, &workspace.agent_name);
            Error::not_found(format!("the branch {base}, which '{agent}' started from, is gone"))
                .hint("create it again, or merge the work elsewhere with --target")
        })
    }

    /// What `agent` has changed.
    pub fn workspace_diff(&self, agent: &Name) -> Result<Diff> {
        let workspace = self.workspace(agent)?;
        let (git, base, head) =
            (self.repository_of(&workspace), self.base_of(&workspace)?, self.head_of(&workspace)?);
        let files =
            numstat(&git, &["diff-tree", "-r", "--numstat", "-z", "--merge-base", &base, &head, "--"])?;
        let (insertions, deletions) = files.iter().fold((0, 0), |sum, file| (sum.0 + file.0, sum.1 + file.1));
        let commit_count = git.count(&[&head, "--not", &base])?;
        let changes =
            if workspace.is_present() { self.checkout_of(&workspace)?.status(&[])? } else { Vec::new() };
        let mut summary = format!(
            "{}: {}, {} changed, +{insertions} -{deletions}",
            workspace.agent_name,
            text::count(commit_count, "commit"),
            text::count(files.len(), "file")
        );
        if !changes.is_empty() {
            summary += &format!(", {} uncommitted", text::count(changes.len(), "file"));
        }
        Ok(Diff {
            agent: workspace.agent_name,
            branch: workspace.branch_name,
            base_branch: workspace.base_branch,
            diff_stat: files
                .iter()
                .map(|(added, removed, file)| format!("{file} | +{added} -{removed}\n"))
                .collect(),
            files_changed: files.into_iter().map(|(_, _, file)| file).collect(),
            uncommitted: changes.iter().map(|change| change.path.to_string_lossy().into_owned()).collect(),
            insertions,
            deletions,
            commit_count,
            summary,
        })
    }

    /// Where `agent`'s worktree stands.
    pub fn workspace_status(&self, agent: &Name) -> Result<WorkspaceStatus> {
        let workspace = self.workspace(agent)?;
        let checkout = self.checkout_of(&workspace)?;
        Ok(WorkspaceStatus {
            diff: self.workspace_diff(agent)?,
            checked_out: checkout.lookup(&["symbolic-ref", "--quiet", "--short", "HEAD"])?,
            operation: checkout.operation()?,
            unmerged_commits: self.unmerged_commits(agent)?,
            behind: checkout.count(&[&workspace.base(), "--not", "HEAD"])?,
            workspace,
        })
    }

    /// Files that git tracks and the agent has changed, committed or not. One git command.
    fn tracked_changes(&self, workspace: &Workspace) -> Result<BTreeSet<String>> {
        let (base, branch) = (workspace.base(), workspace.branch_ref());
        let files = match self.checkout_of(workspace) {
            Ok(checkout) => {
                numstat(&checkout, &["diff-index", "--numstat", "-z", "--merge-base", &base, "--"])
            }
            Err(_) => numstat(
                &self.repository_of(workspace),
                &["diff-tree", "-r", "--numstat", "-z", "--merge-base", &base, &branch, "--"],
            ),
        };
        let files = files.map_err(|error| self.base_of(workspace).err().unwrap_or(error))?;
        Ok(files.into_iter().map(|(_, _, file)| file).collect())
    }

    fn changes(&self, workspace: &Workspace) -> Result<BTreeSet<String>> {
        let mut files = self.tracked_changes(workspace)?;
        if let Ok(checkout) = self.checkout_of(workspace) {
            let new = checkout.records(&["ls-files", "-z", "--others", "--exclude-standard"])?;
            files.extend(new.iter().map(|file| git::as_text(file)));
        }
        Ok(files)
    }

    /// Each file that has been changed, committed or not, with the agents that changed it.
    pub fn file_owners(&self) -> Result<BTreeMap<String, Vec<Name>>> {
        let (workspaces, mut owners) = (self.workspaces()?, BTreeMap::<_, Vec<_>>::new());
        for (workspace, files) in
            workspaces.iter().zip(for_each(&workspaces, |workspace| self.changes(workspace)))
        {
            files?
                .into_iter()
                .for_each(|file| owners.entry(file).or_default().push(workspace.agent_name.clone()));
        }
        Ok(owners)
    }

    /// The agents' newest commits that their bases lack, newest first.
    pub fn workspace_log(&self, limit: usize) -> Result<Vec<Commit>> {
        let log = |workspace: &Workspace| {
            let range = format!("{}..{}", self.base_of(workspace)?, self.head_of(workspace)?);
            let limit = format!("--max-count={}", limit.min(i32::MAX as usize));
            // No path starts with a slash, which therefore marks a commit.
            let options =
                ["log", "-z", "--name-only", "--no-renames", "--no-show-signature", "--format=/%H %at %s"];
            let mut commits = Vec::<Commit>::new();
            for record in
                self.repository_of(workspace).records(&[&options[..], &[&limit, &range, "--"]].concat())?
            {
                let record = git::as_text(&record);
                if let Some(mut fields) = record.strip_prefix('/').map(|header| header.splitn(3, ' ')) {
                    let mut next = || fields.next().unwrap_or_default().to_owned();
                    let (hash, time) = (
                        next(),
                        next().parse().ok().and_then(|time| jiff::Timestamp::from_second(time).ok()),
                    );
                    let (agent, timestamp) =
                        (workspace.agent_name.clone(), time.unwrap_or_default().to_string());
                    commits.push(Commit { agent, hash, timestamp, message: next(), files: Vec::new() });
                } else if let Some(commit) = commits.last_mut() {
                    commit.files.push(record.strip_prefix('\n').unwrap_or(&record).to_owned());
                }
            }
            Ok(commits)
        };
        let mut commits =
            for_each(&self.workspaces()?, log).into_iter().collect::<Result<Vec<_>>>()?.concat();
        commits.sort_by(|one, other| other.timestamp.cmp(&one.timestamp));
        commits.truncate(limit);
        Ok(commits)
    }

    /// Tries each agent's work, uncommitted files included, against its base and against each agent
    /// that changed the same files. Real conflicts come first.
    pub fn conflicts(&self) -> Result<Vec<Conflict>> {
        let mut by_repository = BTreeMap::<_, Vec<_>>::new();
        for workspace in self.workspaces()? {
            by_repository.entry(workspace.repo_root.clone()).or_default().push(workspace);
        }
        let found = by_repository.values().map(|workspaces| self.conflicts_among(workspaces));
        let mut found = found.collect::<Result<Vec<_>>>()?.concat();
        found.sort_by(|one, other| (one.severity, &one.file).cmp(&(other.severity, &other.file)));
        Ok(found)
    }

    fn conflicts_among(&self, workspaces: &[Workspace]) -> Result<Vec<Conflict>> {
        let (git, _scratch) = self.repository_of(&workspaces[0]).scratch()?;
        let look = |workspace: &Workspace| {
            let (files, mut commit) = (self.changes(workspace)?, self.head_of(workspace)?);
            if files.is_empty() {
                return Ok(None);
            }
            if workspace.is_present() {
                let tree = git.in_worktree(&workspace.worktree_path).capture()?.tree;
                commit = git.commit(&tree, &[&commit], "Trial", &[])?;
            }
            let against_base = git.trial_merge(&self.base_of(workspace)?, &commit)?.conflicts;
            Ok(Some((workspace.clone(), files, commit, against_base)))
        };
        let active: Vec<_> =
            for_each(workspaces, look).into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let mut found = Vec::new();
        for (at, (Workspace { agent_name: one, base_branch, .. }, files, commit, against_base)) in
            active.iter().enumerate()
        {
            let mut report = |file: &String, agents: &[&Name], severity, description| {
                found.push(Conflict {
                    file: file.clone(),
                    agents: agents.iter().copied().cloned().collect(),
                    severity,
                    description,
                });
            };
            for file in against_base {
                report(file, &[one], Severity::High, format!("{one} conflicts with {base_branch}"));
            }
            for (Workspace { agent_name: other, .. }, other_files, other_commit, _) in &active[at + 1..] {
                let holds = |files: &BTreeSet<String>, inner: &BTreeSet<String>| {
                    inner
                        .iter()
                        .any(|file| file.match_indices('/').any(|(end, _)| files.contains(&file[..end])))
                };
                if files.is_disjoint(other_files) && !holds(files, other_files) && !holds(other_files, files)
                {
                    continue;
                }
                let clashes = git.trial_merge(commit, other_commit)?.conflicts;
                for file in &clashes {
                    report(file, &[one, other], Severity::High, format!("{one} and {other} conflict"));
                }
                for file in files.intersection(other_files).filter(|file| !clashes.contains(file)) {
                    report(
                        file,
                        &[one, other],
                        Severity::Medium,
                        format!("{one} and {other} both changed it, and it merges cleanly"),
                    );
                }
            }
        }
        Ok(found)
    }

    /// For `agent`'s prompt: what its teammates have changed, and which of those files it has
    /// changed too. Empty if there is nothing to tell.
    pub fn context_for(&self, agent: &Name) -> Result<String> {
        let own = self.find_workspace(agent)?;
        let mut others = self.workspaces()?;
        others.retain(|other| {
            own.as_ref()
                .is_none_or(|own| own.agent_name != other.agent_name && own.repo_root == other.repo_root)
        });
        others.drain(..others.len().saturating_sub(TEAMMATES_DESCRIBED));
        let mut own_files = None;
        let mut lines = String::new();
        for (other, files) in others.iter().zip(for_each(&others, |other| self.tracked_changes(other))) {
            let name = &other.agent_name;
            // One teammate's broken worktree must not keep another from starting.
            let Ok(files) = files else {
                lines += &format!("- {name}: its worktree cannot be read\n");
                continue;
            };
            if files.is_empty() {
                continue;
            }
            let list = |files: Vec<&String>| {
                text::harmless(&text::one_line(&text::brief_list(&files, ", "), 600)).into_owned()
            };
            lines += &format!(
                "- {name} (branch {}) changed {}\n",
                other.branch_name,
                list(files.iter().collect())
            );
            if let (Some(own), None) = (&own, &own_files) {
                own_files = Some(self.changes(own).unwrap_or_default());
            }
            let shared: Vec<_> = own_files.iter().flat_map(|own| files.intersection(own)).collect();
            if !shared.is_empty() {
                lines +=
                    &format!("  You changed these too, so agree on them with {name}: {}\n", list(shared));
            }
        }
        Ok(if lines.is_empty() { lines } else { format!("Your teammates' unmerged changes:\n{lines}") })
    }
}
