//! An agent's first prompt. Every agent pays for each word, so the details are left to the skill.

use super::adapter::Adapter;
use super::check::Checked;
use crate::team::Member;
use crate::workspace::Workspace;
use crate::{Result, Team};

const MAX_CONTEXT_BYTES: usize = 8 << 10;

/// Put before the prompt of an agent that is brought back.
pub(super) const RESTARTED: &str = "You were restarted after a crash. Your files and your task are as you left them: look before you redo anything.";

/// `None` for an unknown program that was given nothing to do, and may take no prompt at all.
pub(super) fn write(
    team: &Team,
    member: &Member,
    workspace: Option<&Workspace>,
    checked: &Checked,
) -> Result<Option<String>> {
    if checked.request.task.is_none()
        && checked.skills.is_empty()
        && !Adapter::of(&checked.command).is_known()
    {
        return Ok(None);
    }
    let (roster, name, agent) = (team.roster()?, team.name(), &member.name);
    let leader = Some(&roster.leader()?.name).filter(|leader| *leader != agent);
    let role = leader.map_or("which you lead".into(), |leader| format!("led by {leader}"));
    let mut parts =
        vec![format!("You are {agent} ({}) in the clawteam team {name}, {role}.", member.agent_type)];
    if let Some(workspace) = workspace {
        let (path, branch) = (workspace.worktree_path.display(), &workspace.branch_name);
        parts.push(format!("Work only in your own git worktree, {path}, on branch {branch}."));
    }
    parts.extend(checked.request.task.iter().map(|task| format!("## Task\n{task}")));
    if workspace.is_some() {
        let context =
            team.context_for(agent).inspect_err(|error| tracing::warn!("the prompt has no context: {error}"));
        let context = context.unwrap_or_default();
        let context = context[..context.floor_char_boundary(MAX_CONTEXT_BYTES)].trim();
        parts.extend((!context.is_empty()).then(|| format!("## Context\n{context}")));
    }
    parts.extend(checked.skills.iter().map(|skill| format!("## Skill\n{}", skill.trim())));
    let is_woken = checked.backend.has_terminal() && Adapter::of(&checked.command).screens.is_some();
    let wait = if is_woken { "end your turn: you are woken when there is more" } else { "run it again" };
    parts.push(if team.delegates(agent)? {
        format!(
            "## Protocol\n\
             - Plan: `clawteam task create {name} \"SUBJECT\" --owner AGENT`\n\
             - Start a worker: `clawteam spawn --team {name} --agent-name AGENT`\n\
             - Read mail: `clawteam inbox receive {name} --timeout 60`. If there is none, {wait}.\n\
             - Answer: `clawteam inbox send {name} AGENT \"TEXT\"`\n\
             - Land finished work: `clawteam workspace merge {name} --all`"
        )
    } else {
        let first = if checked.request.task.is_some() { "After the task above, ask" } else { "Ask" };
        let report = leader.map(|leader| format!(", and report: `clawteam inbox send {name} {leader} \"SUMMARY\"`"));
        format!(
            "## Protocol\n\
             - {first} for work: `clawteam next {name}` gives mail or a task, and the command that completes it.\n\
             - After each piece of work, commit it, complete its task{}\n\
             - Then ask again. If there is nothing, {wait}.",
            report.unwrap_or(".".into())
        )
    });
    Ok(Some(parts.join("\n\n").replace('\0', "")))
}
