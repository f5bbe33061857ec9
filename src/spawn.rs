//! The one way in which an agent is started: all or nothing.
//!
//! A request is checked, then the team, the worktree and the member are made as needed, and a
//! backend starts a supervisor, which starts the agent. A failure undoes what this spawn made.

mod adapter;
mod check;
mod handover;
mod permissions;
mod prompt;
mod screen;
mod supervisor;

use std::path::PathBuf;

use adapter::Invocation;
pub(crate) use adapter::{known_programs, one_answer};
use check::Checked;
use clawteam_transport::durable::{self, Lock};
use clawteam_transport::random_hex;
use handover::Orders;
use serde::Serialize;
pub use supervisor::supervise;

use crate::agent::registry::Entry;
use crate::hook::Event;
use crate::settings::{Backend, WorkspaceMode};
use crate::task::ReleaseTasks;
use crate::team::{AddMember, Member, NewTeam, RemoveMember};
use crate::workspace::Prepared;
use crate::{Clawteam, Error, ErrorKind, Identity, Name, Result, Team};

/// A request for an agent. What is `None` comes from the settings.
#[derive(Clone, Debug)]
pub struct Spawn {
    /// Its team. A missing one is created, with this agent as its leader.
    pub team: Name,
    /// Its name.
    pub agent: Name,
    /// Its role, if it is not yet a member.
    pub agent_type: String,
    /// What it is to do.
    pub task: Option<String>,
    /// Where it runs.
    pub backend: Option<Backend>,
    /// Its CLI, with arguments. If empty, the profile's, or else `claude`.
    pub command: Vec<String>,
    /// The profile to start it with.
    pub profile: Option<String>,
    /// Whether it gets a worktree.
    pub workspace: Option<WorkspaceMode>,
    /// The repository, if not the one in the working directory.
    pub repo: Option<PathBuf>,
    /// Saves the work that it left earlier, and starts anew.
    pub fresh: bool,
    /// Stops a live agent of this name first.
    pub replace: bool,
    /// Continues its earlier conversation.
    pub resume: bool,
    /// Skills to add to its prompt, each a name or a path.
    pub skills: Vec<String>,
    /// The starts of more commands that it may run unasked.
    pub allow: Vec<String>,
    /// Whether it gets its CLI's full bypass.
    pub skip_permissions: Option<bool>,
    /// How many times it is brought back after a crash.
    pub restart: u32,
}

impl Spawn {
    /// A request with every default.
    pub fn new(team: Name, agent: Name) -> Self {
        Self {
            team,
            agent,
            agent_type: Identity::DEFAULT_TYPE.into(),
            task: None,
            backend: None,
            command: Vec::new(),
            profile: None,
            workspace: None,
            repo: None,
            fresh: false,
            replace: false,
            resume: false,
            skills: Vec::new(),
            allow: Vec::new(),
            skip_permissions: None,
            restart: 0,
        }
    }
}

/// An agent that has been started.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Spawned {
    /// Its team.
    pub team: Name,
    /// Its name.
    pub agent_name: Name,
    /// Its id.
    pub agent_id: String,
    /// Where it runs.
    pub backend: Backend,
    /// Its worktree, if it has one.
    pub worktree: Option<PathBuf>,
    /// How a person gets to see it.
    pub watch_with: String,
    /// What its screen asks, if it cannot go on without a person.
    pub question: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
    #[serde(skip)]
    changes: Changes,
}

impl Spawned {
    /// Stops the agent without telling the leader, and takes back what its spawn made. Work in its
    /// worktree is kept.
    pub fn undo(self) -> Result<()> {
        self.changes.undo()
    }
}

/// What one spawn has done so far.
struct Changes {
    team: Team,
    agent: Name,
    founded_team: bool,
    made_folder: bool,
    workspace: Option<Prepared>,
    added_member: bool,
    /// The new run, and the entry that it takes the place of.
    run: Option<(String, Option<Entry>)>,
}

impl Clawteam {
    /// Fails as [`Clawteam::spawn`] would, as far as that can be known beforehand. Changes nothing.
    pub fn check_spawn(&self, request: &Spawn) -> Result<()> {
        Checked::new(self, request.clone()).map(drop)
    }

    /// Starts an agent, and returns once it is under way.
    pub fn spawn(&self, request: Spawn) -> Result<Spawned> {
        let checked = Checked::new(self, request)?;
        let (team, agent) = (self.team_at(checked.request.team.clone()), checked.request.agent.clone());
        let fields = [("agent_name", agent.as_str()), ("agent_type", &checked.request.agent_type)];
        team.fire(
            Event::BeforeWorkerSpawn,
            &[&fields[..], &[("command", &checked.command.join(" "))]].concat(),
        );
        if checked.request.replace
            && let Some(entry) = team.entry(&agent)?
        {
            team.halt(&agent, &entry)?;
        }
        team.report_unseen_ends();
        if team.entry(&agent)?.is_some_and(|entry| !entry.reported) {
            team.conclude(&agent)?;
        }
        let spawned = self.start(&checked, team.clone())?;
        let more = [("agent_id", spawned.agent_id.as_str()), ("backend", spawned.backend.as_str())];
        team.fire(Event::AfterWorkerSpawn, &[&fields[..], &more].concat());
        Ok(spawned)
    }

