//! What a caller asks for.

use std::path::PathBuf;

use crate::base::settings::{Backend, WorkspaceMode};
use crate::base::{Identity, Name};

pub const DEFAULT_PROGRAM: &str = "claude";

/// The starts of the commands that only a team's leader may run unasked. Each refuses whatever would take
/// a spawned agent beyond what it may do itself.
pub const LEADERS_COMMANDS: [&str; 4] =
    ["clawteam spawn", "clawteam workspace merge", "clawteam agent logs", "clawteam agent stop"];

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
    /// Stops a live agent of this name first, and takes over its task.
    pub replace: bool,
    /// Continues its earlier conversation. With no command and no profile, it is started as it last was.
    pub resume: bool,
    /// Skills to add to its prompt, each a name or a path.
    pub skills: Vec<String>,
    /// The starts of more commands that it may run unasked.
    pub allow: Vec<String>,
    /// Whether it gets its CLI's full bypass.
    pub skip_permissions: Option<bool>,
    /// What it can do, for tasks that need a label. If empty, it keeps those that it has.
    pub labels: Vec<Name>,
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
            labels: Vec::new(),
            restart: 0,
        }
    }

    /// The same, for an agent that may also start, watch and stop workers, and merge their work.
    #[must_use]
    pub fn for_leader(mut self) -> Self {
        // Such a request takes the whole of its earlier list, which holds these.
        if self.repeats_last() && self.allow.is_empty() {
            return self;
        }
        self.allow.extend(LEADERS_COMMANDS.map(String::from));
        self
    }

    /// Whether the agent is to be started as it last was.
    pub fn repeats_last(&self) -> bool {
        self.resume && self.command.is_empty() && self.profile.is_none()
    }
}
