//! `clawteam hook`: shell commands, kept in the settings, that run when something happens in a team.

use clap::Subcommand;
use clawteam::hook::{Event, Hook, HookRun};
use clawteam::{Clawteam, Error, Result, text};
use serde_json::json;

use crate::app::App;
use crate::not_provided::not_provided;
use crate::render::plain::table;

/// What a test gives a `NeedsAttention` hook, so that it has something to send.
const SAMPLE_NEED: [(&str, &str); 5] = [
    ("kind", "test"),
    ("key", "test"),
    ("title", "A test"),
    ("text", "A test: nothing needs you"),
    ("command", "clawteam board overview"),
];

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
        /// The event, such as NeedsAttention, TaskCompleted or WorkerCrash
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

pub fn run(app: &App, command: Command) -> Result<()> {
    let clawteam = app.open()?;
    match command {
        Command::List => list(app, &clawteam),
        Command::Add { event, action, command, priority } => {
            require_shell(&action)?;
            add(app, &clawteam, event, command, priority)
        }
        Command::Remove { event, command } => remove(app, &clawteam, &event, command.as_deref()),
        Command::Test { event, team, agent } => test(app, &clawteam, event, &team, &agent),
    }
}

fn list(app: &App, clawteam: &Clawteam) -> Result<()> {
    let hooks = clawteam.hooks()?;

    let rows = hooks.iter().map(|hook| {
        let runs = hook.obstacle().unwrap_or("yes");
        [hook.event.clone(), hook.priority.to_string(), runs.into(), hook.command.clone()]
    });
    app.out.show(&hooks, |_| table(["EVENT", "PRIORITY", "RUNS", "COMMAND"], rows, "No hooks."))
}

fn require_shell(action: &str) -> Result<()> {
    if text::same_word(action, "shell") {
        return Ok(());
    }
    Err(not_provided(&format!("hook add --action {action}"), "start the program from a shell hook"))
}

fn add(app: &App, clawteam: &Clawteam, event: Event, command: String, priority: i64) -> Result<()> {
    clawteam.add_hook(Hook::new(event, command, priority))?;
    app.out.show(&json!({ "status": "added", "event": event }), |_| format!("Added a hook on {event}."))
}

fn remove(app: &App, clawteam: &Clawteam, event: &str, command: Option<&str>) -> Result<()> {
    let count = clawteam.remove_hooks(event, command)?;

    let json = json!({ "status": "removed", "event": event, "count": count });
    app.out.show(&json, |_| format!("Removed {}.", text::count(count, "hook")))
}

fn test(app: &App, clawteam: &Clawteam, event: Event, team: &str, agent: &str) -> Result<()> {
    let mut fields = vec![("team_name", team), ("agent_name", agent)];
    if event == Event::NeedsAttention {
        fields.extend(SAMPLE_NEED);
    }

    let runs = clawteam.run_hooks(event, &fields)?;
    if runs.is_empty() {
        return Err(
            Error::not_found(format!("no hook runs on {event}")).hint("add one with `clawteam hook add`")
        );
    }

    if runs.iter().any(|run| run.failure.is_some()) {
        app.out.mark_failed();
    }
    app.out.show(&runs, |runs| runs.iter().map(describe).collect())
}

fn describe(run: &HookRun) -> String {
    let outcome = run.failure.as_deref().unwrap_or("ok");
    let mut text = format!("{}: {outcome}\n", run.command);
    for line in run.output.lines() {
        text += &format!("  {line}\n");
    }
    text
}