    fn start(&self, checked: &Checked, team: Team) -> Result<Spawned> {
        let agent = checked.request.agent.clone();
        // Nobody else may join a team that a failure here would remove.
        self.prepare_data_dir()?;
        let founding = Lock::exclusive(&self.data_dir().join("teams/.founding.lock"))?;
        let founding = (!team.config_path().exists()).then_some(founding);
        if founding.is_some() {
            self.create_team(NewTeam {
                leader: checked.new_member(),
                ..NewTeam::named(team.name().clone())
            })?;
        }
        let dir = team.agent_files(&agent).dir;
        let (founded_team, made_folder) = (founding.is_some(), !dir.exists());
        let Some(_alone) = Lock::try_exclusive(&dir.join("spawn.lock"))? else {
            return Err(
                Error::refused(format!("another command is starting '{agent}'")).hint("choose another name")
            );
        };
        let mut changes = Changes {
            team,
            agent,
            founded_team,
            made_folder,
            workspace: None,
            added_member: false,
            run: None,
        };
        match changes.make(checked) {
            Ok((member, started)) => Ok(Spawned {
                team: changes.team.name().clone(),
                agent_id: member.agent_id,
                backend: checked.backend,
                worktree: changes.worktree(),
                watch_with: started.place.how_to_watch(changes.team.name(), &member.name),
                agent_name: member.name,
                question: started.question,
                notes: (changes.workspace.iter().flat_map(|prepared| &prepared.notes))
                    .chain(&checked.notes)
                    .cloned()
                    .collect(),
                changes,
            }),
            Err(mut error) => {
                if let Err(failure) = changes.undo() {
                    error.message += &format!("\nUndoing the spawn failed too: {failure}");
                }
                Err(error)
            }
        }
    }
}

impl Changes {
    fn worktree(&self) -> Option<PathBuf> {
        self.workspace.as_ref().map(|prepared| prepared.workspace.worktree_path.clone())
    }

    fn make(&mut self, checked: &Checked) -> Result<(Member, handover::Started)> {
        let (team, request) = (self.team.clone(), &checked.request);
        let known = check::vacant_member(&team, &self.agent, false)?;
        let id = known.as_ref().map_or_else(random_hex::<6>, |member| member.agent_id.clone());
        if let Some(repository) = &checked.repository {
            self.workspace = Some(team.prepare_workspace(repository, &self.agent, &id, request.fresh)?);
        }
        self.added_member = known.is_none();
        let member = match known {
            Some(member) => member,
            None => team
                .run(AddMember { agent_id: Some(id), ..checked.new_member() })
                .inspect_err(|_| self.added_member = false)?,
        };
        let workspace = self.workspace.as_ref().map(|prepared| &prepared.workspace);
        let cwd = self.worktree().unwrap_or_else(|| checked.cwd.clone());
        let invocation = Invocation {
            command: checked.command.clone(),
            program: checked.program.clone(),
            has_terminal: checked.backend.has_terminal(),
            prompt: prompt::write(&team, &member, workspace, checked)?,
            permissions: checked.permissions.clone().in_place(&team, &self.agent, &cwd),
            resumes: checked.conversation.clone(),
            agent: self.agent.clone(),
            cwd,
        };
        let orders = Orders {
            environment: checked.environment_of(&team, &member, self.worktree())?,
            team: team.name().clone(),
            run: random_hex::<8>(),
            restart: request.restart,
            invocation,
        };
        self.run = Some((orders.run.clone(), team.entry(&self.agent)?));
        Ok((member, orders.hand_over(team.clawteam().environment(), checked.backend)?))
    }

    /// Goes on past a failure, and gives the first.
    fn undo(self) -> Result<()> {
        let (team, agent) = (&self.team, &self.agent);
        let mut steps = Vec::new();
        if let Some((run, earlier)) = &self.run {
            // Its worktree must stay while it runs.
            self.end_run(run, earlier.clone())?;
        }
        if self.added_member {
            steps.push(team.run(RemoveMember { name: agent.clone() }));
            // Only if it is empty: mail is never thrown away.
            let _ = std::fs::remove_dir(team.dir().join("inboxes").join(agent));
        }
        if self.made_folder {
            let files = team.agent_files(agent);
            steps.push(
                durable::unlink(&files.activity).and(durable::remove_dir(&files.dir)).map_err(Error::from),
            );
        }
        if self.founded_team && team.roster()?.config.members.len() == 1 {
            steps.push(team.delete_records());
        }
        steps.extend(self.workspace.map(Prepared::undo));
        steps.into_iter().collect()
    }

    fn end_run(&self, run: &str, earlier: Option<Entry>) -> Result<()> {
        let (team, agent) = (&self.team, &self.agent);
        let Some(entry) = team.entry(agent)?.filter(|entry| entry.run == run) else { return Ok(()) };
        team.edit_entry(agent, run, |entry| (entry.released, entry.reported) = (true, true))?;
        team.halt(agent, &entry)?;
        team.agent_files(agent).bring_log_back()?;
        if let Err(error) = team.run(ReleaseTasks { agent: agent.clone() })
            && error.kind != ErrorKind::Unavailable
        {
            return Err(error);
        }
        team.edit_registry(|registry| match earlier {
            Some(earlier) => drop(registry.insert(agent.to_string(), earlier)),
            None => drop(registry.remove(agent.as_str())),
        })
    }
}
