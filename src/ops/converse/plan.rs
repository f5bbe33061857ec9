//! An agent has its plan approved before it starts.

use clawteam_transport::random_hex;

use super::request::{PLAN, deciding_agent, find_request, send_answer};
use crate::base::{Error, Name, Result, text};
use crate::ops::mail::{self, Sent};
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
    plans.save(author, &id, plan)?;
    mail::tell_leader(team, draft)
}

/// The message that carried a plan.
pub fn find(team: &TeamScope, plan_id: &str) -> Result<Message> {
    find_request(team, &PLAN, plan_id)
}

/// Tells `author`, whose plan it must be, whether to go ahead.
pub fn answer(
    team: &TeamScope,
    plan_id: &str,
    author: &str,
    is_approved: bool,
    feedback: &str,
) -> Result<Sent> {
    let request = find(team, plan_id)?;
    if !text::same_word(&request.from, author) {
        return Err(Error::refused(format!(
            "plan {plan_id} is from '{}', not from '{author}'",
            request.from
        )));
    }
    answer_request(team, &request, deciding_agent(team)?, is_approved, feedback)
}

/// The same for a plan that has been found, with the answer signed by `from`.
pub fn answer_request(
    team: &TeamScope,
    request: &Message,
    from: Option<Name>,
    is_approved: bool,
    feedback: &str,
) -> Result<Sent> {
    let author = &request.from;
    let is_own_plan = from.as_ref().is_some_and(|from| text::same_word(from, author));
    if is_approved && is_own_plan && !text::same_word(&team.roster()?.leader()?.name, author) {
        let error = Error::refused(format!("'{author}' cannot approve its own plan"));
        return Err(error.hint("wait for the leader's answer"));
    }
    let draft = Draft { from, ..Draft::of(PLAN.answer(is_approved)) }.with("feedback", feedback);
    send_answer(team, request, author, draft)
}
