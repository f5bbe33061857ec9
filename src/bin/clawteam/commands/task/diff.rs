//! `clawteam task diff`: a task's own change, for review.

use std::path::PathBuf;

use clap::Args;
use clawteam::{Name, Result, TaskId};

use crate::app::App;
use crate::commands::patch::{self, PatchOptions};
use crate::limits;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task diff api TASK_ID --stat")]
pub struct DiffArgs {
    /// The team
    team: Name,
    /// The task's id, or a unique start of it
    task_id: TaskId,
    #[command(flatten)]
    options: PatchOptions,
    /// The clone to fetch its commits into [default: the team's, or the current one]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

pub fn run(app: &App, args: DiffArgs) -> Result<()> {
    if let Some(repo) = &args.repo {
        limits::require_within_reach(&app.environment, &app.environment.path(repo)?)?;
    }
    let patch = app.team(&args.team)?.task_patch(&args.task_id, args.repo.as_deref())?;
    patch::show(app, &patch, &args.options)
}
