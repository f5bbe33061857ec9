//! Which conversation a resumed agent continues.

use std::path::Path;

use crate::base::{Name, Result, time};
use crate::clis::{self, AgentCli, ConversationSource};
use crate::ops::scope::TeamScope;
use crate::ops::sessions;
use crate::store::runs::RunStore;
use crate::store::workspaces::WorkspaceStore;

/// The id of the latest conversation of `agent` with `cli`, or of the one that it has saved since.
pub fn latest_conversation(
    team: &TeamScope,
    agent: &Name,
    cli: &dyn AgentCli,
    program: &Path,
) -> Result<Option<String>> {
    let Some(resuming) = cli.resuming() else { return Ok(None) };
    let runs = RunStore::new(team.paths());
    // Another CLI's run says nothing of this one's conversations.
    let run =
        runs.get(agent)?.filter(|run| clis::of(&run.command).names() == cli.names()).unwrap_or_default();

    let own = match resuming.source {
        ConversationSource::Chosen => Some(run.conversation.clone()),
        ConversationSource::Variable(_) => runs.checked_in_conversation(agent)?,
        ConversationSource::Listed(ask) => {
            let worktree = WorkspaceStore::new(team.paths()).worktree_path(agent);
            ask(team.local().environment(), program, &worktree)
        }
    };
    let own = own.filter(|id| !id.is_empty());
    let saved = sessions::get(team, agent)?.filter(|saved| !saved.session_id.is_empty());

    let id = match saved {
        Some(saved) if own.is_none() || time::since(&saved.saved_at) < run.age() => Some(saved.session_id),
        _ => own,
    };
    // An agent can write these ids, and must not slip a flag to its CLI that way.
    Ok(id.filter(|id| !id.starts_with('-')))
}
