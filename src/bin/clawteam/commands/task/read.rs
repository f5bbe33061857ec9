//! The `task` commands that only read the board. Tasks that are damaged are named in warnings.

use clap::{Args, ValueEnum};
use clawteam::task::{GetTask, Graph, ListArchivedTasks, ListTasks, Priority, Status, TaskStats};
use clawteam::{Name, Result, TaskId};
use serde_json::{Value, json};

use crate::app::App;
use crate::render::clock::Clock;
use crate::render::tasks;

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task get api TASK_ID")]
pub struct GetArgs {
    /// The team
    team: Name,
    /// The task's id, or a unique start of it
    task_id: TaskId,
}

pub fn get(app: &App, args: GetArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let clock = Clock::of(team.clawteam())?;

    let task = team.run(GetTask { id: args.task_id })?;
    if task.is_archived() && !app.out.json {
        app.out.note("note: this task is archived");
    }
    app.out.show(&task, |task| tasks::full(task, &clock))
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task list api --status pending --sort-priority")]
pub struct ListArgs {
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
    /// List the archive, not the board
    #[arg(long)]
    archived: bool,
}

pub fn list(app: &App, args: ListArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let request = ListTasks {
        status: args.status,
        owner: args.owner,
        priority: args.priority,
        sort_by_priority: args.sort_priority,
    };
    let list = if args.archived { team.run(ListArchivedTasks(request))? } else { team.run(request)? };

    app.out.warn(&list.damaged);
    app.out.show(list.tasks.as_slice(), tasks::list)
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task stats api")]
pub struct StatsArgs {
    /// The team
    team: Name,
}

pub fn stats(app: &App, args: StatsArgs) -> Result<()> {
    let stats = app.team(&args.team)?.run(TaskStats)?;

    app.out.warn(&stats.damaged);
    let mut text = tasks::counts(&stats.counts);
    if stats.timed_completed > 0 {
        text += &format!("\nMean duration: {} s, over {}", stats.avg_duration_seconds, stats.timed_completed);
    }
    app.out.show(&stats, |_| text)
}

#[derive(Args)]
#[command(after_help = "Example:\n  clawteam task graph api --mermaid")]
pub struct GraphArgs {
    /// The team
    team: Name,
    /// How to draw it
    #[arg(long, default_value = "text", default_value_if("mermaid", "true", "mermaid"), ignore_case = true)]
    format: Format,
    /// Short for --format mermaid
    #[arg(long, conflicts_with = "format")]
    mermaid: bool,
}

#[derive(Clone, ValueEnum)]
enum Format {
    Text,
    Mermaid,
}

pub fn graph(app: &App, args: GraphArgs) -> Result<()> {
    let list = app.team(&args.team)?.run(ListTasks::default())?;
    app.out.warn(&list.damaged);

    let graph = Graph::new(&list.tasks);
    match args.format {
        Format::Mermaid => {
            let chart = graph.to_mermaid();
            app.out.show(&json!({ "mermaid": chart }), |_| chart)
        }
        Format::Text => app.out.show(&nodes(&graph), |nodes| {
            if nodes.is_empty() { tasks::NO_TASKS.into() } else { graph.to_text() }
        }),
    }
}

fn nodes(graph: &Graph) -> Vec<Value> {
    let mut nodes = Vec::new();
    for (task, prerequisites) in graph.in_order() {
        let ids: Vec<_> = prerequisites.iter().map(|prerequisite| &prerequisite.id).collect();
        nodes
            .push(json!({ "id": task.id, "subject": task.subject, "status": task.status, "dependsOn": ids }));
    }
    nodes
}
