//! The page's requests about agents, and about what they need of a person.

use axum::extract::{Path, Query, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use clawteam::agent::{Look, Typing};
use clawteam::cost::{Budget, SetBudget, ShowCosts};
use clawteam::message::Draft;
use clawteam::{Error, ErrorKind, Name};
use serde::Deserialize;
use serde_json::json;

use super::Api;

const OUTPUT_BYTES: usize = 64 << 10;
const MOST_MESSAGES_SHOWN: usize = 100;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/api/team/{team}/agents/{agent}/screen", get(screen))
        .route("/api/team/{team}/agents/{agent}/output", get(output))
        .route("/api/team/{team}/agents/{agent}/typing", post(type_into))
        .route("/api/team/{team}/agents/{agent}/stop", post(stop))
        .route("/api/team/{team}/agents/{agent}/restart", post(restart))
        .route("/api/team/{team}/agents/{agent}/dismiss", post(dismiss))
        .route("/api/team/{team}/permissions", post(answer_permission))
        .route("/api/team/{team}/answers", post(answer_request))
        .route("/api/team/{team}/replies", post(reply))
        .route("/api/team/{team}/mail", get(unread_mail).post(clear_mail))
        .route("/api/team/{team}/budget", get(budget).post(set_budget))
}

#[derive(Deserialize)]
struct AgentPath {
    team: Name,
    agent: Name,
}

#[derive(Deserialize)]
struct Seen {
    /// The version that the page shows.
    seen: Option<u64>,
}

/// Waits a few seconds at most for a change. The page gets the text alone, with no control sequence.
async fn screen(
    State(api): State<Api>,
    Path(AgentPath { team, agent }): Path<AgentPath>,
    Query(Seen { seen }): Query<Seen>,
) -> Response {
    api.call_team(team, move |team| {
        let screen = match team.agent_screen(&agent, &Look { seen, size: None }) {
            Ok(screen) => screen,
            // It is headless or has ended, so the page asks for its output.
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        // A script's numbers cannot hold every version.
        Ok(Some(json!({ "version": screen.version.to_string(), "text": screen.text })))
    })
    .await
}

async fn output(State(api): State<Api>, Path(AgentPath { team, agent }): Path<AgentPath>) -> Response {
    api.call_team(team, move |team| team.agent_output(&agent, OUTPUT_BYTES)).await
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Typed {
    Line(String),
    Keys(String),
}

async fn type_into(
    State(api): State<Api>,
    Path(AgentPath { team, agent }): Path<AgentPath>,
    Json(typed): Json<Typed>,
) -> Response {
    let typing = match typed {
        Typed::Line(line) => Typing::Line(line),
        Typed::Keys(keys) => Typing::Keys(keys.into_bytes()),
    };
    api.call_team(team, move |team| team.type_into(&agent, typing)).await
}

async fn stop(State(api): State<Api>, Path(AgentPath { team, agent }): Path<AgentPath>) -> Response {
    api.call_team(team, move |team| team.stop_agent(&agent)).await
}

async fn restart(State(api): State<Api>, Path(AgentPath { team, agent }): Path<AgentPath>) -> Response {
    api.call_team(team, move |team| team.restart_agent(&agent)).await
}

async fn dismiss(State(api): State<Api>, Path(AgentPath { team, agent }): Path<AgentPath>) -> Response {
    api.call_team(team, move |team| team.dismiss_agent(&agent)).await
}

#[derive(Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
enum PermissionAnswer {
    Allow { request: String },
    Always { request: String, start: String },
    Deny { request: String, reason: String },
}

/// Gives the requests that the answer has settled.
async fn answer_permission(
    State(api): State<Api>,
    Path(team): Path<Name>,
    Json(answer): Json<PermissionAnswer>,
) -> Response {
    api.call_team(team, move |team| match answer {
        PermissionAnswer::Allow { request } => Ok(vec![team.allow(&request)?]),
        PermissionAnswer::Always { request, start } => team.allow_always(&start, Some(&request)),
        PermissionAnswer::Deny { request, reason } => Ok(vec![team.deny(&request, &reason)?]),
    })
    .await
}

#[derive(Deserialize)]
struct Answer {
    /// The id of a plan or a join request.
    request: String,
    approved: bool,
    #[serde(default)]
    feedback: String,
    /// What to call an applicant who is let in.
    name: Option<String>,
}

async fn answer_request(
    State(api): State<Api>,
    Path(team): Path<Name>,
    Json(body): Json<Answer>,
) -> Response {
    api.call_team(team, move |team| match body.name {
        Some(name) if body.approved => team.approve_join(&body.request, Some(name.parse()?)).map(drop),
        _ => team.decide(&body.request, body.approved, &body.feedback),
    })
    .await
}

#[derive(Deserialize)]
struct Reply {
    to: String,
    /// The id of the message that this answers.
    question: String,
    content: String,
}

async fn reply(State(api): State<Api>, Path(team): Path<Name>, Json(body): Json<Reply>) -> Response {
    api.call_team(team, move |team| {
        if body.content.trim().is_empty() {
            return Err(Error::invalid("the reply is empty"));
        }
        team.send(&body.to, Draft { reply_to: Some(body.question), ..Draft::text(body.content) })
    })
    .await
}

/// The oldest of the person's messages. They stay unread, in case this answer never arrives.
async fn unread_mail(State(api): State<Api>, Path(team): Path<Name>) -> Response {
    api.call_team(team, |team| Ok(team.inbox(Some(&Name::person()))?.peek(MOST_MESSAGES_SHOWN)?.messages))
        .await
}

#[derive(Deserialize)]
struct ReadMail {
    /// Only what the person was shown, so that mail which has come since stays unread.
    ids: Vec<String>,
}

async fn clear_mail(State(api): State<Api>, Path(team): Path<Name>, Json(body): Json<ReadMail>) -> Response {
    api.call_team(team, move |team| {
        let inbox = team.inbox(Some(&Name::person()))?;
        let delivery = inbox.claim_where(MOST_MESSAGES_SHOWN, |message| body.ids.contains(&message.id))?;
        let cleared = delivery.messages.len();
        delivery.ack()?;
        Ok(cleared)
    })
    .await
}

async fn budget(State(api): State<Api>, Path(team): Path<Name>) -> Response {
    api.call_team(team, |team| {
        let costs = team.run(ShowCosts { agent: None, summary_only: true })?;
        Ok(Budget { cents: costs.budget_cents, tokens: costs.budget_tokens })
    })
    .await
}

/// Gives the spending as it stands against the new budget, which may be spent too.
async fn set_budget(State(api): State<Api>, Path(team): Path<Name>, Json(budget): Json<Budget>) -> Response {
    api.call_team(team, move |team| {
        team.run(SetBudget(budget))?;
        Ok(team.run(ShowCosts { agent: None, summary_only: true })?.summary)
    })
    .await
}
