use clap::{Args, ValueEnum};
use clawteam::task::{GetTask, Graph, ListTasks, Priority, Status, TaskStats};
use clawteam::{Name, Result};
use serde_json::json;

use crate::commands::output::Clock;
use crate::commands::{App, task_view};

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task get api TASK_ID")]
pub struct Get {
    /// The team
    team: Name,
    /// The task's id, or a unique start of it
    task_id: clawteam::TaskId,
}

impl Get {
    pub fn run(self, app: &App) -> Result<()> {
        let team = app.team(&self.team)?;
        let clock = Clock::of(team.clawteam())?;
        app.out.show(&team.run(GetTask { id: self.task_id })?, |task| task_view::full(task, &clock))
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task list api --status pending --sort-priority")]
pub struct List {
    /// The team
    team: Name,
    /// Only those that are pending, in_progress, completed or blocked
    #[arg(short, long)]
    status: Option<Status>,
    /// Only this agent's
    #[arg(short, long, alias = "agent", short_alias = 'a')]
    owner: Option<String>,
    /// Only those that are low, medium, high or urgent
    #[arg(short, long)]
    priority: Option<Priority>,
    /// Put the most urgent first, not the oldest
    #[arg(long)]
    sort_priority: bool,
}

impl List {
    pub fn run(self, app: &App) -> Result<()> {
        let Self { team, status, owner, priority, sort_priority } = self;
        let list =
            app.team(&team)?.run(ListTasks { status, owner, priority, sort_by_priority: sort_priority })?;
        app.out.warn(&list.damaged);
        app.out.show(&list.tasks[..], task_view::list)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task stats api")]
pub struct Stats {
    /// The team
    team: Name,
}

impl Stats {
    pub fn run(self, app: &App) -> Result<()> {
        let stats = app.team(&self.team)?.run(TaskStats)?;
        app.out.warn(&stats.damaged);
        app.out.show(&stats, |stats| match stats.timed_completed {
            0 => task_view::counts(&stats.counts),
            timed => format!(
                "{}\nMean duration: {} s, over {timed}",
                task_view::counts(&stats.counts),
                stats.avg_duration_seconds
            ),
        })
    }
}

#[derive(Clone, PartialEq, ValueEnum)]
enum Format {
    Text,
    Mermaid,
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task graph api --mermaid")]
pub struct ShowGraph {
    /// The team
    team: Name,
    /// How to draw it
    #[arg(long, default_value = "text", default_value_if("mermaid", "true", "mermaid"), ignore_case = true)]
    format: Format,
    /// Short for --format mermaid
    #[arg(long, conflicts_with = "format")]
    mermaid: bool,
}

impl ShowGraph {
    pub fn run(self, app: &App) -> Result<()> {
        let list = app.team(&self.team)?.run(ListTasks::default())?;
        app.out.warn(&list.damaged);
        let graph = Graph::new(&list.tasks);
        if self.format == Format::Mermaid {
            let chart = graph.to_mermaid();
            return app.out.show(&json!({ "mermaid": chart }), |_| chart);
        }
        let nodes = graph.in_order().into_iter().map(|(task, needs)| {
            let needs: Vec<_> = needs.iter().map(|need| &need.id).collect();
            json!({ "id": task.id, "subject": task.subject, "status": task.status, "dependsOn": needs })
        });
        app.out.show(&nodes.collect::<Vec<_>>(), |nodes| {
            if nodes.is_empty() { task_view::list(&[]) } else { graph.to_text() }
        })
    }
}
