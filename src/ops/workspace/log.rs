//! The commits of all the agents on this host, as one list.

use serde::{Deserialize, Serialize};

use super::lookup;
use crate::base::{Name, Result};
use crate::git::history;
use crate::ops::scope::TeamScope;
use crate::store::workspaces::Workspace;

/// A commit on an agent's branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    /// Whose branch.
    pub agent: Name,
    /// Its full id.
    pub hash: String,
    /// Its subject.
    pub message: String,
    /// When it was authored, in UTC.
    pub timestamp: String,
    /// The files that it changes.
    pub files: Vec<String>,
}

/// The agents' newest commits that their bases lack, newest first.
pub fn log(team: &TeamScope, limit: usize) -> Result<Vec<Commit>> {
    let workspaces = lookup::list(team)?;
    let mut commits = Vec::new();
    for of_one_agent in lookup::ask_each(&workspaces, |workspace| log_of(team, workspace, limit)) {
        commits.extend(of_one_agent?);
    }

    // The sort is stable, so one agent's commits of the same second stay in git's order.
    commits.sort_by(|one, other| other.timestamp.cmp(&one.timestamp));
    commits.truncate(limit);
    Ok(commits)
}

fn log_of(team: &TeamScope, workspace: &Workspace, limit: usize) -> Result<Vec<Commit>> {
    let base = lookup::base(team, workspace)?;
    let head = lookup::head(team, workspace)?;
    let entries = history::log(&lookup::repository(team, workspace), &base, &head, limit)?;

    let commits = entries.into_iter().map(|entry| Commit {
        agent: workspace.agent_name.clone(),
        hash: entry.commit.to_string(),
        message: entry.subject,
        timestamp: entry.authored_at.to_string(),
        files: entry.files,
    });
    Ok(commits.collect())
}
