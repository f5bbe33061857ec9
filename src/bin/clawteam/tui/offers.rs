//! The keys that act on what is open or selected. The legend lists these, and no other key acts.
//!
//! An offer is made from what the person has before them, and holds the ids of that. So whatever happens while its
//! prompt is open, it acts on nothing else.

use clawteam::agent::AgentState;
use clawteam::overview::{Attention, Concern, MemberStatus, Overview};
use clawteam::task::{LandingStage, Status, Task};
use clawteam::{Identity, Name, TaskId, text};

use super::action::Action;
use super::detail::Body;
use super::detail::diff::Diff;
use super::prompt::{Prompt, Purpose};
use super::screen::Screen;
use crate::render::overview::landing;

pub struct Offer {
    pub key: char,
    pub word: &'static str,
    pub step: Step,
}

pub enum Step {
    Ask(Prompt),
    Take(Action),
    /// Say why it cannot be done yet.
    Refuse(&'static str),
    ShowScreen(Name),
    ShowOutput(Name),
    ShowDiff(TaskId),
    ShowCheck,
    ShowSpending,
    PassKeys,
    Attach(Name),
}

#[derive(Default)]
struct Offers(Vec<Offer>);

/// The most needed first.
pub fn of(screen: &Screen) -> Vec<Offer> {
    let overview = &screen.overview;
    let target = screen.target();
    let body = screen.detail.as_ref().map(|detail| &detail.body);
    let mut offers = Offers::default();

    if let Some(item) = target.open_need(overview) {
        offers.for_need(item, body, overview);
    }
    match (body, target.current_task(overview)) {
        (Some(Body::Diff(diff)), Some(task)) => offers.for_diff(diff, task),
        (None | Some(Body::Task(_)), Some(task)) => offers.for_task(task),
        (Some(Body::Spending(_)), _) => offers.for_budget(),
        _ => {}
    }
    match target.member(overview) {
        Some(member) => offers.for_agent(member, screen),
        None => offers.for_leader(overview),
    }

    if body.is_none() {
        offers.ask('b', "broadcast", Prompt::words("To everyone", Action::Broadcast));
        if landing::check(overview).is_some() {
            offers.add('C', "check", Step::ShowCheck);
        }
        offers.add('$', "spending", Step::ShowSpending);
    }
    offers.0
}

impl Offers {
    /// The first to want a key has it.
    fn add(&mut self, key: char, word: &'static str, step: Step) {
        if self.0.iter().all(|offer| offer.key != key) {
            self.0.push(Offer { key, word, step });
        }
    }

    fn ask(&mut self, key: char, word: &'static str, prompt: Prompt) {
        self.add(key, word, Step::Ask(prompt));
    }

    fn for_need(&mut self, item: &Attention, body: Option<&Body>, overview: &Overview) {
        match (item.kind, &item.request_id) {
            (Concern::Permission, Some(request)) => self.for_permission(item, request, body),
            (Concern::Plan | Concern::Join, Some(request)) => self.for_decision(item, request, overview),
            (Concern::Question, Some(question)) => {
                let mut questions = overview.records.questions.iter().map(|entry| &entry.message);
                if let Some(asked) = questions.find(|message| message.id == *question) {
                    let reply = Action::Reply { to: asked.from.clone(), question: question.clone() };
                    self.ask('r', "reply", Prompt::words(&format!("Reply to {}", asked.from), reply));
                }
            }
            (Concern::Mail, _) if let Some(Body::Mail { page, ids }) = body => {
                let step = if page.is_seen_whole() {
                    Step::Take(Action::ClearMail(ids.clone()))
                } else {
                    Step::Refuse("Page through all of it first.")
                };
                self.add('d', "clear", step);
            }
            (Concern::OverBudget, _) => self.for_budget(),
            _ => {}
        }
    }

    fn for_permission(&mut self, item: &Attention, request: &str, body: Option<&Body>) {
        let unseen = match body {
            Some(Body::Request(page)) if page.is_seen_whole() => None,
            Some(_) => Some("Page through all of the command first, with Space."),
            None => Some("Read the whole command first: Enter opens it."),
        };
        let once_seen = |step| unseen.map_or(step, Step::Refuse);

        self.add('y', "allow", once_seen(Step::Take(Action::Allow(request.into()))));
        let always =
            Prompt::words("Always allow commands that start with", Action::AllowAlways(request.into()));
        self.add('A', "always allow", once_seen(Step::Ask(always)));
        self.ask(
            'n',
            "deny",
            Prompt::words(&format!("Deny ({}), saying", item.title), Action::Deny(request.into())),
        );
    }

