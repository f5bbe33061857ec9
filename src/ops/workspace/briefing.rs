//! The part of an agent's prompt that tells it what its teammates have changed.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::changes::{changed_files, changed_tracked_files, without_inherited};
use super::{handed_in, lookup};
use crate::base::{Name, Result, text};
use crate::ops::scope::TeamScope;
use crate::store::workspaces::{Workspace, WorkspaceStore};

/// A briefing tells of only so many teammates, the newest.
const TEAMMATES_DESCRIBED: usize = 12;
const FILE_LIST_CHARACTERS: usize = 600;

/// What `agent`'s teammates have changed, and which of those files it has changed too. Empty if there
/// is nothing to tell.
pub fn briefing(team: &TeamScope, agent: &Name) -> Result<String> {
    let own = WorkspaceStore::new(team.paths()).find(agent)?;
    let teammates = teammates(team, own.as_ref())?;

    // Every spawn asks for a briefing, so the board and the agent's own files are read only if a teammate has
    // changed something.
    let attempts = LazyLock::new(|| handed_in::board_work(team).attempts);
    let own_part = |workspace: &Workspace, files: BTreeSet<String>| {
        if files.is_empty() { Ok(files) } else { without_inherited(team, workspace, files, &attempts) }
    };
    let files_of_each =
        lookup::ask_each(&teammates, |teammate| own_part(teammate, changed_tracked_files(team, teammate)?));
    let own_files = LazyCell::new(|| match &own {
        Some(own) => changed_files(team, own).and_then(|files| own_part(own, files)).unwrap_or_default(),
        None => BTreeSet::new(),
    });

    let mut lines = String::new();
    for (teammate, files) in teammates.iter().zip(files_of_each) {
        let name = &teammate.agent_name;
        // One teammate's broken worktree must not keep another from starting.
        let Ok(files) = files else {
            lines += &format!("- {name}: its worktree cannot be read\n");
            continue;
        };
        if files.is_empty() {
            continue;
        }

        lines += &format!("- {name} (branch {}) changed {}\n", teammate.branch_name, file_list(&files));
        let shared: BTreeSet<String> = files.intersection(&own_files).cloned().collect();
        if !shared.is_empty() {
            lines +=
                &format!("  You changed these too, so agree on them with {name}: {}\n", file_list(&shared));
        }
    }

    if lines.is_empty() {
        return Ok(lines);
    }
    Ok(format!("Your teammates' unmerged changes:\n{lines}"))
}

/// The newest of the others in the agent's repository, or in any if it has no workspace.
fn teammates(team: &TeamScope, own: Option<&Workspace>) -> Result<Vec<Workspace>> {
    let mut teammates = lookup::list(team)?;
    if let Some(own) = own {
        teammates.retain(|other| other.agent_name != own.agent_name && other.repo_root == own.repo_root);
    }
    let too_many = teammates.len().saturating_sub(TEAMMATES_DESCRIBED);
    Ok(teammates.split_off(too_many))
}

/// A file's name is a teammate's own text, so it is kept from breaking the line or steering a terminal.
fn file_list(files: &BTreeSet<String>) -> String {
    let files: Vec<&String> = files.iter().collect();
    let line = text::one_line(&text::brief_list(&files, ", "), FILE_LIST_CHARACTERS);
    text::harmless(&line).into_owned()
}
