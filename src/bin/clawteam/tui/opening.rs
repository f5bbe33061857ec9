//! Opening a [detail](super::detail) for each kind of thing, and starting the worker that fills it.

use clawteam::cost::ShowCosts;
use clawteam::overview::{Attention, Concern};
use clawteam::task::GetTask;
use clawteam::{Name, TaskId};

use super::detail::diff::{Diff, Reviewed};
use super::detail::page::{Page, Row};
use super::detail::{Body, describe};
use super::panes::{Item, Target};
use super::screen::Screen;
use super::status::in_words;
use super::workers::View;
use crate::render::clock::Clock;
use crate::render::mail::MailView;
use crate::render::overview::landing;
use crate::task_diff;

const MOST_MESSAGES_SHOWN: usize = 100;

pub fn selected(screen: &mut Screen) {
    let target = screen.target();
    match screen.selected_item() {
        // The item has gone. This shows the person the one that took its place.
        None => screen.move_down(1),
        Some(Item::Attention(item)) => need(screen, item.clone(), target),
        Some(Item::Agent(agent)) => screen_of(screen, agent.status.name.clone()),
        Some(Item::Task(_)) => task(screen, target),
        Some(Item::Message(entry)) => {
            let time = screen.clock.brief(&entry.message.timestamp);
            let title = format!("{} → {}, {time}", entry.from_label, entry.to_label);
            let rows = Row::all_of(entry.message.detail("plan").unwrap_or(entry.gist()));
            screen.open(&title, target, Body::text(rows));
        }
    }
}

fn need(screen: &mut Screen, item: Attention, target: Target) {
    let described = Body::text(describe::need(&item, &screen.overview));
    let mut requests = target.member(&screen.overview).into_iter().flat_map(|member| &member.status.requests);
    let request = requests.find(|request| Some(&request.id) == item.request_id.as_ref());

    match (item.kind, &item.agent, &item.task) {
        (Concern::Permission, ..) if let Some(request) = request => {
            screen.open(&item.title, target, Body::Request(Page::new(describe::request(request))));
        }
        (Concern::Mail, ..) => mail(screen, target),
        (Concern::Review, _, Some(task)) => diff_of(screen, task.clone()),
        (Concern::SetAside, _, Some(_)) => task(screen, target),
        (Concern::OverBudget, ..) => spending(screen),
        (
            Concern::NeedsInput | Concern::Crashed | Concern::Limited | Concern::Failing | Concern::Stalled,
            Some(agent),
            _,
        ) => {
            // The item's own words stay if the agent's host has given no grant.
            follow(screen, agent.clone(), View::Screen, described);
        }
        _ => {
            screen.open(&item.title, target, described);
        }
    }
}

fn task(screen: &mut Screen, target: Target) {
    let Some(task) = target.current_task(&screen.overview) else { return };
    let title = format!("Task {}", task.id);
    let page = Page::new(describe::task(task, &screen.overview, &screen.clock));
    screen.open(&title, target, Body::Task(page));
}

pub fn screen_of(screen: &mut Screen, agent: Name) {
    follow(screen, agent, View::Screen, Body::Loading);
}

pub fn output_of(screen: &mut Screen, agent: Name) {
    follow(screen, agent, View::Output, Body::Loading);
}

fn follow(screen: &mut Screen, agent: Name, view: View, meanwhile: Body) {
    let number = screen.open(&agent, Target::of_agent(Some(agent.clone())), meanwhile);
    let follower = screen.workers.follow_agent(number, screen.team.clone(), agent, view);
    if let Some(detail) = &mut screen.detail {
        detail.follower = Some(follower);
    }
}

pub fn diff_of(screen: &mut Screen, id: TaskId) {
    let is_checked = landing::check(&screen.overview).is_some_and(|check| check.tasks.contains(&id));
    let check = if is_checked { describe::check(&screen.overview, &screen.clock) } else { Vec::new() };
    let target = Target { task: Some(id.clone()), ..Target::default() };
    let number = screen.open(&format!("Diff of task {id}"), target, Body::Loading);

    let team = screen.team.clone();
    screen.workers.fetch(number, move || {
        // The task is read first. If it changes from here on, a verdict is refused, and nothing lands unseen.
        let task = team.run(GetTask { id })?;
        let patch = task_diff::read(&team, &task.id)?;

        let introduction = describe::paragraphs([describe::purpose(&task), check]);
        let author = task.worker().and_then(|worker| worker.as_str().parse().ok());
        let reviewed = Reviewed { task: task.id, updated_at: task.updated_at, author };
        Ok(Body::Diff(Box::new(Diff::new(reviewed, introduction, &patch))))
    });
}

/// The messages stay unread until the person clears them.
fn mail(screen: &mut Screen, target: Target) {
    let number = screen.open("Your mail", target, Body::Loading);

    let team = screen.team.clone();
    screen.workers.fetch(number, move || {
        let listing = team.inbox(Some(&Name::person()))?.peek(MOST_MESSAGES_SHOWN)?;
        let mut rows = describe::mail(&listing.messages, &MailView::of(&team)?);
        rows.extend(listing.damaged.iter().map(|error| Row::heading(&in_words(error))));

        let ids = listing.messages.into_iter().map(|message| message.id).collect();
        Ok(Body::Mail { page: Page::new(rows), ids })
    });
}

pub fn check(screen: &mut Screen) {
    let page = Page::keeping_to_end(describe::check(&screen.overview, &screen.clock));
    screen.open("The latest check", Target::default(), Body::Check(page));
}

pub fn spending(screen: &mut Screen) {
    let number = screen.open("Spending and limits", Target::default(), Body::Loading);

    let team = screen.team.clone();
    let members = screen.overview.members.clone();
    screen.workers.fetch(number, move || {
        let costs = team.run(ShowCosts::default())?;
        let rows = describe::spending(&costs, &members, &Clock::of(team.clawteam())?);
        Ok(Body::Spending(Page::new(rows)))
    });
}
