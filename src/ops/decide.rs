//! Answering a request that the overview shows, whichever kind it is.

use super::converse::join::{ApproveJoin, RejectJoin};
use super::converse::plan::AnswerPlan;
use super::network;
use super::overview::FindRequest;
use super::scope::TeamScope;
use crate::base::Result;
use crate::store::mail::Kind;

/// Answers a plan or a join request that is still open, giving `feedback` or the reason.
pub fn answer(team: &TeamScope, request_id: &str, is_approved: bool, feedback: &str) -> Result<()> {
    let request = network::run(team, FindRequest(request_id.to_owned()))?;
    let request_id = request_id.to_owned();
    let feedback = feedback.to_owned();
    match request.kind {
        Kind::JoinRequest if is_approved => {
            network::run(team, ApproveJoin { request_id, assigned_name: None }).map(drop)
        }
        Kind::JoinRequest => network::run(team, RejectJoin { request_id, reason: feedback }).map(drop),
        _ => network::run(
            team,
            AnswerPlan { plan_id: request_id, author: request.from, is_approved, feedback },
        )
        .map(drop),
    }
}
