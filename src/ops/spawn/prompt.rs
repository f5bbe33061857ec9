//! An agent's first prompt, and its reminder. Every agent pays for each word, so the details are left to the skill.

use super::check::Checked;
use crate::base::{Name, Result};
use crate::clis;
use crate::ops::scope::TeamScope;
use crate::ops::{agents, workspace};
use crate::process::backend;
use crate::store::roster::Member;
use crate::store::workspaces::Workspace;

const MAX_BRIEFING_BYTES: usize = 8 << 10;
/// Claude Code takes only 10,000 characters from a hook.
const MAX_TASK_BYTES_IN_REMINDER: usize = 8000;

/// `None` for an unknown program that was given nothing to do, and may take no prompt at all.
pub fn write(
    team: &TeamScope,
    member: &Member,
    workspace: Option<&Workspace>,
    checked: &Checked,
) -> Result<Option<String>> {
    let cli = clis::of(&checked.command);
    let task = checked.request.task.as_deref();
    if task.is_none() && checked.skills.is_empty() && !cli.is_known() {
        return Ok(None);
    }

    let mut parts = vec![introduction(team, member, workspace)?];
    if let Some(task) = task {
        parts.push(format!("## Task\n{task}"));
    }
    // A pool's worktrees hold nothing but single tasks, whose conflicts the lander finds.
    if workspace.is_some() && !member.is_of_pool() {
        parts.extend(briefing(team, &member.name));
    }
    for skill in &checked.skills {
        parts.push(format!("## Skill\n{}", skill.trim()));
    }
    parts.push(protocol(team, member, checked)?);

    // An argument cannot hold a NUL.
    Ok(Some(parts.join("\n\n").replace('\0', "")))
}

/// What of the prompt an agent is told again when its conversation has been compacted or resumed.
pub fn reminder(
    team: &TeamScope,
    member: &Member,
    workspace: Option<&Workspace>,
    checked: &Checked,
) -> Result<String> {
    let mut parts = vec![introduction(team, member, workspace)?, protocol(team, member, checked)?];
    if let Some(task) = &checked.request.task {
        let start = &task[..task.floor_char_boundary(MAX_TASK_BYTES_IN_REMINDER)];
        parts.push(format!("## The task that you were started with, which you may have finished\n{start}"));
    }
    Ok(parts.join("\n\n"))
}

fn protocol(team: &TeamScope, member: &Member, checked: &Checked) -> Result<String> {
    let is_woken = backend::has_terminal(checked.backend) && clis::of(&checked.command).screens().is_some();
    let when_idle = if is_woken { "end your turn: you are woken when there is more" } else { "run it again" };
    if member.is_of_pool() {
        return Ok(pool_protocol(team.name()));
    }
    if agents::delegates(team, &member.name)? {
        return Ok(leader_protocol(team.name(), when_idle));
    }
    let has_task = checked.request.task.is_some();
    Ok(worker_protocol(team.name(), leader_of(team, member)?.as_ref(), has_task, when_idle))
}

/// `None` for the leader itself.
fn leader_of(team: &TeamScope, member: &Member) -> Result<Option<Name>> {
    let leader = team.roster()?.leader()?.name.clone();
    Ok((leader != member.name).then_some(leader))
}

fn introduction(team: &TeamScope, member: &Member, workspace: Option<&Workspace>) -> Result<String> {
    let Member { name, agent_type, .. } = member;
    let lead = leader_of(team, member)?.map_or("which you lead".into(), |leader| format!("led by {leader}"));
    let mut text = format!("You are {name} ({agent_type}) in the clawteam team {}, {lead}.", team.name());

    if let Some(Workspace { worktree_path, branch_name, .. }) = workspace {
        let path = worktree_path.display();
        text += &format!("\n\nWork only in your own git worktree, {path}, on branch {branch_name}.");
    }
    Ok(text)
}

/// The section on what the others are doing in the repository, if there is anything to say.
fn briefing(team: &TeamScope, agent: &Name) -> Option<String> {
    let whole = match workspace::briefing(team, agent) {
        Ok(whole) => whole,
        Err(error) => {
            tracing::warn!("the prompt has no context: {error}");
            return None;
        }
    };
    let start = whole[..whole.floor_char_boundary(MAX_BRIEFING_BYTES)].trim();
    (!start.is_empty()).then(|| format!("## Context\n{start}"))
}

fn leader_protocol(team: &Name, when_idle: &str) -> String {
    format!(
        "## Protocol\n\
         - Plan: `clawteam task create {team} \"SUBJECT\" --owner AGENT`\n\
         - Start a worker: `clawteam spawn --team {team} --agent-name AGENT`\n\
         - Read mail: `clawteam inbox receive {team} --timeout 60`. If there is none, {when_idle}.\n\
         - Answer: `clawteam inbox send {team} AGENT \"TEXT\"`\n\
         - Land finished work: `clawteam workspace merge {team} --all`"
    )
}

fn pool_protocol(team: &Name) -> String {
    format!(
        "## Protocol\n\
         - You are here for one task. Run `clawteam next {team}` now, also if you have run it before: it gives the \
         task, or says why it has come back.\n\
         - Do the task, commit, and complete it with the command that you were given. Only then end your turn: \
         nobody reads your replies.\n\
         - For what only a person can decide: `clawteam inbox ask {team} human \"QUESTION\"`"
    )
}

fn worker_protocol(team: &Name, its_leader: Option<&Name>, has_task: bool, when_idle: &str) -> String {
    let ask = if has_task { "After the task above, ask" } else { "Ask" };
    let report = match its_leader {
        Some(leader) => format!(", and report: `clawteam inbox send {team} {leader} \"SUMMARY\"`"),
        None => ".".into(),
    };
    format!(
        "## Protocol\n\
         - {ask} for work: `clawteam next {team}` gives mail or a task, and the command that completes it.\n\
         - After each piece of work, commit it, complete its task{report}\n\
         - Then ask again. If there is nothing, {when_idle}."
    )
}
