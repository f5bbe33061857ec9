//! The `team` commands by which an agent asks the leader for a place. Each shows the request's state.

use std::time::Duration;

use clap::Subcommand;
use clawteam::conversation::JoinState;
use clawteam::time::parse_duration;
use clawteam::{Name, Result, Watch};

use crate::app::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask the leader to make you a member, and wait for the answer
    #[command(after_help = "Example:\n  clawteam team request-join api cy -c tests --no-wait")]
    RequestJoin {
        /// The team
        team: Name,
        /// The name that you would like
        proposed_name: Name,
        /// What you can do
        #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        capabilities: String,
        /// Seconds to wait
        #[arg(short, long, default_value = "300", value_parser = parse_duration)]
        timeout: Duration,
        /// Wait for the answer [default]
        #[arg(long, overrides_with = "no_wait")]
        wait: bool,
        /// Return at once; `team join-status` gives the answer later
        #[arg(long)]
        no_wait: bool,
    },
    /// Say whether a request to join has been answered
    #[command(after_help = "Example:\n  clawteam team join-status api REQUEST_ID")]
    JoinStatus {
        /// The team
        team: Name,
        /// From `team request-join`
        request_id: String,
        /// Not needed: the request's id is enough
        #[arg(long)]
        proposed_name: Option<String>,
    },
    /// Let an applicant in
    #[command(after_help = "Example:\n  clawteam team approve-join api REQUEST_ID")]
    ApproveJoin {
        /// The team
        team: Name,
        /// From the request
        request_id: String,
        /// Its name, in place of the one that it proposed
        #[arg(long)]
        assigned_name: Option<Name>,
    },
    /// Turn an applicant down
    #[command(after_help = "Example:\n  clawteam team reject-join api REQUEST_ID -r \"The team is full\"")]
    RejectJoin {
        /// The team
        team: Name,
        /// From the request
        request_id: String,
        /// Why
        #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        reason: String,
    },
}

pub fn run(app: &App, command: Command) -> Result<()> {
    let state = match command {
        Command::RequestJoin { team, proposed_name, capabilities, timeout, no_wait, wait: _ } => {
            let team = app.team(&team)?;
            let pending = team.request_join(&proposed_name, &capabilities)?;
            if no_wait { pending } else { team.wait_to_join(pending, &mut Watch::new(Some(timeout)))? }
        }
        Command::JoinStatus { team, request_id, proposed_name: _ } => {
            app.team(&team)?.join_status(&request_id)?
        }
        Command::ApproveJoin { team, request_id, assigned_name } => {
            app.team(&team)?.approve_join(&request_id, assigned_name)?
        }
        Command::RejectJoin { team, request_id, reason } => {
            app.team(&team)?.reject_join(&request_id, &reason)?
        }
    };
    app.out.show(&state, describe)
}

fn describe(state: &JoinState) -> String {
    match state {
        JoinState::Pending { request_id, team_name, .. } => {
            let command = format!("clawteam team join-status {team_name} {request_id}");
            format!("The leader has yet to answer. Look again with:\n  {command}")
        }
        JoinState::Approved { assigned_name, team_name, .. } => {
            format!("Approved: {assigned_name} is a member of {team_name}.")
        }
        JoinState::Rejected { reason, .. } => format!("Rejected. {reason}").trim_end().to_owned(),
    }
}
