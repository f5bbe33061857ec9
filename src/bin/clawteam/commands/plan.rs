//! `clawteam plan`: an agent sends the leader a plan, and the leader answers it. Both travel as mail.

use std::path::Path;

use clap::{Args, Subcommand};
use clawteam::{Error, Name, Result, text};
use serde_json::json;

use crate::app::App;
use crate::input;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send the leader a plan to approve
    #[command(
        after_help = "Example:\n  clawteam plan submit api ann \"Add a users table, then the routes\" -s Users"
    )]
    Submit(SubmitArgs),
    /// Tell a plan's author to go ahead
    #[command(after_help = "Example:\n  clawteam plan approve api PLAN_ID ann")]
    Approve(AnswerArgs),
    /// Tell a plan's author to think again
    #[command(after_help = "Example:\n  clawteam plan reject api PLAN_ID ann -f \"Keep the old routes\"")]
    Reject(AnswerArgs),
}

#[derive(Args)]
pub struct SubmitArgs {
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
}

#[derive(Args)]
pub struct AnswerArgs {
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

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Submit(args) => submit(app, args),
        Command::Approve(args) => answer(app, args, true),
        Command::Reject(args) => answer(app, args, false),
    }
}

fn submit(app: &App, args: SubmitArgs) -> Result<()> {
    let team = app.team(&args.team)?;
    let plan = read_plan(app, args.plan)?;

    let sent = team.submit_plan(&args.agent, &plan, &args.summary)?;

    let id = sent.message.request_id.unwrap_or_default();
    let json = json!({ "status": "submitted", "planId": id, "agent": args.agent });
    app.out.show(&json, |_| format!("Submitted plan {id}. The answer will come as mail."))
}

/// The argument is the plan itself, or the path of a file that holds it.
fn read_plan(app: &App, argument: Option<String>) -> Result<String> {
    match argument {
        Some(path) if Path::new(&path).is_file() => {
            let bytes = input::read_file(app, Path::new(&path))?;
            Ok(text::decode(&bytes, &path)?.into_owned())
        }
        // Otherwise a mistyped path would reach the leader as the whole plan.
        Some(path) if looks_like_a_path(&path) => Err(Error::not_found(format!("there is no file {path}"))
            .hint("give the plan's text, or its file's path")),
        text => input::argument_or_stdin(app, text),
    }
}

fn looks_like_a_path(argument: &str) -> bool {
    let is_one_word = !argument.contains(char::is_whitespace);
    is_one_word && (argument.ends_with(".md") || argument.ends_with(".txt"))
}

fn answer(app: &App, args: AnswerArgs, approved: bool) -> Result<()> {
    app.team(&args.team)?.answer_plan(&args.plan_id, &args.agent, approved, &args.feedback)?;

    let status = if approved { "approved" } else { "rejected" };
    let json = json!({ "status": status, "planId": args.plan_id });
    app.out.show(&json, |_| format!("Plan {} is {status}.", args.plan_id))
}
