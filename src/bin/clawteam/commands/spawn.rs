//! `clawteam spawn`: starts one agent.

use std::path::PathBuf;

use clap::Args;
use clawteam::settings::{Backend, WorkspaceMode};
use clawteam::spawn::{Spawn, Spawned};
use clawteam::transport::random_hex;
use clawteam::{Clawteam, ErrorKind, Identity, Name, Result};
use serde_json::json;

use crate::app::App;
use crate::limits;

#[derive(Args)]
#[command(override_usage = "clawteam spawn [OPTIONS] [BACKEND] [--] [COMMAND]...")]
#[command(after_help = "Examples:\n  clawteam spawn --team api --agent-name ann --task \"Add login\"\n  \
    clawteam spawn subprocess -t api -n bob --allow 'cargo test' -- codex --model gpt-5")]
pub struct SpawnArgs {
    /// The backend (tmux, subprocess or wsh), then the agent's command [default: tmux claude]
    #[arg(value_name = "COMMAND")]
    words: Vec<String>,
    /// The team; a missing one is created, led by this agent [default: $CLAWTEAM_TEAM_NAME, or default]
    #[arg(short, long)]
    team: Option<Name>,
    /// Its name [default: a new one]
    #[arg(short = 'n', long)]
    agent_name: Option<Name>,
    /// Its role
    #[arg(long, default_value = Identity::DEFAULT_TYPE)]
    agent_type: String,
    /// What it is to do; without this, it takes tasks from the board
    #[arg(long, allow_hyphen_values = true)]
    task: Option<String>,
    /// Start it with this profile
    #[arg(long)]
    profile: Option<String>,
    /// Insist on a worktree [default: one if this is a git repository]
    #[arg(short, long, overrides_with = "no_workspace")]
    workspace: bool,
    /// Let it work in this folder itself
    #[arg(long)]
    no_workspace: bool,
    /// The repository [default: this one]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
    /// Save the work that it left earlier to a ref, and start anew
    #[arg(long)]
    fresh: bool,
    /// Stop a live agent of this name first
    #[arg(long)]
    replace: bool,
    /// Continue its earlier conversation
    #[arg(short, long)]
    resume: bool,
    /// Bring it back after a crash, up to this many times
    #[arg(long, value_name = "N", default_value_t = 0)]
    restart: u32,
    /// Add a skill to its prompt, by name or path; may repeat
    #[arg(long)]
    skill: Vec<String>,
    /// Let it run commands that start so without asking; may repeat
    #[arg(long, value_name = "COMMAND")]
    allow: Vec<String>,
    /// What it can do, for tasks that need it; may repeat
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
    labels: Vec<Name>,
    /// Let it do anything without asking
    #[arg(long, overrides_with = "no_skip_permissions")]
    skip_permissions: bool,
    /// Keep its limits, whatever the setting says
    #[arg(long)]
    no_skip_permissions: bool,
}

pub fn run(app: &App, args: SpawnArgs) -> Result<()> {
    let clawteam = app.open()?;
    let mut spawn = limits::bound_spawn(&app.environment, args.into_spawn(&clawteam)?)?;
    if will_lead(&clawteam, &spawn)? {
        spawn = spawn.for_leader();
    }

    let spawned = clawteam.spawn(spawn)?;

    for note in &spawned.notes {
        app.out.note(&format!("note: {note}"));
    }
    let message = describe(&spawned);
    let mut json = json!(spawned);
    json["status"] = json!("spawned");
    json["message"] = json!(message);
    app.out.show(&json, |_| message)
}

/// Whether the agent is its team's leader, or becomes that since there is no such team yet.
fn will_lead(clawteam: &Clawteam, spawn: &Spawn) -> Result<bool> {
    match clawteam.team(&spawn.team).and_then(|team| team.roster()) {
        Ok(roster) => Ok(roster.leader()?.name == spawn.agent),
        Err(error) if error.kind == ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error),
    }
}

impl SpawnArgs {
    fn into_spawn(self, clawteam: &Clawteam) -> Result<Spawn> {
        let default_team = clawteam.settings().parsed("default_team")?;
        let team = match self.team.or(default_team) {
            Some(team) => team,
            None => "default".parse()?,
        };
        let agent = match self.agent_name {
            Some(agent) => agent,
            None => format!("agent-{}", random_hex::<3>()).parse()?,
        };

        // The first word is the backend if it names one, and otherwise starts the command.
        let mut command = self.words;
        let backend: Option<Backend> = command.first().and_then(|word| word.parse().ok());
        if backend.is_some() {
            command.remove(0);
        }

        Ok(Spawn {
            team,
            agent,
            agent_type: self.agent_type,
            task: self.task,
            backend,
            command,
            profile: self.profile,
            workspace: workspace_mode(self.workspace, self.no_workspace),
            repo: self.repo,
            fresh: self.fresh,
            replace: self.replace,
            resume: self.resume,
            skills: self.skill,
            allow: self.allow,
            skip_permissions: yes_or_no(self.skip_permissions, self.no_skip_permissions),
            labels: self.labels,
            restart: self.restart,
        })
    }
}

/// What `--workspace` and `--no-workspace` ask for, if either was given.
pub fn workspace_mode(workspace: bool, no_workspace: bool) -> Option<WorkspaceMode> {
    let is_wanted = yes_or_no(workspace, no_workspace)?;
    Some(if is_wanted { WorkspaceMode::Always } else { WorkspaceMode::Never })
}

/// Reads a flag and its `--no-` form, of which clap keeps only the later.
pub fn yes_or_no(yes: bool, no: bool) -> Option<bool> {
    if yes || no { Some(yes) } else { None }
}

fn describe(spawned: &Spawned) -> String {
    let place = match &spawned.worktree {
        Some(worktree) => format!(", in {}", worktree.display()),
        None => String::new(),
    };
    let next_step = match &spawned.question {
        Some(question) => format!("It needs your input, through {}:\n{question}", spawned.watch_with),
        None => format!("Watch it through {}.", spawned.watch_with),
    };
    format!("Started '{}' in team '{}'{place}.\n{next_step}", spawned.agent_name, spawned.team)
}
