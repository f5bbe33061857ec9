use std::time::Duration;

use clap::{Args, Subcommand};
use clawteam::task::GetTask;
use clawteam::time::parse_duration;
use clawteam::{Name, Result, text};
use serde_json::json;

use super::App;
use super::mail_view::receipt;
use super::output::table;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask an agent to finish up and exit
    #[command(after_help = "Example:\n  clawteam lifecycle request-shutdown api leader ann -r \"All done\"")]
    RequestShutdown {
        /// The team
        team: Name,
        /// Who asks, and gets the answer
        from_agent: Name,
        /// Who is asked
        to_agent: String,
        /// Why
        #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        reason: String,
    },
    /// Agree to shut down
    #[command(after_help = "Example:\n  clawteam lifecycle approve-shutdown api REQUEST_ID ann")]
    ApproveShutdown(Answer),
    /// Decline to shut down
    #[command(
        after_help = "Example:\n  clawteam lifecycle reject-shutdown api REQUEST_ID ann -r \"Tests are running\""
    )]
    RejectShutdown {
        #[command(flatten)]
        answer: Answer,
        /// Why
        #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        reason: String,
    },
    /// Tell the leader that you have nothing to do
    #[command(
        after_help = "Example:\n  clawteam lifecycle idle api --last-task TASK_ID --task-status completed"
    )]
    Idle {
        /// The team
        team: Name,
        /// The task that you worked on last
        #[arg(long, default_value = "", hide_default_value = true)]
        last_task: String,
        /// How that ended
        #[arg(long, default_value = "", hide_default_value = true)]
        task_status: String,
    },
    /// Report the end of an agent that had no supervisor: its tasks return to the board
    #[command(after_help = "Example:\n  clawteam lifecycle on-exit --team api --agent ann")]
    OnExit(Ended),
    /// The same, after a crash
    #[command(after_help = "Example:\n  clawteam lifecycle on-crash --team api --agent ann")]
    OnCrash(Ended),
    /// Report any end that has gone unnoticed, and list agents that have run for long; exit 1 if any
    #[command(after_help = "Example:\n  clawteam lifecycle check-zombies --team api --max-hours 4")]
    CheckZombies {
        /// The team
        #[arg(short, long)]
        team: Name,
        /// How long is too long
        #[arg(long, default_value = "2.0", value_parser = hours)]
        max_hours: Duration,
    },
}

fn hours(typed: &str) -> Result<Duration> {
    parse_duration(&format!("{}h", typed.trim().trim_end_matches('h')))
}

#[derive(Args)]
pub struct Ended {
    /// The team
    #[arg(short, long)]
    team: Name,
    /// The agent that has ended
    #[arg(short = 'n', long)]
    agent: Name,
}

#[derive(Args)]
pub struct Answer {
    /// The team
    team: Name,
    /// From the request
    request_id: String,
    /// Who was asked
    agent: Name,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::RequestShutdown { team, from_agent, to_agent, reason } => {
                let sent = app.team(&team)?.request_shutdown(from_agent, &to_agent, &reason)?;
                let message = &sent.message;
                let requested = json!({ "status": "requested", "requestId": message.request_id, "from": message.from, "to": message.to });
                app.out.show(&requested, |_| receipt(&format!("shutdown request {}", message.id), &sent))
            }
            Self::ApproveShutdown(answer) => answer.send(app, true, ""),
            Self::RejectShutdown { answer, reason } => answer.send(app, false, &reason),
            Self::Idle { team, last_task, task_status } => {
                let team = app.team(&team)?;
                let (leader, agent) = (
                    team.report_idle(&last_task, &task_status)?,
                    team.clawteam().identity().name_or_default(),
                );
                app.out.show(&json!({ "status": "idle_sent", "agent": agent, "leader": leader }), |_| {
                    format!("Told {leader} that {agent} is idle.")
                })
            }
            Self::OnExit(ended) => ended.report(app, false),
            Self::OnCrash(ended) => ended.report(app, true),
            Self::CheckZombies { team, max_hours } => {
                let zombies = app.team(&team)?.check_zombies(max_hours)?;
                if !zombies.is_empty() {
                    app.out.mark_failed();
                }
                app.out.show(&json!({ "team": team, "zombies": zombies }), |_| {
                    let rows = zombies.iter().map(|zombie| {
                        [
                            zombie.agent_name.to_string(),
                            zombie.backend.clone(),
                            zombie.running_hours.to_string(),
                        ]
                    });
                    table(["AGENT", "BACKEND", "HOURS"], rows, "No agent has run for that long.")
                })
            }
        }
    }
}

impl Ended {
    fn report(self, app: &App, crashed: bool) -> Result<()> {
        let team = app.team(&self.team)?;
        let tasks = team.agent_ended(&self.agent, crashed)?.into_iter().map(|id| team.run(GetTask { id }));
        let tasks = tasks.collect::<Result<Vec<_>>>()?;
        app.out.show(
            &json!({ "status": "agent_exited", "agent": self.agent, "abandoned_tasks": tasks }),
            |_| {
                format!(
                    "'{}' has ended; {} returned to the board.",
                    self.agent,
                    text::count(tasks.len(), "task")
                )
            },
        )
    }
}

impl Answer {
    fn send(self, app: &App, approved: bool, reason: &str) -> Result<()> {
        let sent =
            app.team(&self.team)?.answer_shutdown(&self.request_id, self.agent.clone(), approved, reason)?;
        let status = if approved { "approved" } else { "rejected" };
        let answered =
            json!({ "status": status, "requestId": self.request_id, "agent": self.agent, "reason": reason });
        app.out.show(&answered, |_| receipt("the answer", &sent))
    }
}
