//! What needs a person.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Agent, Board, Entry};
use crate::agent::AgentState;
use crate::cost::dollars;
use crate::message::Kind;
use crate::remote::HostStatus;
use crate::workspace::Severity;
use crate::{Name, text};

const DAMAGE_SHOWN: usize = 5;

/// Why a person is needed; the most pressing sorts first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Concern {
    NeedsInput,
    Plan,
    Join,
    Crashed,
    Stalled,
    HostAway,
    Conflict,
    OverBudget,
    DeadLetters,
    Damage,
}
crate::base::typed_as_word!(Concern, "concern");

/// One thing that needs a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    /// What sort of thing it is.
    pub kind: Concern,
    /// It, in a few words.
    pub title: String,
    /// The line of `detail` that says most.
    pub gist: String,
    /// More about it; may be empty, or many lines.
    pub detail: String,
    /// A shell command that deals with it or shows more.
    pub command: String,
    /// The host to run that on, if not this one.
    pub host: Option<Name>,
    /// The agent that it is about.
    pub agent: Option<Name>,
    /// For a plan or a join request, what [`Team::decide`](crate::Team::decide) takes.
    pub request_id: Option<String>,
}

impl Attention {
    fn new(kind: Concern, title: String, detail: impl Into<String>, command: String) -> Self {
        let (detail, command): (String, _) = (detail.into(), format!("clawteam {command}"));
        // An agent's screen holds its question among a frame and a menu.
        let question =
            detail.lines().rfind(|line| kind == Concern::NeedsInput && line.trim_end().ends_with('?'));
        let gist = text::one_line(question.unwrap_or(&detail), 300);
        Self { kind, title, gist, detail, command, host: None, agent: None, request_id: None }
    }
}

pub(super) fn of(board: &Board) -> Vec<Attention> {
    let (team, records) = (&board.team.name, &board.records);
    let mut all: Vec<_> = board.members.iter().filter_map(|agent| about_agent(team, agent)).collect();
    all.extend(records.requests.iter().map(|request| about_request(board, request)));
    all.extend(records.hosts.iter().filter(|host| !host.online).map(|host| about_host(team, host)));
    let mut conflicts = BTreeMap::<_, Vec<_>>::new();
    for found in board.conflicts.overlaps.iter().filter(|found| found.severity == Severity::High) {
        conflicts.entry((&found.description, &found.agents)).or_default().push(&found.file);
    }
    for ((who, agents), files) in conflicts {
        let host = board.members.iter().find(|agent| agents.contains(&agent.status.name));
        let (files, command) = (text::brief_list(&files, ", "), format!("context conflicts {team}"));
        let found = Attention::new(Concern::Conflict, who.clone(), files, command);
        all.push(Attention { host: host.and_then(|agent| agent.status.host.clone()), ..found });
    }
    let (spent, budget) = (records.cost.total_cost_cents, board.team.budget_cents);
    if budget > 0.0 && spent > budget {
        let detail = format!("{} of {}", dollars(spent), dollars(budget));
        all.push(Attention::new(
            Concern::OverBudget,
            "The budget is spent".into(),
            detail,
            format!("cost show {team}"),
        ));
    }
    for letters in &records.dead_letters {
        let title = format!("{} for {}", text::count(letters.count, "dead letter"), letters.agent);
        let found =
            Attention::new(Concern::DeadLetters, title, &letters.error, format!("inbox dead-letters {team}"));
        all.push(Attention { host: letters.host.clone(), ..found });
    }
    if !records.damaged.is_empty() {
        let errors: Vec<_> = records.damaged.iter().take(DAMAGE_SHOWN).map(|error| &*error.message).collect();
        let title = format!("{} cannot be read", text::count(records.damaged.len(), "record"));
        all.push(Attention::new(Concern::Damage, title, errors.join("\n"), format!("doctor {team}")));
    }
    let this_host = records.hosts.iter().find(|host| host.local).map(|host| &host.name);
    all.iter_mut().for_each(|item| drop(item.host.take_if(|host| Some(&*host) == this_host)));
    all.sort_by_key(|item| item.kind);
    all
}

fn about_agent(team: &Name, Agent { status, .. }: &Agent) -> Option<Attention> {
    let name = &status.name;
    let (logs, attach) = (format!("agent logs {team} {name}"), format!("agent attach {team} {name}"));
    let look = if status.backend.as_deref() == Some("tmux") { attach } else { logs.clone() };
    let item = match (status.state, status.exit) {
        (AgentState::NeedsInput, _) => {
            let question = status.question.clone().unwrap_or_default();
            Attention::new(Concern::NeedsInput, format!("{name} needs input"), question, look)
        }
        (AgentState::Stalled, _) => {
            let task = status.task_subject.as_ref().map(|subject| format!("It holds the task: {subject}"));
            let detail = task.unwrap_or_else(|| "It has never checked in.".into());
            Attention::new(Concern::Stalled, format!("{name} has stalled"), detail, look)
        }
        (AgentState::Exited, Some(exit)) if exit.is_crash() => {
            Attention::new(Concern::Crashed, format!("{name} {exit}"), "", logs)
        }
        _ => return None,
    };
    Some(Attention { host: status.host.clone(), agent: Some(name.clone()), ..item })
}

fn about_request(board: &Board, request: &Entry) -> Attention {
    let (team, message) = (&board.team.name, &request.message);
    let [id, from] = [message.request_id.as_deref().unwrap_or_default(), &message.from].map(text::shell_word);
    let item = if message.kind == Kind::JoinRequest {
        let title = format!("{} asks to join", message.detail("proposedName").unwrap_or(&message.from));
        Attention::new(Concern::Join, title, request.gist(), format!("team approve-join {team} {id}"))
    } else {
        let title = format!("{} has a plan for approval", message.from);
        Attention::new(Concern::Plan, title, request.gist(), format!("plan approve {team} {id} {from}"))
    };
    let leader = board.members.iter().find(|agent| agent.agent_id == board.team.lead_agent_id);
    let host = leader.and_then(|leader| leader.status.host.clone());
    Attention { host, request_id: message.request_id.clone(), ..item }
}

fn about_host(team: &Name, host: &HostStatus) -> Attention {
    let queued = (host.queued > 0).then(|| format!("{} queued", text::count(host.queued, "message")));
    let detail: Vec<_> =
        queued.into_iter().chain(host.obstacle.map(|obstacle| obstacle.to_string())).collect();
    Attention::new(
        Concern::HostAway,
        format!("Host {} is away", host.name),
        detail.join("; "),
        format!("doctor {team}"),
    )
}
