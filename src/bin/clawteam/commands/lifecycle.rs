//! `clawteam lifecycle`: the end of an agent's work, whether it is asked for or only noticed.

use std::time::Duration;

use clap::{Args, Subcommand};
use clawteam::task::GetTask;
use clawteam::time::parse_duration;
use clawteam::{Name, Result, text};
use serde_json::json;

use crate::app::App;
use crate::render::mail::receipt;
use crate::render::plain::table;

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
    ApproveShutdown(AnswerArgs),
    /// Decline to shut down
    #[command(
        after_help = "Example:\n  clawteam lifecycle reject-shutdown api REQUEST_ID ann -r \"Tests are running\""
    )]
    RejectShutdown {
        #[command(flatten)]
        answer: AnswerArgs,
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
    OnExit(EndArgs),
    /// The same, after a crash
    #[command(after_help = "Example:\n  clawteam lifecycle on-crash --team api --agent ann")]
    OnCrash(EndArgs),
    /// Report any end that has gone unnoticed, and list agents that have run for long; exit 1 if any
    #[command(after_help = "Example:\n  clawteam lifecycle check-zombies --team api --max-hours 4")]
    CheckZombies {
        /// The team
        #[arg(short, long)]
        team: Name,
        /// How long is too long
        #[arg(long, default_value = "2.0", value_parser = parse_hours)]
        max_hours: Duration,
    },
}

#[derive(Args)]
pub struct AnswerArgs {
    /// The team
    team: Name,
    /// From the request
    request_id: String,
    /// Who was asked
    agent: Name,
}

#[derive(Args)]
pub struct EndArgs {
    /// The team
    #[arg(short, long)]
    team: Name,
    /// The agent that has ended
    #[arg(short = 'n', long)]
    agent: Name,
}

/// Takes `4` or `4h`.
fn parse_hours(typed: &str) -> Result<Duration> {
    let number = typed.trim().trim_end_matches('h');
    parse_duration(&format!("{number}h"))
}

pub fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::RequestShutdown { team, from_agent, to_agent, reason } => {
            request_shutdown(app, &team, from_agent, &to_agent, &reason)
        }
        Command::ApproveShutdown(answer) => answer_shutdown(app, answer, true, ""),
        Command::RejectShutdown { answer, reason } => answer_shutdown(app, answer, false, &reason),
        Command::Idle { team, last_task, task_status } => report_idle(app, &team, &last_task, &task_status),
        Command::OnExit(args) => report_end(app, args, false),
        Command::OnCrash(args) => report_end(app, args, true),
        Command::CheckZombies { team, max_hours } => check_zombies(app, &team, max_hours),
    }
}

fn request_shutdown(app: &App, team: &Name, from: Name, to: &str, reason: &str) -> Result<()> {
    let team = app.team(team)?;
    let sent = team.request_shutdown(from, to, reason)?;

    let request = &sent.message;
    let json = json!({
        "status": "requested",
        "requestId": request.request_id,
        "from": request.from,
        "to": request.to,
    });
    app.out.show(&json, |_| receipt(&team, &format!("shutdown request {}", request.id), &sent))
}

fn answer_shutdown(app: &App, args: AnswerArgs, approved: bool, reason: &str) -> Result<()> {
    let team = app.team(&args.team)?;
    let sent = team.answer_shutdown(&args.request_id, args.agent.clone(), approved, reason)?;

    let status = if approved { "approved" } else { "rejected" };
    let json =
        json!({ "status": status, "requestId": args.request_id, "agent": args.agent, "reason": reason });
    app.out.show(&json, |_| receipt(&team, "the answer", &sent))
}

fn report_idle(app: &App, team: &Name, last_task: &str, task_status: &str) -> Result<()> {
    let team = app.team(team)?;
    let leader = team.report_idle(last_task, task_status)?;

    let agent = team.clawteam().identity().name_or_default();
    let json = json!({ "status": "idle_sent", "agent": agent, "leader": leader });
    app.out.show(&json, |_| format!("Told {leader} that {agent} is idle."))
}

fn report_end(app: &App, args: EndArgs, crashed: bool) -> Result<()> {
    let team = app.team(&args.team)?;
    let mut released = Vec::new();
    for id in team.agent_ended(&args.agent, crashed)? {
        released.push(team.run(GetTask { id })?);
    }

    let tasks = text::count(released.len(), "task");
    let json = json!({ "status": "agent_exited", "agent": args.agent, "abandoned_tasks": released });
    app.out.show(&json, |_| format!("'{}' has ended; {tasks} returned to the board.", args.agent))
}

fn check_zombies(app: &App, team: &Name, too_long: Duration) -> Result<()> {
    let zombies = app.team(team)?.check_zombies(too_long)?;
    if !zombies.is_empty() {
        app.out.mark_failed();
    }

    let rows = zombies.iter().map(|zombie| {
        [zombie.agent_name.to_string(), zombie.backend.to_string(), zombie.running_hours.to_string()]
    });
    let json = json!({ "team": team, "zombies": zombies });
    app.out.show(&json, |_| table(["AGENT", "BACKEND", "HOURS"], rows, "No agent has run for that long."))
}
