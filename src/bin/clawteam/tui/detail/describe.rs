//! What a detail says of each kind of thing.

use clawteam::cost::{Costs, dollars};
use clawteam::message::Message;
use clawteam::overview::{Attention, MemberStatus, Overview};
use clawteam::permission::PermissionRequest;
use clawteam::task::Task;
use clawteam::{TaskId, text};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::page::Row;
use crate::render::clock::Clock;
use crate::render::lines::{GAP, Lines, joined, safe};
use crate::render::mail::MailView;
use crate::render::overview::{attention, landing};
use crate::render::plain::{fields, or_empty, spaced, table};
use crate::render::{agents, tasks};

const MOST_LINKED_TASKS: usize = 50;
/// The key in a goal's metadata of the plan that is proposed for it.
const PROPOSED_PLAN: &str = "proposed_plan";

pub fn need(item: &Attention, overview: &Overview) -> Vec<Row> {
    let mut requests = overview.records.requests.iter().map(|entry| &entry.message);
    let request = requests.find(|request| request.request_id == item.request_id);
    let plan = request.and_then(|request| request.detail("plan"));

    paragraphs([
        Row::all_of(plan.unwrap_or(&item.detail)),
        vec![Row::new(&attention::command(item), Style::new().dim())],
    ])
}

/// Each line of the command is numbered, so that none can pass for part of the one before, or for ours.
pub fn request(request: &PermissionRequest) -> Vec<Row> {
    let mut rows =
        vec![Row::heading(&format!("{} asks to use {}:", request.agent, request.tool)), Row::blank()];
    for (index, line) in request.visible_command().split('\n').enumerate() {
        rows.push(Row::new(line, Style::new()).after(format!("{:>3} │ ", index + 1)));
    }
    rows
}

pub fn mail(messages: &[Message], view: &MailView) -> Vec<Row> {
    if messages.is_empty() {
        return Row::all_of("No mail is unread.");
    }
    paragraphs(messages.iter().map(|message| {
        let text = view.one(message);
        let (heading, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let mut rows = vec![Row::heading(heading)];
        rows.extend(quoted(rest));
        rows
    }))
}

pub fn task(task: &Task, overview: &Overview, clock: &Clock) -> Vec<Row> {
    let facts = fields([
        ("Status", spaced(tasks::state(task))),
        ("Priority", task.priority.to_string()),
        ("Owner", or_empty(task.owner.as_ref())),
        ("Held by", or_empty(task.holder.as_ref())),
        ("Created", clock.brief(&task.created_at)),
        ("Started", clock.brief(&task.started_at)),
        ("Waits for", linked_tasks(&task.blocked_by, overview)),
        ("Blocks", linked_tasks(&task.blocks, overview)),
    ]);

    let mut why_back = Vec::new();
    if let Some(why) = task.set_aside() {
        why_back = headed("Set aside", &why);
    } else if let Some(returned) = task.returned() {
        why_back = headed(&format!("Sent back ({})", returned.reason), &returned.text);
    }
    let is_checked = landing::check(overview).is_some_and(|check| check.tasks.contains(&task.id));
    let check = if is_checked { check(overview, clock) } else { Vec::new() };

    paragraphs([purpose(task), Row::all_of(&facts), why_back, check])
}

/// What a task is for. A goal's result is a plan, so that is here too.
pub fn purpose(task: &Task) -> Vec<Row> {
    let plan = task.metadata.get(PROPOSED_PLAN).and_then(|plan| plan.as_str());
    let plan = plan.map(|plan| headed("Proposed plan", plan)).unwrap_or_default();
    paragraphs([vec![Row::heading(&task.subject)], Row::all_of(&task.description), plan])
}

/// The check that runs or last ran, with the end of its output.
pub fn check(overview: &Overview, clock: &Clock) -> Vec<Row> {
    let Some(check) = landing::check(overview) else { return Vec::new() };
    let facts = fields([
        ("Check", safe(&check.command)),
        ("State", check.state.to_string()),
        ("Failure", or_empty(check.failure.as_ref())),
        ("Tasks", text::brief_list(&check.tasks, ", ")),
        ("Started", clock.brief(&check.started_at)),
    ]);
    let mut rows = Row::all_of(&facts);
    rows.extend(quoted(&check.output));
    rows
}

/// The team's spending by agent, and the limits that hold agents up.
pub fn spending(costs: &Costs, members: &[MemberStatus], clock: &Clock) -> Vec<Row> {
    let spent = match costs.summary.spent.as_str() {
        "" => "nothing that was measured or reported",
        spent => spent,
    };
    let amounts = costs.breakdown.agents.iter();
    let amounts =
        amounts.map(|(agent, amount)| [agent.clone(), amount.tokens.total().to_string(), amount.money()]);
    let by_agent = table(["AGENT", "TOKENS", "COST"], amounts, "");

    let mut limits = Vec::new();
    for MemberStatus { status, .. } in members {
        if let Some(outage) = &status.outage {
            limits.extend(headed(
                &format!("{} is {}", status.name, agents::state(status, clock)),
                &outage.reason,
            ));
        }
    }
    if limits.is_empty() {
        limits = Row::all_of("No usage limit holds an agent up.");
    }
    let uncounted = costs.damaged.iter().flat_map(|error| headed("Not counted", &error.message));

    paragraphs([
        vec![Row::heading(&format!("Spent: {spent}"))],
        Row::all_of(&by_agent),
        uncounted.collect(),
        limits,
    ])
}

/// A line or two above an agent's screen or output.
pub fn agent(member: &MemberStatus, overview: &Overview, clock: &Clock) -> Lines {
    let status = &member.status;
    let state = status.exit.filter(|_| status.alive != Some(true)).map(|exit| exit.to_string());

    let mut facts = vec![state.unwrap_or_else(|| agents::state(status, clock)).bold()];
    if let Some(host) = &status.host {
        facts.push(format!("on {host}").dim());
    }
    if let Some(cents) = overview.records.cost.by_agent.get(status.name.as_str()) {
        facts.push(format!("{} spent", dollars(*cents)).dim());
    }
    if let Some(subject) = &status.task_subject {
        facts.push(safe(subject).into());
    }

    let mut lines = vec![joined(facts.into_iter().map(Line::from), GAP)];
    if let Some(outage) = &status.outage {
        lines.push(safe(&outage.reason).yellow().into());
    }
    lines
}

/// The id and subject of each, on a line of its own.
fn linked_tasks(ids: &[TaskId], overview: &Overview) -> String {
    let mut text = String::new();
    for id in ids.iter().take(MOST_LINKED_TASKS) {
        let subject = overview.records.tasks.get(id).map_or("?", |task| &task.subject);
        text += &format!("\n  {id}  {}", safe(subject));
    }
    text
}

fn headed(heading: &str, text: &str) -> Vec<Row> {
    let mut rows = vec![Row::heading(heading)];
    rows.extend(quoted(text));
    rows
}

fn quoted(text: &str) -> impl Iterator<Item = Row> {
    Row::all_of(text).into_iter().map(|row| row.after("│ ".into()))
}

/// Those that are not empty, with a blank row between.
pub fn paragraphs(all: impl IntoIterator<Item = Vec<Row>>) -> Vec<Row> {
    let all: Vec<_> = all.into_iter().filter(|rows| !rows.is_empty()).collect();
    all.join(&Row::blank())
}
