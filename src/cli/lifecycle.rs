use clap::{Args, Subcommand};
use clawteam::{Name, Result};
use serde_json::json;

use super::App;
use super::mail_view::receipt;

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
        }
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
