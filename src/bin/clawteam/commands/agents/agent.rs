use std::os::unix::process::CommandExt;

use clap::{Args, Subcommand};
use clawteam::agent::AgentStatus;
use clawteam::{Error, Name, Result, Watch};
use serde_json::json;

use crate::commands::App;
use crate::commands::output::table;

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
        of: Agent,
        /// Go on printing until it ends
        #[arg(short, long)]
        follow: bool,
        /// How much to print of what is there already
        #[arg(short = 'c', long, default_value_t = 64 << 10)]
        bytes: usize,
    },
    /// Show an agent's tmux pane in this terminal
    #[command(after_help = "Example:\n  clawteam agent attach api ann")]
    Attach(Agent),
    /// End an agent with all that it started; its worktree stays, and its tasks return
    #[command(after_help = "Example:\n  clawteam agent stop api ann")]
    Stop(Agent),
}

#[derive(Args)]
pub struct Agent {
    /// The team
    team: Name,
    /// An agent on this host
    agent: Name,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::List { team } => app.out.show(&app.team(&team)?.agents()?[..], listing),
            Self::Logs { of: Agent { team, agent }, follow, bytes } => {
                let (team, shown) =
                    (app.team(&team)?, |output: &str| json!({ "agent": agent, "output": output }));
                if follow {
                    let print = |output: &str| app.out.event(&shown(output), |_| output.to_owned());
                    return team.follow_agent_output(&agent, bytes, &mut Watch::new(None), print);
                }
                let output = team.agent_output(&agent, bytes)?;
                app.out.show(&shown(&output), |_| output)
            }
            Self::Attach(Agent { team, agent }) => {
                Err(Error::io("run tmux", app.team(&team)?.attach_command(Some(&agent))?.exec()))
            }
            Self::Stop(Agent { team, agent }) => {
                let was_running = app.team(&team)?.stop_agent(&agent)?;
                let status = if was_running { "stopped" } else { "not_running" };
                app.out.show(&json!({ "status": status, "agent": agent }), |_| match was_running {
                    true => format!("Stopped '{agent}'."),
                    false => format!("'{agent}' was not running."),
                })
            }
        }
    }
}

fn listing(agents: &[AgentStatus]) -> String {
    fn cell(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |value| value.to_string())
    }
    let row = |agent: &AgentStatus| {
        let state = match agent.exit.map(|exit| (exit.stopped, exit.status())) {
            Some((true, _)) => "exited (stopped)".into(),
            Some((_, Some(status))) => format!("exited ({status})"),
            _ => agent.state.as_str().replace('_', " "),
        };
        let task = agent.task.as_ref().zip(agent.task_subject.as_ref());
        let task = task.map(|(id, subject)| format!("{id} {}", clawteam::text::one_line(subject, 40)));
        [
            agent.name.to_string(),
            state,
            cell(agent.host.as_ref()),
            cell(task),
            cell(agent.unread),
            cell(agent.unmerged_commits),
        ]
    };
    table(
        ["AGENT", "STATE", "HOST", "TASK", "UNREAD", "UNMERGED"],
        agents.iter().map(row),
        "The team has no members.",
    )
}
