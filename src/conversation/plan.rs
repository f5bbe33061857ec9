use clawteam_transport::{durable, random_hex};

use super::PLAN;
use crate::mailbox::Sent;
use crate::message::{Draft, Message};
use crate::{Error, Name, Result, Team, text};

impl Team {
    /// Sends the leader a plan to approve, with its whole text. The result's request id names it.
    pub fn submit_plan(&self, agent: &Name, plan: &str, summary: &str) -> Result<Sent> {
        if plan.trim().is_empty() {
            return Err(Error::invalid("the plan is empty")
                .hint("give its text, or the name of a file that holds it"));
        }
        let roster = self.roster()?;
        let agent = roster.find(agent, self.clawteam().identity().user.as_ref())?.name.clone();
        self.sender(&roster, Some(&agent))?;
        let id = random_hex::<6>();
        let file = self.area("plans").join(format!("{agent}-{id}.md"));
        let summary = if summary.is_empty() { text::one_line(plan, 200) } else { summary.to_owned() };
        let draft = Draft { from: Some(agent), request_id: Some(id), ..Draft::of(PLAN.request) };
        let mut draft = draft.with("summary", &summary).with("plan", plan);
        // A path means nothing on another host.
        if roster.remote_host(&roster.leader()?.name).is_none() {
            draft = draft.with("planFile", &file.to_string_lossy());
        }
        draft.check_size()?;
        durable::replace(&file, plan.as_bytes())?;
        self.tell_leader(draft)
    }

    /// The message that carried a plan.
    pub fn plan(&self, plan_id: &str) -> Result<Message> {
        Ok(self.exchange(&PLAN, plan_id)?.request)
    }

    /// Tells `agent`, who must be the plan's author, whether to go ahead.
    pub fn answer_plan(&self, plan_id: &str, agent: &str, approved: bool, feedback: &str) -> Result<Sent> {
        let request = self.plan(plan_id)?;
        if !text::same_word(&request.from, agent) {
            return Err(Error::refused(format!(
                "plan {plan_id} is from '{}', not from '{agent}'",
                request.from
            )));
        }
        let (from, roster) = (self.deciding_agent()?, self.roster()?);
        if approved
            && from.as_ref().is_some_and(|from| text::same_word(from, agent))
            && !text::same_word(&roster.leader()?.name, agent)
        {
            return Err(Error::refused(format!("'{agent}' cannot approve its own plan"))
                .hint("wait for the leader's answer"));
        }
        let draft = Draft { from, ..Draft::of(if approved { PLAN.yes } else { PLAN.no }) };
        self.answer(&request, &request.from, draft.with("feedback", feedback))
    }
}
