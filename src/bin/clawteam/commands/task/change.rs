use std::path::PathBuf;

use clap::Args;
use clawteam::task::{ClaimTask, CreateTask, DeleteTask, ImportTasks, Priority, Status, UpdateTask};
use clawteam::{Name, Result};
use serde_json::json;

use crate::commands::{App, input, task_view};

#[derive(Args)]
#[command(
    after_help = "Example:\n  clawteam task create api \"Write the routes\" --owner ann --priority high"
)]
pub struct Create {
    /// The team
    team: Name,
    /// What to do, in a line
    #[arg(allow_hyphen_values = true, value_parser = not_an_option)]
    subject: String,
    /// The details
    #[arg(short, long, allow_hyphen_values = true)]
    description: Option<String>,
    /// The agent that it is for, who may have yet to join [default: anyone]
    #[arg(short, long, alias = "agent", short_alias = 'a')]
    owner: Option<String>,
    /// low, medium, high or urgent
    #[arg(short, long, default_value = "medium")]
    priority: Priority,
    /// Tasks that must wait for this one, with commas between
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    blocks: Vec<clawteam::TaskId>,
    /// Tasks that this one must wait for
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    blocked_by: Vec<clawteam::TaskId>,
}

/// A subject may start with a dash, but one word that starts with two is a mistyped option.
fn not_an_option(typed: &str) -> Result<String, &'static str> {
    if typed.starts_with("--") && !typed.contains(' ') {
        Err("there is no such option")
    } else {
        Ok(typed.into())
    }
}

impl Create {
    pub fn run(self, app: &App) -> Result<()> {
        let Self { team, subject, description, owner, priority, blocks, blocked_by } = self;
        let (description, owner) = (description.unwrap_or_default(), owner.unwrap_or_default());
        let create =
            CreateTask { description, owner, priority, blocks, blocked_by, ..CreateTask::titled(subject) };
        app.out.show(&app.team(&team)?.run(create)?, task_view::line)
    }
}

#[derive(Args)]
#[command(
    after_help = r#"The file is JSON or TOML. A task may have a name, subject, description, owner, priority,
blocked_by and blocks. The last two list names, subjects, or ids on the board:

  [[tasks]]
  name = "schema"
  subject = "Design the schema"

  [[tasks]]
  subject = "Write the routes"
  blocked_by = ["schema"]

Example:
  clawteam task import api plan.toml"#
)]
pub struct Import {
    /// The team
    team: Name,
    /// The plan, or - for standard input
    file: PathBuf,
}

impl Import {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let plan = ImportTasks::parse(&self.file, &input::read_file(&self.file)?)?;
        app.out.show(&team.run(plan)?[..], task_view::list)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task claim api --agent ann")]
pub struct Claim {
    /// The team
    team: Name,
    /// Who takes it [default: $CLAWTEAM_AGENT_NAME]
    #[arg(short, long)]
    agent: Option<Name>,
}

impl Claim {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team_as(&self.team, self.agent.clone())?;
        if let Some(agent) = &self.agent {
            team.roster()?.find(agent, team.clawteam().identity().user.as_ref())?;
        }
        let task = team.run(ClaimTask)?;
        app.out.show(&task, |task| task.as_ref().map_or("No task is ready.".into(), task_view::brief))
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task update api TASK_ID --status completed")]
pub struct Update {
    /// The team
    team: Name,
    /// The task's id, or a unique start of it
    task_id: clawteam::TaskId,
    /// in_progress takes the task; pending, blocked and completed let go of it
    #[arg(short, long)]
    status: Option<Status>,
    /// Its new owner; empty for anyone
    #[arg(short, long, alias = "agent", short_alias = 'a')]
    owner: Option<String>,
    /// Its new subject
    #[arg(long, allow_hyphen_values = true)]
    subject: Option<String>,
    /// Its new details
    #[arg(short, long, allow_hyphen_values = true)]
    description: Option<String>,
    /// low, medium, high or urgent
    #[arg(short, long)]
    priority: Option<Priority>,
    /// More tasks that must wait for this one, with commas between
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    add_blocks: Vec<clawteam::TaskId>,
    /// More tasks that this one must wait for
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    add_blocked_by: Vec<clawteam::TaskId>,
    /// Tasks that this one need no longer wait for
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    remove_blocked_by: Vec<clawteam::TaskId>,
    /// Override another agent's hold, and unfinished dependencies
    #[arg(short, long)]
    force: bool,
}

impl Update {
    pub fn run(self, app: &App) -> Result<()> {
        let Self {
            team,
            task_id: id,
            status,
            owner,
            subject,
            description,
            priority,
            add_blocks,
            add_blocked_by,
            remove_blocked_by,
            force,
        } = self;
        let metadata = Default::default();
        let update = UpdateTask {
            id,
            status,
            owner,
            subject,
            description,
            priority,
            add_blocks,
            add_blocked_by,
            remove_blocked_by,
            metadata,
            force,
        };
        app.out.show(&app.team(&team)?.run(update)?, task_view::line)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task delete api TASK_ID")]
pub struct Delete {
    /// The team
    team: Name,
    /// The task's id, or a unique start of it
    task_id: clawteam::TaskId,
    /// Delete it though another agent holds it, or its file is damaged
    #[arg(short, long)]
    force: bool,
}

impl Delete {
    pub fn run(self, app: &App) -> Result<()> {
        let id = app.team(&self.team)?.run(DeleteTask { id: self.task_id, force: self.force })?;
        app.out.show(&json!({ "status": "deleted", "id": id }), |_| format!("Deleted task {id}."))
    }
}
