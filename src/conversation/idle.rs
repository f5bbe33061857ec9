use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::hook::Event;
use crate::message::{Draft, Kind};
use crate::{ErrorKind, Name, Operation, Result, Team};

/// Whether the last thing in the leader's inbox from an agent is this same idle notice.
#[derive(Serialize, Deserialize)]
pub(crate) struct HasUnreadStatus {
    from: String,
    last_task: String,
    status: String,
}

impl Operation for HasUnreadStatus {
    const NAME: &'static str = "status.unread";
    type Output = bool;

    fn apply(self, team: &Team) -> Result<bool> {
        let unread = team.inbox(Some(&team.roster()?.leader()?.inbox()))?.peek(usize::MAX)?.messages;
        Ok(unread
            .iter()
            .rfind(|message| message.from == self.from && message.kind == Kind::Idle)
            .is_some_and(|last| {
                last.detail("lastTask").unwrap_or_default() == self.last_task
                    && last.detail("status").unwrap_or_default() == self.status
            }))
    }
}

impl Team {
    /// Tells the leader that the caller has nothing to do, unless the same notice is still
    /// unread. Gives the leader's name.
    pub fn report_idle(&self, last_task: &str, task_status: &str) -> Result<Name> {
        let roster = self.roster()?;
        let (from, member) = self.sender(&roster, None)?;
        let question = HasUnreadStatus { from, last_task: last_task.into(), status: task_status.into() };
        let is_unread = match self.run_within(question, Duration::from_secs(1)) {
            // It waits in the outbox like any mail.
            Err(error) if error.kind == ErrorKind::Unavailable => false,
            answer => answer?,
        };
        if !is_unread {
            let agent_id =
                member.map(|member| &member.agent_id).or(self.clawteam().identity().agent_id.as_ref());
            let draft = Draft::of(Kind::Idle).with("agentId", agent_id.map_or("", String::as_str));
            self.tell_leader(draft.with("lastTask", last_task).with("status", task_status))?;
        }
        let agent = self.clawteam().identity().name_or_default();
        self.fire(
            Event::AgentIdle,
            &[("agent_name", &agent), ("last_task", last_task), ("task_status", task_status)],
        );
        Ok(roster.leader()?.name.clone())
    }
}
