//! The page's requests. Each is one call of the library.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::response::sse::{KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use clawteam::board::SearchHistory;
use clawteam::message::MAX_CONTENT_BYTES;
use clawteam::task::CreateTask;
use clawteam::{Clawteam, Error, ErrorKind, Name, Result, Team};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_stream::StreamExt;

use super::feed::Feeds;

#[derive(Clone)]
struct Server {
    clawteam: Clawteam,
    feeds: Feeds,
}

pub fn routes(clawteam: Clawteam, interval: Duration) -> Router {
    Router::new()
        .route("/api/teams", get(teams))
        .route("/api/overview", get(overview))
        .route("/api/events/{team}", get(events))
        .route("/api/team/{team}", get(board))
        .route("/api/team/{team}/messages", get(search).post(say))
        .route("/api/team/{team}/tasks", post(create))
        .route("/api/team/{team}/owners", post(reassign))
        .route("/api/team/{team}/answers", post(decide))
        .layer(DefaultBodyLimit::max(2 * MAX_CONTENT_BYTES))
        .with_state(Server { clawteam, feeds: Feeds::new(interval) })
}

impl Server {
    async fn answer<T: Serialize>(
        self,
        call: impl FnOnce(Clawteam) -> Result<T> + Send + 'static,
    ) -> Response {
        let answer = move || call(self.clawteam).map_or_else(failure, |value| Json(value).into_response());
        tokio::task::spawn_blocking(answer)
            .await
            .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
    }

    async fn about<T: Serialize>(
        self,
        team: Name,
        call: impl FnOnce(Team) -> Result<T> + Send + 'static,
    ) -> Response {
        self.answer(move |clawteam| call(clawteam.team(&team)?)).await
    }
}

fn failure(error: Error) -> Response {
    let status = match error.kind {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Refused => StatusCode::CONFLICT,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, Json(json!({ "error": error.message, "hint": error.hint, "kind": error.kind }))).into_response()
}

async fn teams(State(server): State<Server>) -> Response {
    server.answer(|clawteam| clawteam.team_names()).await
}

async fn overview(State(server): State<Server>) -> Response {
    let warn = |damaged: Vec<Error>| damaged.iter().for_each(|error| tracing::warn!("{error}"));
    server.answer(move |clawteam| clawteam.overview().map(|(teams, damaged)| (warn(damaged), teams).1)).await
}

async fn board(State(server): State<Server>, Path(team): Path<Name>) -> Response {
    server.about(team, |team| team.board()).await
}

async fn events(State(server): State<Server>, Path(team): Path<Name>) -> Response {
    server.clawteam.team(&team).map_or_else(failure, |team| {
        let events = server.feeds.subscribe(team).map(Ok::<_, Infallible>);
        Sse::new(events).keep_alive(KeepAlive::default()).into_response()
    })
}

async fn search(
    State(server): State<Server>,
    Path(team): Path<Name>,
    Query(search): Query<SearchHistory>,
) -> Response {
    server.about(team, |team| team.run(search)).await
}

#[derive(Deserialize)]
struct Say {
    /// Everyone, if there is none.
    to: Option<String>,
    content: String,
}

async fn say(State(server): State<Server>, Path(team): Path<Name>, Json(say): Json<Say>) -> Response {
    server.about(team, move |team| team.say(say.to.as_deref(), &say.content)).await
}

async fn create(
    State(server): State<Server>,
    Path(team): Path<Name>,
    Json(task): Json<CreateTask>,
) -> Response {
    server.about(team, |team| team.run(task)).await
}

#[derive(Deserialize)]
struct Reassign {
    task: String,
    owner: String,
}

async fn reassign(
    State(server): State<Server>,
    Path(team): Path<Name>,
    Json(asked): Json<Reassign>,
) -> Response {
    server.about(team, move |team| team.reassign(&asked.task, &asked.owner)).await
}

#[derive(Deserialize)]
struct Decide {
    request: String,
    approved: bool,
    #[serde(default)]
    feedback: String,
}

async fn decide(State(server): State<Server>, Path(team): Path<Name>, Json(asked): Json<Decide>) -> Response {
    server.about(team, move |team| team.decide(&asked.request, asked.approved, &asked.feedback)).await
}
