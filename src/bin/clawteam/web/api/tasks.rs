//! The page's requests about tasks.

use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use clawteam::Name;
use clawteam::task::CreateTask;
use serde::Deserialize;

use super::Api;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/api/team/{team}/tasks", post(create_task))
        .route("/api/team/{team}/owners", post(reassign_task))
}

async fn create_task(
    State(api): State<Api>,
    Path(team): Path<Name>,
    Json(body): Json<CreateTask>,
) -> Response {
    api.call_team(team, |team| team.run(body)).await
}

#[derive(Deserialize)]
struct NewOwner {
    task: String,
    /// Empty for anyone.
    owner: String,
}

async fn reassign_task(
    State(api): State<Api>,
    Path(team): Path<Name>,
    Json(body): Json<NewOwner>,
) -> Response {
    api.call_team(team, move |team| team.reassign(&body.task, &body.owner)).await
}
