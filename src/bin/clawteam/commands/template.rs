//! `clawteam template`: the descriptions of teams that `launch` starts.

use clap::Subcommand;
use clawteam::Result;
use clawteam::launch::Template;
use clawteam::settings::WorkspaceMode;

use crate::app::App;
use crate::render::plain::{fields, or_empty, table};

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

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::List => list(app),
        Command::Show { name } => show(app, &name),
    }
}

fn list(app: &App) -> Result<()> {
    let (templates, damaged) = app.open()?.templates()?;

    app.out.warn(&damaged);
    let rows = templates
        .iter()
        .map(|template| [template.name.clone(), template.source.to_string(), template.description.clone()]);
    app.out.show(&templates, |_| table(["TEMPLATE", "SOURCE", "DESCRIPTION"], rows, "No templates."))
}

fn show(app: &App, name: &str) -> Result<()> {
    let template = app.open()?.template(name)?;
    app.out.show(&template, describe)
}

fn describe(template: &Template) -> String {
    let about = &template.about;
    let heading = fields([
        ("Template", about.name.clone()),
        ("Description", about.description.clone()),
        ("Command", about.command.join(" ")),
        ("Backend", or_empty(about.backend)),
        ("Allowed", about.allow.join(", ")),
        ("Worktrees", about.workspace.unwrap_or(WorkspaceMode::Never).to_string()),
    ]);

    let agent_rows =
        template.roles().map(|role| [role.name.to_string(), role.agent_type.clone(), role.command.join(" ")]);
    let agents = table(["AGENT", "TYPE", "COMMAND"], agent_rows, "");

    let task_rows = template.tasks.iter().map(|task| {
        [task.name.clone(), task.subject.clone(), task.owner.clone(), task.blocked_by.join(", ")]
    });
    let tasks = table(["TASK", "SUBJECT", "OWNER", "AFTER"], task_rows, "No tasks.");

    format!("{heading}\n{agents}\n\n{tasks}")
}
