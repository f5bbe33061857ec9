//! An error's next step, in the words of the command line.

use clawteam::{Error, Remedy, text};

pub fn of(error: &Error) -> Option<String> {
    match error.remedy.as_deref() {
        Some(remedy) => Some(with_flags(remedy)),
        None => error.hint.clone(),
    }
}

fn with_flags(remedy: &Remedy) -> String {
    match remedy {
        Remedy::AskHolder(holder) => format!("ask '{holder}' to release it, or pass --force"),
        Remedy::ActAsHolder(holder) => {
            format!("if that is you, set CLAWTEAM_AGENT_NAME={holder}; else pass --force")
        }
        Remedy::CompleteOrUnlink => "complete those, or pass --remove-blocked-by".into(),
        Remedy::CompleteOrForce => {
            "complete those first, release it with --status pending, or pass --force".into()
        }
        Remedy::ReopenOrForce => "set it to pending to reopen it, or pass --force".into(),
        Remedy::UnblockOrForce => "set it to pending first, or pass --force".into(),
        Remedy::NameReader(members) => format!(
            "pass --agent or set CLAWTEAM_AGENT_NAME; the members here are: {}",
            text::brief_list(members, ", ")
        ),
        Remedy::NameLocalSender => "set CLAWTEAM_AGENT_NAME or --from to an agent on this host".into(),
        Remedy::ListTasks(team) => format!("`clawteam task list {team}` shows the ids"),
        Remedy::ListMessages(team) => format!("`clawteam inbox log {team}` shows the ids"),
        Remedy::ListRequests(team) => format!("`clawteam inbox log {team}` shows the requests"),
        Remedy::CreateTeam(team) => format!("create it with `clawteam team spawn-team {team}`"),
    }
}
