//! The page's requests about agents, and about what they need of a person.

use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use clawteam::Name;
use serde::Deserialize;

use super::Api;

pub(super) fn routes() -> Router<Api> {
    Router::new().route("/api/team/{team}/answers", post(answer_request))
}

#[derive(Deserialize)]
struct Answer {
    /// The id of a plan or a join request.
    request: String,
    approved: bool,
    #[serde(default)]
    feedback: String,
}

async fn answer_request(
    State(api): State<Api>,
    Path(team): Path<Name>,
    Json(body): Json<Answer>,
) -> Response {
    api.call_team(team, move |team| team.decide(&body.request, body.approved, &body.feedback)).await
}
