use clap::Subcommand;
use clawteam::hook::{Event, Hook, HookRun};
use clawteam::{Error, Result, text};
use serde_json::json;

use super::not_provided;
use crate::commands::App;
use crate::commands::output::table;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the hooks
    #[command(after_help = "Example:\n  clawteam hook list")]
    List,
    /// Run a shell command on an event, which it gets as OH_* variables
    #[command(
        after_help = "Example:\n  clawteam hook add -e TaskCompleted -c 'echo \"$OH_TASK_ID\" >> ~/done.log'"
    )]
    Add {
        /// The event, such as TaskCompleted or WorkerCrash
        #[arg(short, long)]
        event: Event,
        /// Its kind; only shell is provided
        #[arg(short, long, default_value = "shell")]
        action: String,
        /// The command, which is given 30 s
        #[arg(short, long)]
        command: String,
        /// The lowest runs first
        #[arg(short, long, default_value_t = 0, allow_negative_numbers = true)]
        priority: i64,
    },
    /// Remove an event's hooks
    #[command(after_help = "Example:\n  clawteam hook remove -e TaskCompleted")]
    Remove {
        /// The event
        #[arg(short, long)]
        event: String,
        /// Only the hook with this command
        #[arg(short, long)]
        command: Option<String>,
    },
    /// Run an event's hooks now, and show what they print
    #[command(after_help = "Example:\n  clawteam hook test -e WorkerCrash -t api -n ann")]
    Test {
        /// The event
        #[arg(short, long)]
        event: Event,
        /// The value of OH_TEAM_NAME
        #[arg(short, long, default_value = "test")]
        team: String,
        /// The value of OH_AGENT_NAME
        #[arg(short = 'n', long, default_value = "test-agent")]
        agent: String,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        let clawteam = app.open()?;
        match self {
            Self::List => app.out.show(&clawteam.settings().hooks()?, |hooks| {
                let rows = hooks.iter().map(|hook| {
                    [
                        hook.event.clone(),
                        hook.priority.to_string(),
                        hook.obstacle().unwrap_or("yes").into(),
                        hook.command.clone(),
                    ]
                });
                table(["EVENT", "PRIORITY", "RUNS", "COMMAND"], rows, "No hooks.")
            }),
            Self::Add { event, action, command, priority } => {
                if !text::same_word(&action, "shell") {
                    return Err(not_provided(
                        &format!("hook add --action {action}"),
                        "start the program from a shell hook",
                    ));
                }
                clawteam.settings().add_hook(Hook::new(event, command, priority))?;
                app.out.show(&json!({ "status": "added", "event": event }), |_| {
                    format!("Added a hook on {event}.")
                })
            }
            Self::Remove { event, command } => {
                let count = clawteam.settings().remove_hooks(&event, command.as_deref())?;
                app.out.show(&json!({ "status": "removed", "event": event, "count": count }), |_| {
                    format!("Removed {}.", text::count(count, "hook"))
                })
            }
            Self::Test { event, team, agent } => {
                let runs = clawteam.run_hooks(event, &[("team_name", &team), ("agent_name", &agent)])?;
                if runs.is_empty() {
                    return Err(Error::not_found(format!("no hook runs on {event}"))
                        .hint("add one with `clawteam hook add`"));
                }
                if runs.iter().any(|run| run.failure.is_some()) {
                    app.out.mark_failed();
                }
                app.out.show(&runs, |runs| runs.iter().map(described).collect())
            }
        }
    }
}

fn described(HookRun { command, failure, output }: &HookRun) -> String {
    let printed: String = output.lines().flat_map(|line| ["  ", line, "\n"]).collect();
    format!("{command}: {}\n{printed}", failure.as_deref().unwrap_or("ok"))
}
