//! Starting a whole team from a template: all of it, or none.

mod template;

use std::path::PathBuf;

use clawteam_transport::{random_hex, side_by_side};
use serde::Serialize;
use template::fill;
pub use template::{About, Listed, Role, Template};

use crate::hook::Event;
use crate::settings::{Backend, WorkspaceMode};
use crate::spawn::{Spawn, Spawned};
use crate::task::{ImportTasks, PlannedTask};
use crate::team::{AddMember, NewTeam};
use crate::{Clawteam, Error, Name, Result, Team, text};

const AGENTS_STARTED_AT_ONCE: usize = 8;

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

/// A team that is under way.
#[derive(Serialize)]
pub struct Launched {
    /// Its name.
    pub team: Name,
    /// Its agents, in the template's order.
    pub agents: Vec<Spawned>,
}

impl Clawteam {
    /// Creates the team, its members and its tasks, and starts every agent. After a failure none of
    /// that is left, but for any work that an agent had already done, which is saved.
    pub fn launch(&self, template: &Template, options: &LaunchOptions) -> Result<Launched> {
        let name = options.team.clone().map_or_else(|| team_name(&template.about.name), Ok)?;
        self.require_unused(&name)?;
        let tasks = template.tasks.iter().flat_map(|task| [&task.subject, &task.description]);
        let mut texts = template.roles().map(|role| &role.task).chain(tasks);
        if options.goal.trim().is_empty() && texts.any(|text| text.contains("{goal}")) {
            return Err(Error::invalid(format!("the template '{}' needs a goal", template.about.name))
                .hint("say what the team is to do with --goal"));
        }
        let filled = |text: &str, agent: &str| {
            fill(text, &[("goal", &options.goal), ("team_name", &name), ("agent_name", agent)])
        };
        let request = |role: &Role| Spawn {
            agent_type: role.agent_type.clone(),
            task: Some(filled(&role.task, &role.name)),
            backend: options.backend.or(template.about.backend),
            command: [&role.command, &options.command, &template.about.command]
                .into_iter()
                .find(|command| !command.is_empty())
                .cloned()
                .unwrap_or_default(),
            profile: role.profile.clone().or(options.profile.clone()),
            workspace: options.workspace.or(template.about.workspace).or(Some(WorkspaceMode::Never)),
            repo: options.repo.clone(),
            allow: [&template.about.allow[..], &options.allow].concat(),
            ..Spawn::new(name.clone(), role.name.clone())
        };
        let requests: Vec<_> = template.roles().map(request).collect();
        requests
            .iter()
            .try_for_each(|request| self.check_spawn(request).map_err(|error| blame(request, error)))?;
        let task = |task: &PlannedTask| PlannedTask {
            subject: filled(&task.subject, &task.owner),
            description: filled(&task.description, &task.owner),
            blocked_by: task.blocked_by.iter().map(|other| filled(other, &task.owner)).collect(),
            blocks: task.blocks.iter().map(|other| filled(other, &task.owner)).collect(),
            ..task.clone()
        };
        let plan = ImportTasks { tasks: template.tasks.iter().map(task).collect() };

        let description = template.about.description.clone();
        let team =
            self.create_team(NewTeam { name: name.clone(), description, leader: member(&requests[0]) })?;
        let mut agents = Vec::new();
        if let Err(mut error) = team.populate(&requests, plan, &mut agents) {
            let undone: Vec<_> = agents.into_iter().rev().map(Spawned::undo).collect();
            if let Err(failure) = undone.into_iter().collect::<Result<()>>().and_then(|()| team.discard()) {
                error.message +=
                    &format!("\nUndoing the launch failed too, so team '{name}' is still there: {failure}");
            }
            return Err(error);
        }
        team.fire(
            Event::TeamLaunch,
            &[("template", &template.about.name), ("agent_count", &agents.len().to_string())],
        );
        Ok(Launched { team: name, agents })
    }
}

impl Team {
    /// Members and tasks come first, so that each agent finds the whole team from its first moment.
    fn populate(&self, requests: &[Spawn], plan: ImportTasks, started: &mut Vec<Spawned>) -> Result<()> {
        let (leader, workers) = requests.split_at(1);
        workers.iter().try_for_each(|request| self.run(member(request)).map(drop))?;
        self.run(plan)?;
        for batch in [leader].into_iter().chain(workers.chunks(AGENTS_STARTED_AT_ONCE)) {
            let results = side_by_side(batch, |request| {
                self.clawteam().spawn(request.clone()).map_err(|error| blame(request, error))
            });
            let failure = results.iter().find_map(|result| result.as_ref().err()).cloned();
            started.extend(results.into_iter().flatten());
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }
}

fn member(request: &Spawn) -> AddMember {
    AddMember { agent_type: request.agent_type.clone(), ..AddMember::named(request.agent.clone()) }
}

fn blame(request: &Spawn, error: Error) -> Error {
    Error { message: format!("agent '{}': {error}", request.agent), ..error }
}

fn team_name(template: &str) -> Result<Name> {
    let words = text::folded(template);
    let words: Vec<_> =
        words.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = if words.is_empty() { "team".into() } else { words.join("-") };
    format!("{stem:.50}-{}", random_hex::<3>()).parse()
}
