use std::path::Path;

use clap::{Args, Subcommand};
use clawteam::{Error, Name, Result, text};
use serde_json::json;

use super::{App, input};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send the leader a plan to approve
    #[command(
        after_help = "Example:\n  clawteam plan submit api ann \"Add a users table, then the routes\" -s Users"
    )]
    Submit {
        /// The team
        team: Name,
        /// The plan's author
        agent: Name,
        /// Its text, or a file that holds it [default: standard input]
        #[arg(allow_hyphen_values = true)]
        plan: Option<String>,
        /// The plan in a line
        #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        summary: String,
    },
    /// Tell a plan's author to go ahead
    #[command(after_help = "Example:\n  clawteam plan approve api PLAN_ID ann")]
    Approve(Answer),
    /// Tell a plan's author to think again
    #[command(after_help = "Example:\n  clawteam plan reject api PLAN_ID ann -f \"Keep the old routes\"")]
    Reject(Answer),
}

#[derive(Args)]
pub struct Answer {
    /// The team
    team: Name,
    /// From the request
    plan_id: String,
    /// The plan's author
    agent: String,
    /// What to tell the author
    #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    feedback: String,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Submit { team, agent, plan, summary } => {
                let team = app.team(&team)?;
                let plan = match plan {
                    Some(path) if Path::new(&path).is_file() => {
                        text::decode(&input::read_file(path.as_ref())?, &path)?.into_owned()
                    }
                    Some(path)
                        if !path.contains(char::is_whitespace)
                            && (path.ends_with(".md") || path.ends_with(".txt")) =>
                    {
                        return Err(Error::not_found(format!("there is no file {path}"))
                            .hint("give the plan's text, or its file's path"));
                    }
                    text => input::argument_or_stdin(app, text)?,
                };
                let id = team.submit_plan(&agent, &plan, &summary)?.message.request_id.unwrap_or_default();
                let submitted = json!({ "status": "submitted", "planId": id, "agent": agent });
                app.out.show(&submitted, |_| format!("Submitted plan {id}. The answer will come as mail."))
            }
            Self::Approve(answer) => answer.send(app, true, "approved"),
            Self::Reject(answer) => answer.send(app, false, "rejected"),
        }
    }
}

impl Answer {
    fn send(self, app: &App, approved: bool, status: &str) -> Result<()> {
        app.team(&self.team)?.answer_plan(&self.plan_id, &self.agent, approved, &self.feedback)?;
        app.out.show(&json!({ "status": status, "planId": self.plan_id }), |_| {
            format!("Plan {} is {status}.", self.plan_id)
        })
    }
}
