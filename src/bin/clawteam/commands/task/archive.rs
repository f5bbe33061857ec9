//! `clawteam task archive`: puts finished tasks away, and brings one back.

use clap::Args;
use clawteam::task::{ArchiveTasks, Archived, UnarchiveTask};
use clawteam::{Name, Result, TaskId, text};

use crate::app::App;
use crate::render::plain::table;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task archive api")]
pub struct ArchiveArgs {
    /// The team
    team: Name,
    /// Put this archived task back on the board instead
    #[arg(long, value_name = "TASK_ID")]
    restore: Option<TaskId>,
}

pub fn run(app: &App, args: ArchiveArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    if let Some(id) = args.restore {
        let task = team.run(UnarchiveTask { id })?;
        return app.out.show(&task, |task| format!("Task {} is on the board.", task.id));
    }

    let outcome = team.run(ArchiveTasks)?;
    app.out.show(&outcome, |outcome| describe(outcome, team.name()))
}

fn describe(outcome: &Archived, team: &Name) -> String {
    let mut lines = vec![match outcome.archived.len() {
        0 => "No task was archived.".to_owned(),
        count => {
            format!("Archived {}. See `clawteam task list {team} --archived`.", text::count(count, "task"))
        }
    }];
    if !outcome.kept.is_empty() {
        lines.push(format!("Kept {} on the board:", text::count(outcome.kept.len(), "completed task")));
        let rows = outcome
            .kept
            .iter()
            .map(|kept| [kept.id.to_string(), text::one_line(&kept.subject, 50), kept.reason.to_string()]);
        lines.push(table(["ID", "SUBJECT", "WHY"], rows, ""));
    }
    lines.join("\n")
}
