//! A request with its defaults filled in, and all that can be checked beforehand checked.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Spawn;
use super::adapter::Adapter;
use super::permissions::Permissions;
use crate::agent::Liveness;
use crate::settings::{Backend, WorkspaceMode};
use crate::team::{AddMember, Member};
use crate::workspace::Repository;
use crate::{Clawteam, Environment, Error, ErrorKind, Name, Result, Team, skill, text};

/// Linux refuses an argument of 128 KiB, and the prompt holds more than this.
const MAX_TASK_BYTES: usize = 100 << 10;
/// Claude Code refuses to start where it finds these.
const NESTING: [&str; 3] = ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION"];
/// What tells of the caller, under `CLAWTEAM_` or `CLAUDE_CODE_`.
const PERSONAL: [&str; 8] = [
    "AGENT_ID",
    "AGENT_NAME",
    "AGENT_TYPE",
    "AGENT_LEADER",
    "TEAM_NAME",
    "PLAN_MODE_REQUIRED",
    "WORKSPACE_DIR",
    "HOOK_EVENTS",
];

pub(super) struct Checked {
    /// With its names as the team spells them.
    pub request: Spawn,
    pub backend: Backend,
    pub command: Vec<String>,
    pub program: PathBuf,
    pub repository: Option<Repository>,
    /// Where it works if it has no worktree.
    pub cwd: PathBuf,
    pub permissions: Permissions,
    pub conversation: Option<String>,
    /// The text of each skill.
    pub skills: Vec<String>,
    pub notes: Vec<String>,
    /// The caller's, with the profile's variables.
    environment: Environment,
}

impl Checked {
    pub fn new(clawteam: &Clawteam, mut request: Spawn) -> Result<Self> {
        let settings = clawteam.settings();
        let backend = request.backend.or(settings.parsed("default_backend")?).unwrap_or(Backend::Tmux);
        let launch = clawteam.profile_launch(request.profile.as_deref(), &request.command)?;
        let mut environment = anonymous(clawteam.environment());
        for (variable, value) in launch.variables {
            environment = environment.with(variable, value);
        }
        let (command, program) = find_command(&environment, launch.command)?;
        backend.driver().check(&environment)?;
        environment.program = environment.find_program(&environment.program).ok_or_else(|| {
            Error::not_found(format!(
                "cannot find {} to run as the supervisor",
                environment.program.display()
            ))
            .hint("install clawteam on PATH")
        })?;
        ["spawn_ready_timeout", "spawn_prompt_delay"]
            .iter()
            .try_for_each(|key| settings.duration(key).map(drop))?;

        let (adapter, mut notes) = (Adapter::of(&command), Vec::new());
        let permissions = Permissions::choose(clawteam, &request, &command, &environment, &mut notes)?;
        let skills = request.skills.iter().map(|skill| skill::find(clawteam.environment(), skill));
        let skills = skills.collect::<Result<Vec<_>>>()?;
        request.task = request.task.filter(|task| !task.trim().is_empty());
        if request.task.iter().chain(&skills).map(String::len).sum::<usize>() > MAX_TASK_BYTES {
            return Err(Error::invalid("the task and the skills are over the limit of 100 KiB")
                .hint("put the details in a file, and name it in the task"));
        }

        let team = match clawteam.team(&request.team) {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            team => Some(team?),
        };
        if let Some(team) = &team {
            request.team = team.name().clone();
            let member = vacant_member(team, &request.agent, request.replace)?;
            request.agent = member.map_or(request.agent, |member| member.name);
        }
        let mode = request.workspace.or(settings.parsed("workspace")?).unwrap_or(WorkspaceMode::Auto);
        let cwd = clawteam.environment().path(request.repo.clone().unwrap_or_default())?;
        let paths = [&cwd, &environment.cwd, &environment.program, &program, clawteam.data_dir()];
        if let Some(odd) = paths.iter().find(|path| path.to_str().is_none()) {
            return Err(
                Error::invalid(format!("the path {} is not UTF-8", odd.display())).hint("rename that folder")
            );
        }
        if !cwd.is_dir() {
            return Err(Error::not_found(format!("{} is not a folder", cwd.display())).hint("correct --repo"));
        }
        let repository =
            clawteam.check_workspace(&request.team, &request.agent, request.repo.as_deref(), mode)?;
        let earlier =
            team.filter(|_| request.resume).map(|team| adapter.conversation(&team, &request.agent, &program));
        let conversation = earlier.transpose()?.flatten();
        if request.resume && conversation.is_none() {
            notes.push(format!(
                "No earlier conversation of '{}' is known, so it starts a new one.",
                request.agent
            ));
        }
        Ok(Self {
            request,
            backend,
            command,
            program,
            repository,
            cwd,
            permissions,
            conversation,
            skills,
            notes,
            environment,
        })
    }

