use std::path::PathBuf;

use clap::Args;
use clawteam::settings::WorkspaceMode;
use clawteam::spawn::Spawn;
use clawteam::transport::random_hex;
use clawteam::{Identity, Name, Result};
use serde_json::json;

use crate::commands::App;

#[derive(Args)]
#[command(override_usage = "clawteam spawn [OPTIONS] [BACKEND] [--] [COMMAND]...")]
#[command(after_help = "Examples:\n  clawteam spawn --team api --agent-name ann --task \"Add login\"\n  \
    clawteam spawn subprocess -t api -n bob --allow 'cargo test' -- codex --model gpt-5")]
pub struct SpawnAgent {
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
    /// Let it do anything without asking
    #[arg(long, overrides_with = "no_skip_permissions")]
    skip_permissions: bool,
    /// Keep its limits, whatever the setting says
    #[arg(long)]
    no_skip_permissions: bool,
}

fn either<T>((one, first): (bool, T), (other, second): (bool, T)) -> Option<T> {
    one.then_some(first).or(other.then_some(second))
}

impl SpawnAgent {
    pub fn run(self, app: &App) -> Result<()> {
        let clawteam = app.open()?;
        let backend = self.words.first().and_then(|word| word.parse().ok());
        let team = self.team.or(clawteam.settings().parsed("default_team")?);
        let spawned = clawteam.spawn(Spawn {
            team: team.map_or_else(|| "default".parse(), Ok)?,
            agent: self.agent_name.map_or_else(|| format!("agent-{}", random_hex::<3>()).parse(), Ok)?,
            agent_type: self.agent_type,
            task: self.task,
            backend,
            command: self.words[usize::from(backend.is_some())..].to_vec(),
            profile: self.profile,
            workspace: either(
                (self.workspace, WorkspaceMode::Always),
                (self.no_workspace, WorkspaceMode::Never),
            ),
            repo: self.repo,
            fresh: self.fresh,
            replace: self.replace,
            resume: self.resume,
            skills: self.skill,
            allow: self.allow,
            skip_permissions: either((self.skip_permissions, true), (self.no_skip_permissions, false)),
            restart: self.restart,
        })?;
        spawned.notes.iter().for_each(|note| app.out.note(&format!("note: {note}")));
        let place =
            spawned.worktree.as_ref().map(|path| format!(", in {}", path.display())).unwrap_or_default();
        let next = match &spawned.question {
            None => format!("Watch it through {}.", spawned.watch_with),
            Some(question) => format!("It needs your input, through {}:\n{question}", spawned.watch_with),
        };
        let message = format!("Started '{}' in team '{}'{place}.\n{next}", spawned.agent_name, spawned.team);
        let mut shown = json!(spawned);
        (shown["status"], shown["message"]) = ("spawned".into(), message.as_str().into());
        app.out.show(&shown, |_| message)
    }
}
