//! An agent has its plan approved before it starts.

use clawteam_transport::random_hex;
use serde::{Deserialize, Serialize};

use super::request::{PLAN, answer_once, find_request};
use crate::base::{Error, Name, Result, text};
use crate::ops::mail::{self, Sent};
use crate::ops::network::Operation;
use crate::ops::scope::TeamScope;
use crate::store::mail::{Draft, Message};
use crate::store::plans::PlanStore;

const SUMMARY_CHARACTERS: usize = 200;

/// Sends the leader a plan to approve, with its whole text. The result's request id names it.
pub fn submit(team: &TeamScope, agent: &Name, plan: &str, summary: &str) -> Result<Sent> {
    if plan.trim().is_empty() {
        return Err(
            Error::invalid("the plan is empty").hint("give its text, or the name of a file that holds it")
        );
    }
    let roster = team.roster()?;
    let author = &team.find_member(&roster, agent)?.name;
    mail::sender(team, &roster, Some(author))?;

    let plans = PlanStore::new(team.paths());
    let id = random_hex::<6>();
    let summary =
        if summary.is_empty() { text::one_line(plan, SUMMARY_CHARACTERS) } else { summary.to_owned() };
    let mut draft =
        Draft { from: Some(author.clone()), request_id: Some(id.clone()), ..Draft::of(PLAN.request) }
            .with("summary", &summary)
            .with("plan", plan);
    // A path means nothing on another host.
    if roster.lives_here(&roster.leader()?.name) {
        draft = draft.with("planFile", &plans.path(author, &id).to_string_lossy());
    }

    // A plan that is too large leaves no file, and the file is there before the leader hears of it.
    draft.check_size()?;
    let in_use = team.keep_from_removal()?;
    plans.save(author, &id, plan)?;
    drop(in_use);
    mail::tell_leader(team, draft)
}

/// The message that carried a plan.
pub fn find(team: &TeamScope, plan_id: &str) -> Result<Message> {
    find_request(team, &PLAN, plan_id)
}

/// Tells a plan's author whether to go ahead.
#[derive(Serialize, Deserialize)]
pub struct AnswerPlan {
    pub plan_id: String,
    /// Whose plan the caller takes it to be, which guards against a wrong id.
    pub author: String,
    pub is_approved: bool,
    pub feedback: String,
}

impl Operation for AnswerPlan {
    const NAME: &'static str = "plan.answer";
    type Output = Sent;

    fn apply(self, team: &TeamScope) -> Result<Sent> {
        let Self { plan_id, author, is_approved, feedback } = self;
        let request = find(team, &plan_id)?;
        if !text::same_word(&request.from, &author) {
            return Err(Error::refused(format!(
                "plan {plan_id} is from '{}', not from '{author}'",
                request.from
            )));
        }

        let is_own_plan =
            team.identity().name.as_ref().is_some_and(|caller| text::same_word(caller, &author));
        if is_approved && is_own_plan && !text::same_word(&team.roster()?.leader()?.name, &author) {
            let error = Error::refused(format!("'{author}' cannot approve its own plan"));
            return Err(error.hint("wait for the leader's answer"));
        }

        let draft = Draft::of(PLAN.answer(is_approved)).with("feedback", &feedback);
        answer_once(team, &PLAN, &request, &request.from, || Ok(draft))
    }
}