    pub fn new_member(&self) -> AddMember {
        AddMember {
            agent_type: self.request.agent_type.clone(),
            ..AddMember::named(self.request.agent.clone())
        }
    }

    /// The variables that `member` runs with.
    pub fn environment_of(
        &self,
        team: &Team,
        member: &Member,
        worktree: Option<PathBuf>,
    ) -> Result<Environment> {
        let (mut environment, program) = (self.environment.clone(), &self.environment.program);
        if environment.find_program("clawteam").as_ref() != Some(program) {
            let mut path = OsString::from(program.parent().unwrap_or(program));
            path.extend(
                environment
                    .variables()
                    .get(&OsString::from("PATH"))
                    .into_iter()
                    .flat_map(|rest| [":".as_ref(), rest.as_os_str()]),
            );
            environment = environment.with("PATH", path);
        }
        if let Some(worktree) = worktree {
            environment = environment.with("CLAWTEAM_WORKSPACE_DIR", worktree);
        }
        Ok(environment
            .with("CLAWTEAM_AGENT_ID", &member.agent_id)
            .with("CLAWTEAM_AGENT_NAME", member.name.as_str())
            .with("CLAWTEAM_AGENT_TYPE", &member.agent_type)
            .with("CLAWTEAM_AGENT_LEADER", if team.roster()?.leader()? == member { "1" } else { "0" })
            .with("CLAWTEAM_TEAM_NAME", team.name().as_str())
            .with("CLAWTEAM_DATA_DIR", team.clawteam().data_dir())
            .with("CLAWTEAM_BIN", program))
    }
}

/// `environment` without what tells of the agent that it came from.
pub(super) fn anonymous(environment: &Environment) -> Environment {
    let personal =
        PERSONAL.iter().flat_map(|name| [format!("CLAWTEAM_{name}"), format!("CLAUDE_CODE_{name}")]);
    let others = NESTING.into_iter().chain(["CODEX_THREAD_ID"]).map(String::from);
    personal.chain(others).fold(environment.clone(), Environment::without)
}

/// The member that `agent` would run as, if the team has it already. Fails if it may not be started.
pub(super) fn vacant_member(team: &Team, agent: &Name, may_replace: bool) -> Result<Option<Member>> {
    let roster = team.roster()?;
    roster.fabric.iter().try_for_each(|fabric| fabric.require_membership(team.name()))?;
    let member = match roster.find(agent, team.clawteam().identity().user.as_ref()) {
        Err(error) if error.kind == ErrorKind::NotFound => None,
        member => Some(member?.clone()),
    };
    let agent = member.as_ref().map_or(agent, |member| &member.name);
    if let Some(host) = member.as_ref().and_then(|_| roster.remote_host(agent)) {
        return Err(Error::refused(format!("'{agent}' lives on host '{}'", host.name))
            .hint("spawn it there, or choose another name"));
    }
    match team.entry(agent)? {
        Some(entry) if team.liveness_of(agent, &entry)? != Liveness::Alive => Ok(member),
        Some(entry) if team.is_caller(&entry) => {
            Err(Error::refused(format!("'{agent}' is the agent that asks")).hint("choose another name"))
        }
        Some(_) if !may_replace => {
            Err(Error::refused(format!("'{agent}' is already running in team '{}'", team.name()))
                .hint("pass --replace to stop it first, or choose another name"))
        }
        _ => Ok(member),
    }
}

/// The command, and its program's full path, which holds in the worktree too.
fn find_command(environment: &Environment, mut command: Vec<String>) -> Result<(Vec<String>, PathBuf)> {
    let is_default = command.is_empty();
    match &command[..] {
        [] => command.push("claude".into()),
        // A whole command line in quotes.
        [line] if environment.find_program(line).is_none() => {
            command = shlex::split(line).filter(|words| !words.is_empty()).unwrap_or(command);
        }
        _ => {}
    }
    let program = environment.find_program(&command[0]).ok_or_else(|| {
        let backends: Vec<_> = Backend::ALL.iter().map(|backend| backend.as_str()).collect();
        Error::not_found(format!(
            "'{}' is not a program that can be run here",
            text::one_line(&command[0], 100)
        ))
        .hint(match text::nearest(&command[0], &backends) {
            Some(backend) => format!("did you mean the backend '{backend}'?"),
            None if is_default => {
                "install Claude Code, or name another CLI: `clawteam spawn tmux codex`".into()
            }
            None => "install it, or give its full path".into(),
        })
    })?;
    Ok((command, program))
}
