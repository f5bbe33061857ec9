//! An agent tells the leader that it has nothing to do.

use serde::{Deserialize, Serialize};

use crate::base::{Name, Result};
use crate::ops::hooks::{self, Event};
use crate::ops::mail::{self, Inbox};
use crate::ops::network::{self, Operation, SHORT_PATIENCE};
use crate::ops::scope::TeamScope;
use crate::store::mail::{Draft, Kind};

/// Whether the last idle notice from an agent in the leader's inbox is this same one.
#[derive(Serialize, Deserialize)]
pub struct HasUnreadStatus {
    from: String,
    last_task: String,
    status: String,
}

impl Operation for HasUnreadStatus {
    const NAME: &'static str = "status.unread";
    type Output = bool;

    fn apply(self, team: &TeamScope) -> Result<bool> {
        let leader_inbox = team.roster()?.leader()?.inbox();
        let unread = Inbox::open(team, Some(&leader_inbox))?.peek(usize::MAX)?.messages;
        let last = unread.iter().rfind(|message| message.from == self.from && message.kind == Kind::Idle);
        Ok(last.is_some_and(|last| {
            last.detail("lastTask").unwrap_or_default() == self.last_task
                && last.detail("status").unwrap_or_default() == self.status
        }))
    }
}

/// Tells the leader that the caller has nothing to do, unless the same notice is still unread. Gives the
/// leader's name.
pub fn report(team: &TeamScope, last_task: &str, task_status: &str) -> Result<Name> {
    let roster = team.roster()?;
    let sender = mail::sender(team, &roster, None)?;

    let question =
        HasUnreadStatus { from: sender.name, last_task: last_task.into(), status: task_status.into() };
    let is_unread = match network::run_within(team, question, SHORT_PATIENCE) {
        // With home away, the notice waits in the outbox like any mail.
        Err(error) if error.is_unavailable() => false,
        answer => answer?,
    };
    if !is_unread {
        let agent_id = sender.member.map(|member| &member.agent_id).or(team.identity().agent_id.as_ref());
        let draft = Draft::of(Kind::Idle)
            .with("agentId", agent_id.map_or("", String::as_str))
            .with("lastTask", last_task)
            .with("status", task_status);
        mail::tell_leader(team, draft)?;
    }

    let agent = team.identity().name_or_default();
    let fields = [("agent_name", agent.as_str()), ("last_task", last_task), ("task_status", task_status)];
    hooks::fire(team, Event::AgentIdle, &fields);
    Ok(roster.leader()?.name.clone())
}
