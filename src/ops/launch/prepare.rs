//! Working out, from a template and the caller's options, which agents and tasks a team is to have.
//! Nothing here reads or writes a file.

use std::path::PathBuf;

use clawteam_transport::random_hex;

use super::template::{Role, Template};
use crate::base::settings::{Backend, WorkspaceMode};
use crate::base::{Error, Name, Result, text};
use crate::ops::spawn::Spawn;
use crate::ops::tasks::PlannedTask;

/// How to launch a template. What is set here overrides it.
#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    /// What `{goal}` stands for.
    pub goal: String,
    /// The team's name; by default, the template's with a random ending.
    pub team: Option<Name>,
    /// Where the agents run.
    pub backend: Option<Backend>,
    /// The profile of each agent that has none of its own.
    pub profile: Option<String>,
    /// The command of each agent that has none of its own.
    pub command: Vec<String>,
    /// Whether the agents get worktrees.
    pub workspace: Option<WorkspaceMode>,
    /// The repository, if not the one in the working directory.
    pub repo: Option<PathBuf>,
    /// The starts of more commands that the agents may run unasked.
    pub allow: Vec<String>,
}

/// A template with the options applied and the placeholders filled in.
pub struct PreparedTeam {
    pub leader: Spawn,
    pub workers: Vec<Spawn>,
    pub tasks: Vec<PlannedTask>,
}

/// The name that the options give the team, or else the template's with a random ending.
pub fn team_name(template: &Template, options: &LaunchOptions) -> Result<Name> {
    if let Some(name) = &options.team {
        return Ok(name.clone());
    }
    let folded = text::folded(&template.about.name);
    let words: Vec<_> = folded
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let stem = if words.is_empty() { "team".into() } else { words.join("-") };
    format!("{stem:.50}-{}", random_hex::<3>()).parse()
}

pub fn prepare(template: &Template, options: &LaunchOptions, team: &Name) -> Result<PreparedTeam> {
    if options.goal.trim().is_empty() && uses_goal(template) {
        return Err(Error::invalid(format!("the template '{}' needs a goal", template.about.name))
            .hint("say what the team is to do with --goal"));
    }
    let spawn = |role| spawn_request(role, template, options, team);
    Ok(PreparedTeam {
        leader: spawn(&template.leader).for_leader(),
        workers: template.agents.iter().map(spawn).collect(),
        tasks: template.tasks.iter().map(|task| filled_task(task, &options.goal, team)).collect(),
    })
}

fn uses_goal(template: &Template) -> bool {
    let instructions = template.roles().map(|role| &role.task);
    let task_texts = template.tasks.iter().flat_map(|task| [&task.subject, &task.description]);
    instructions.chain(task_texts).any(|text| text.contains("{goal}"))
}

/// What the role says comes first, then the options, and then the template's header.
fn spawn_request(role: &Role, template: &Template, options: &LaunchOptions, team: &Name) -> Spawn {
    let header = &template.about;
    let placeholders = Placeholders { goal: &options.goal, team, agent: &role.name };
    let commands = [&role.command, &options.command, &header.command];
    let command = commands.into_iter().find(|command| !command.is_empty());
    let workspace = options.workspace.or(header.workspace).unwrap_or(WorkspaceMode::Never);

    Spawn {
        agent_type: role.agent_type.clone(),
        task: Some(placeholders.fill(&role.task)),
        backend: options.backend.or(header.backend),
        command: command.cloned().unwrap_or_default(),
        profile: role.profile.clone().or(options.profile.clone()),
        workspace: Some(workspace),
        repo: options.repo.clone(),
        allow: header.allow.iter().chain(&options.allow).cloned().collect(),
        ..Spawn::new(team.clone(), role.name.clone())
    }
}

fn filled_task(task: &PlannedTask, goal: &str, team: &Name) -> PlannedTask {
    let placeholders = Placeholders { goal, team, agent: &task.owner };
    PlannedTask {
        subject: placeholders.fill(&task.subject),
        description: placeholders.fill(&task.description),
        // A dependency may be given by its subject, so it has to be filled in as that is.
        blocked_by: task.blocked_by.iter().map(|other| placeholders.fill(other)).collect(),
        blocks: task.blocks.iter().map(|other| placeholders.fill(other)).collect(),
        ..task.clone()
    }
}

/// What `{goal}`, `{team_name}` and `{agent_name}` stand for.
struct Placeholders<'a> {
    goal: &'a str,
    team: &'a str,
    agent: &'a str,
}

impl Placeholders<'_> {
    /// Works in one pass, so that braces in a value stay as they are, as do any others.
    fn fill(&self, text: &str) -> String {
        let mut pieces = text.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (value, rest) = match piece.split_once('}') {
                Some(("goal", rest)) => (self.goal, rest),
                Some(("team_name", rest)) => (self.team, rest),
                Some(("agent_name", rest)) => (self.agent, rest),
                _ => ("{", piece),
            };
            filled.push_str(value);
            filled.push_str(rest);
        }
        filled
    }
}

#[cfg(test)]
mod tests {
    use super::Placeholders;

    #[test]
    fn a_placeholder_inside_a_value_and_any_other_braces_stay_as_they_are() {
        let placeholders = Placeholders { goal: "say {agent_name}", team: "api", agent: "ann" };

        let filled = placeholders.fill("{agent_name}: {goal} in {{team_name}}, {other} {goal");

        assert_eq!(filled, "ann: say {agent_name} in {api}, {other} {goal");
    }
}