    fn for_decision(&mut self, item: &Attention, request: &str, overview: &Overview) {
        let mut requests = overview.records.requests.iter().map(|entry| &entry.message);
        let asked = requests.find(|message| message.request_id == item.request_id);
        // Someone who asks to join is no member, whatever name they give.
        let author =
            asked.filter(|_| item.kind == Concern::Plan).and_then(|message| message.from.parse().ok());

        let prompt = |verb: &str, is_approved: bool| {
            let action = Action::Decide { request: request.into(), author: author.clone(), is_approved };
            Prompt::words(&format!("{verb} ({}), saying", item.title), action)
        };
        self.ask('y', "approve", prompt("Approve", true));
        self.ask('n', "reject", prompt("Reject", false));
    }

    fn for_budget(&mut self) {
        self.ask(
            'r',
            "raise the budget",
            Prompt::words("New budget, like $50 or 20M tokens", Action::SetBudget),
        );
    }

    fn for_task(&mut self, task: &Task) {
        let is_set_aside =
            task.status == Status::Blocked && (task.set_aside().is_some() || task.blocked_by.is_empty());
        if is_set_aside {
            let action = Action::PutBack { task: task.id.clone(), updated_at: task.updated_at.clone() };
            let question =
                format!("Put task {} ({}) back on the board?", task.id, text::one_line(&task.subject, 50));
            self.ask('r', "put back", Prompt::confirmation(&question, action));
        }
        if !task.attempts().is_empty() {
            self.add('v', "view diff", Step::ShowDiff(task.id.clone()));
        }
    }

    fn for_diff(&mut self, diff: &Diff, task: &Task) {
        let comment_count = text::count(diff.comments.len(), "comment");
        if task.landing_stage() == Some(LandingStage::InReview) {
            let mut question = format!("Approve task {}?", task.id);
            if diff.is_cut {
                question += " Part of its diff is left out here.";
            }
            if !diff.comments.is_empty() {
                question += &format!(" Your {comment_count} will not be sent.");
            }
            self.ask('y', "approve", Prompt::confirmation(&question, Action::Approve(diff.reviewed.clone())));
        }

        let can_go_back =
            task.landing_stage().is_some() || task.status == Status::Completed || task.set_aside().is_some();
        if !can_go_back {
            return;
        }
        let send_back = Action::SendBack { reviewed: diff.reviewed.clone(), comments: diff.comments.clone() };
        self.ask(
            'n',
            "send back",
            Prompt::words(&format!("Send back with {comment_count}, saying"), send_back),
        );

        let Some(place) = diff.chosen_place() else {
            return self.add('c', "comment", Step::Refuse("Move to a line of a file first."));
        };
        let mut prompt =
            Prompt::new(&format!("On {}:{}", place.file, place.line), Purpose::Comment(place.clone()));
        if let Some(earlier) = diff.comments.iter().find(|comment| comment.place == *place) {
            prompt.typed.clone_from(&earlier.words);
        }
        self.ask('c', "comment", prompt);
    }

    fn for_agent(&mut self, member: &MemberStatus, screen: &Screen) {
        let status = &member.status;
        let agent = || status.name.clone();
        let body = screen.detail.as_ref().map(|detail| &detail.body);

        if matches!(body, Some(Body::Screen(_))) {
            self.ask('i', "type a line", Prompt::new(&format!("Type at {}", agent()), Purpose::Typing));
            self.add('t', "pass keys", Step::PassKeys);
        }
        // From a task or a message, it would not be clear that these are about its agent.
        if screen.is_on_agent() {
            if status.alive == Some(true) {
                self.ask(
                    'x',
                    "stop",
                    Prompt::confirmation(&format!("Stop {}?", agent()), Action::Stop(agent())),
                );
            } else if status.state == AgentState::Exited && member.agent_type != Identity::POOL_TYPE {
                let restart =
                    Prompt::confirmation(&format!("Restart {}?", agent()), Action::Restart(agent()));
                self.ask('r', "restart", restart);
                if status.exit.is_some_and(|exit| exit.is_crash()) {
                    self.add('d', "dismiss", Step::Take(Action::Dismiss(agent())));
                }
            }
        }

        self.for_message(agent());
        if !matches!(body, Some(Body::Screen(_))) {
            self.add('s', "screen", Step::ShowScreen(agent()));
        }
        if !matches!(body, Some(Body::Output(_))) {
            self.add('f', "output", Step::ShowOutput(agent()));
        }
        self.add('a', "attach", Step::Attach(agent()));
    }

    fn for_leader(&mut self, overview: &Overview) {
        if let Ok(leader) = overview.team.leader_name.parse() {
            self.for_message(leader);
        }
    }

    fn for_message(&mut self, to: Name) {
        self.ask('m', "message", Prompt::words(&format!("To {to}"), Action::Send(to.clone())));
    }
}
