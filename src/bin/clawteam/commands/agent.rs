//! `clawteam agent`: looks at the agents that have been spawned, types at them, and stops them.

mod attach;
mod keys;

use std::os::unix::process::CommandExt;
use std::thread;
use std::time::Duration;

use clap::{Args, Subcommand};
use clawteam::agent::{AgentStatus, Look, Typing};
use clawteam::{Error, Name, Result, Watch, text};
use serde_json::json;

use crate::app::App;
use crate::limits;
use crate::render::agents;
use crate::render::clock::Clock;
use crate::render::plain::table;

const SUBJECT_WIDTH: usize = 40;
/// A CLI takes keys that come together for a paste, or for one key with Alt.
const BETWEEN_KEYS: Duration = Duration::from_millis(100);

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show each member's state, host, task, unread mail and unmerged commits
    #[command(after_help = "Example:\n  clawteam agent list api")]
    List {
        /// The team
        team: Name,
    },
    /// Print the end of an agent's output
    #[command(after_help = "Example:\n  clawteam agent logs api ann -f")]
    Logs {
        #[command(flatten)]
        of: AgentArgs,
        /// Go on printing until it ends
        #[arg(short, long)]
        follow: bool,
        /// How much to print of what is there already
        #[arg(short = 'c', long, default_value_t = 64 << 10)]
        bytes: usize,
    },
    /// Print what an agent's screen shows
    #[command(after_help = "Example:\n  clawteam agent screen api ann")]
    Screen(AgentArgs),
    /// Type a line at an agent and press Enter, or press single keys
    #[command(
        after_help = "Example:\n  clawteam agent type api ann 'Use the new client'\n  clawteam agent type api ann --key down --key enter"
    )]
    Type {
        #[command(flatten)]
        of: AgentArgs,
        /// The line
        #[arg(required_unless_present = "keys", conflicts_with = "keys")]
        text: Option<String>,
        /// One character, or enter, esc, tab, shift-tab, space, backspace, up, down, left, right or ctrl-LETTER; may repeat
        #[arg(long = "key", value_name = "KEY", value_parser = keys::parse)]
        keys: Vec<String>,
    },
    /// Show an agent's pane in this terminal; Ctrl-] leaves one that is on another host
    #[command(after_help = "Example:\n  clawteam agent attach api ann")]
    Attach(AgentArgs),
    /// End an agent with all that it started; its worktree stays, and its tasks return
    #[command(after_help = "Example:\n  clawteam agent stop api ann")]
    Stop(AgentArgs),
}

#[derive(Args)]
pub struct AgentArgs {
    /// The team
    team: Name,
    /// An agent here, or on a host that has given this one a grant
    agent: Name,
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::List { team } => list(app, &team),
        Command::Logs { of, follow, bytes } => logs(app, of, follow, bytes),
        Command::Screen(args) => screen(app, &args),
        Command::Type { of, text, keys } => type_at(app, &of, text, keys),
        Command::Attach(args) => attach(app, args),
        Command::Stop(args) => stop(app, args),
    }
}

fn list(app: &App, team: &Name) -> Result<()> {
    let team = app.team(team)?;
    let clock = Clock::of(team.clawteam())?;
    let agents = team.agents()?;

    let header = ["AGENT", "STATE", "HOST", "TASK", "UNREAD", "UNMERGED"];
    let rows = agents.iter().map(|agent| {
        [
            agent.name.to_string(),
            state(agent, &clock),
            or_dash(agent.host.as_ref()),
            or_dash(task(agent)),
            or_dash(agent.unread),
            or_dash(agent.unmerged_commits),
        ]
    });
    app.out.show(&agents, |_| table(header, rows, "The team has no members."))
}

fn state(agent: &AgentStatus, clock: &Clock) -> String {
    if let Some(exit) = agent.exit {
        if exit.stopped {
            return "exited (stopped)".into();
        }
        if let Some(status) = exit.status() {
            return format!("exited ({status})");
        }
    }
    agents::state(agent, clock)
}

fn task(agent: &AgentStatus) -> Option<String> {
    let id = agent.task.as_ref()?;
    let subject = agent.task_subject.as_ref()?;
    Some(format!("{id} {}", text::one_line(subject, SUBJECT_WIDTH)))
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn logs(app: &App, args: AgentArgs, follow: bool, bytes: usize) -> Result<()> {
    limits::require_own_team(&app.environment, &args.team)?;
    let team = app.team(&args.team)?;
    let as_json = |output: &str| json!({ "agent": args.agent, "output": output });

    if follow {
        let print = |output: &str| app.out.event(&as_json(output), |_| output.to_owned());
        team.follow_agent_output(&args.agent, bytes, &mut Watch::new(None), print)
    } else {
        let output = team.agent_output(&args.agent, bytes)?;
        app.out.show(&as_json(&output), |_| output)
    }
}

fn screen(app: &App, args: &AgentArgs) -> Result<()> {
    limits::require_own_team(&app.environment, &args.team)?;
    let screen = app.team(&args.team)?.agent_screen(&args.agent, &Look::default())?;

    let json =
        json!({ "agent": args.agent, "rows": screen.rows, "columns": screen.columns, "text": screen.text });
    app.out.show(&json, |_| screen.text.trim_end().to_owned())
}

fn type_at(app: &App, args: &AgentArgs, text: Option<String>, keys: Vec<String>) -> Result<()> {
    let team = app.team(&args.team)?;
    if let Some(line) = text {
        team.type_into(&args.agent, Typing::Line(line))?;
    }
    for (index, key) in keys.into_iter().enumerate() {
        if index > 0 {
            thread::sleep(BETWEEN_KEYS);
        }
        team.type_into(&args.agent, Typing::Keys(key.into_bytes()))?;
    }
    app.out
        .show(&json!({ "status": "typed", "agent": args.agent }), |_| format!("Typed at '{}'.", args.agent))
}

fn attach(app: &App, args: AgentArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    if team.is_elsewhere(&args.agent)? {
        return attach::run(app, &team, &args.agent);
    }
    let mut tmux = team.attach_command(Some(&args.agent))?;
    // `exec` returns only if it fails.
    Err(Error::io("run tmux", tmux.exec()))
}

fn stop(app: &App, args: AgentArgs) -> Result<()> {
    limits::require_own_team(&app.environment, &args.team)?;
    let agent = &args.agent;
    let was_running = app.team(&args.team)?.stop_agent(agent)?;

    let (status, text) = if was_running {
        ("stopped", format!("Stopped '{agent}'."))
    } else {
        ("not_running", format!("'{agent}' was not running."))
    };
    app.out.show(&json!({ "status": status, "agent": agent }), |_| text)
}
