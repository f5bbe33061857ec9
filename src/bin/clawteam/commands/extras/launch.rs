use std::path::PathBuf;

use clap::Subcommand;
use clawteam::launch::{LaunchOptions, Launched, Template};
use clawteam::settings::{Backend, WorkspaceMode};
use clawteam::{Name, Result};
use serde_json::json;

use crate::commands::App;
use crate::commands::output::{fields, table};

#[derive(clap::Args)]
pub struct Launch {
    /// A template's name, or the path of a TOML file
    template: String,
    /// What the team is to do
    #[arg(short, long, allow_hyphen_values = true)]
    goal: Option<String>,
    /// Where the agents run: tmux, subprocess or wsh
    #[arg(short, long)]
    backend: Option<Backend>,
    /// The profile to start them with
    #[arg(long)]
    profile: Option<String>,
    /// The team's name [default: the template's, with a random ending]
    #[arg(short, long, visible_alias = "team")]
    team_name: Option<Name>,
    /// Give each agent a git worktree [default: as the template says, or else not]
    #[arg(short, long, overrides_with = "no_workspace")]
    workspace: bool,
    /// Have all agents work in one folder
    #[arg(long)]
    no_workspace: bool,
    /// The repository [default: the current one]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
    /// The agents' command: one line, or repeated for each word
    #[arg(long, allow_hyphen_values = true)]
    command: Vec<String>,
    /// Let them run commands that start so without asking; may repeat
    #[arg(long, value_name = "COMMAND")]
    allow: Vec<String>,
}

impl Launch {
    pub fn run(self, app: &App) -> Result<()> {
        let clawteam = app.open()?;
        let template = clawteam.template(&self.template)?;
        let options = LaunchOptions {
            goal: self.goal.unwrap_or_default(),
            team: self.team_name,
            backend: self.backend,
            profile: self.profile,
            command: self.command,
            workspace: self
                .workspace
                .then_some(WorkspaceMode::Always)
                .or(self.no_workspace.then_some(WorkspaceMode::Never)),
            repo: self.repo,
            allow: self.allow,
        };
        let Launched { team, agents } = clawteam.launch(&template, &options)?;
        let mut said = std::collections::HashSet::new();
        for agent in &agents {
            agent
                .notes
                .iter()
                .filter(|note| said.insert(*note))
                .for_each(|note| app.out.note(&format!("note: {note}")));
            agent.question.iter().for_each(|question| {
                app.out.note(&format!("note: {} waits for an answer: {question}", agent.agent_name))
            });
        }
        let members = || template.roles().zip(&agents);
        let listed = members().map(|(role, agent)| {
            json!({ "name": role.name, "id": agent.agent_id, "type": role.agent_type, "worktree": agent.worktree, "question": agent.question })
        });
        let launched = json!({
            "status": "launched",
            "team": team,
            "template": template.about.name,
            "backend": agents[0].backend,
            "agents": listed.collect::<Vec<_>>(),
        });
        app.out.show(&launched, |_| {
            let rows = members().map(|(role, agent)| {
                [role.name.to_string(), role.agent_type.clone(), agent.watch_with.clone()]
            });
            let agents = table(["AGENT", "TYPE", "WATCH WITH"], rows, "");
            format!("Launched team {team}.\n\n{agents}\n\nFollow it with `clawteam board live {team}`.")
        })
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the built-in templates, and yours in ~/.clawteam/templates
    #[command(after_help = "Example:\n  clawteam template list")]
    List,
    /// Show a template's agents and tasks
    #[command(after_help = "Example:\n  clawteam template show software-dev")]
    Show {
        /// Its name, or the path of a TOML file
        name: String,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::List => {
                let (templates, broken) = app.open()?.templates()?;
                app.out.warn(&broken);
                app.out.show(&templates, |templates| {
                    let rows =
                        templates.iter().cloned().map(|one| [one.name, one.source.into(), one.description]);
                    table(["TEMPLATE", "SOURCE", "DESCRIPTION"], rows, "No templates.")
                })
            }
            Self::Show { name } => app.out.show(&app.open()?.template(&name)?, described),
        }
    }
}

fn described(template: &Template) -> String {
    let about = &template.about;
    let heading = fields([
        ("Template", about.name.clone()),
        ("Description", about.description.clone()),
        ("Command", about.command.join(" ")),
        ("Backend", about.backend.map(|backend| backend.to_string()).unwrap_or_default()),
        ("Allowed", about.allow.join(", ")),
        ("Worktrees", about.workspace.unwrap_or(WorkspaceMode::Never).to_string()),
    ]);
    let agents =
        template.roles().map(|role| [role.name.to_string(), role.agent_type.clone(), role.command.join(" ")]);
    let tasks = template
        .tasks
        .iter()
        .cloned()
        .map(|task| [task.name, task.subject, task.owner, task.blocked_by.join(", ")]);
    let (agents, tasks) = (
        table(["AGENT", "TYPE", "COMMAND"], agents, ""),
        table(["TASK", "SUBJECT", "OWNER", "AFTER"], tasks, "No tasks."),
    );
    format!("{heading}\n{agents}\n\n{tasks}")
}
