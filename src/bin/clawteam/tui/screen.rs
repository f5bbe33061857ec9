//! What is on the screen: the latest overview, the selection in it, and whatever is open over it.

use std::collections::HashMap;

use clawteam::agent::Typing;
use clawteam::overview::{Concern, Overview};
use clawteam::{Result, TaskId, Team};
use ratatui::style::Color;

use super::action::{Action, Performed};
use super::detail::diff::{Comments, Place};
use super::detail::{Body, Detail, describe};
use super::panes::{Item, Pane, Target};
use super::prompt::{Prompt, Purpose};
use super::status::{Notice, in_words};
use super::workers::Workers;
use crate::render::clock::Clock;

const LIST_PAGE_LINES: usize = 10;
const SIDEWAYS_COLUMNS: isize = 20;

pub struct Screen {
    pub team: Team,
    pub clock: Clock,
    pub overview: Overview,
    pub focus: Pane,
    /// The index of each pane's selected item.
    selections: HashMap<Pane, usize>,
    /// Set when the selected item goes. Nothing is selected until the person moves, so that a key which was meant
    /// for it does not land on the one that took its place.
    has_lost_selection: bool,
    pub detail: Option<Detail>,
    details_opened: u64,
    pub prompt: Option<Prompt>,
    /// The last action that failed. Its words are offered again if it is tried again.
    failed: Option<Performed>,
    /// Those that have yet to be sent. They outlast the diff's being closed.
    comments: HashMap<TaskId, Comments>,
    /// How the last action ended. It is shown until the next key.
    pub notice: Option<Notice>,
    pub workers: Workers,
}

impl Screen {
    pub fn new(team: Team, overview: Overview, workers: Workers) -> Result<Self> {
        Ok(Self {
            clock: Clock::of(team.clawteam())?,
            team,
            focus: if overview.attention.is_empty() { Pane::Agents } else { Pane::Attention },
            overview,
            selections: HashMap::new(),
            has_lost_selection: false,
            detail: None,
            details_opened: 0,
            prompt: None,
            failed: None,
            comments: HashMap::new(),
            notice: None,
            workers,
        })
    }

    pub fn selection(&self, pane: Pane) -> usize {
        self.selections.get(&pane).copied().unwrap_or_default()
    }

    pub fn has_selection(&self) -> bool {
        !self.has_lost_selection
    }

    /// Selects the pane's item at `index`, or else its last.
    fn select(&mut self, pane: Pane, index: usize) {
        let last = pane.items(&self.overview).len().saturating_sub(1);
        self.selections.insert(pane, index.min(last));
    }

    pub fn selected_item(&self) -> Option<Item<'_>> {
        if self.has_lost_selection {
            return None;
        }
        self.focus.items(&self.overview).get(self.selection(self.focus)).copied()
    }

    /// What a key would act on.
    pub fn target(&self) -> Target {
        if let Some(detail) = &self.detail {
            return detail.target.clone();
        }
        self.selected_item().map(|item| item.target(&self.overview)).unwrap_or_default()
    }

    /// Whether what is open or selected is an agent itself, or its crash.
    pub fn is_on_agent(&self) -> bool {
        match (&self.detail, self.selected_item()) {
            (Some(detail), _) => detail.follower.is_some(),
            (None, Some(Item::Attention(item))) => item.kind == Concern::Crashed,
            (None, item) => matches!(item, Some(Item::Agent(_))),
        }
    }

    /// Shows a newer overview. The selection stays with its item, so that a key never lands on another.
    pub fn update(&mut self, overview: Overview) {
        let new_index = self.selected_item().and_then(|selected| {
            self.focus.items(&overview).iter().position(|item| item.key() == selected.key())
        });
        match new_index {
            Some(index) => {
                self.selections.insert(self.focus, index);
            }
            None => self.has_lost_selection = true,
        }
        self.overview = overview;

        // A pane may have shrunk, or gone.
        let panes = Pane::all(&self.overview);
        for &pane in &panes {
            self.select(pane, self.selection(pane));
        }
        if !panes.contains(&self.focus) {
            self.focus = Pane::Agents;
        }

        let Some(detail) = &mut self.detail else { return };
        match (&mut detail.body, detail.target.current_task(&self.overview)) {
            (Body::Task(page), Some(task)) => {
                page.replace_with(describe::task(task, &self.overview, &self.clock))
            }
            (Body::Check(page), _) => page.replace_with(describe::check(&self.overview, &self.clock)),
            _ => {}
        }
    }

    /// Goes to the next pane, or with -1 to the one before, wrapping around. An agent's screen is scrolled instead.
    pub fn move_right(&mut self, step: isize) {
        if let Some(detail) = &mut self.detail {
            if let Body::Screen(picture) = &mut detail.body {
                picture.scroll_right(step * SIDEWAYS_COLUMNS);
            }
            return;
        }

        // Without the focus, the messages show the newest.
        self.selections.remove(&Pane::Messages);
        self.has_lost_selection = false;
        let panes = Pane::all(&self.overview);
        if let Some(index) = panes.iter().position(|pane| *pane == self.focus) {
            let next = (index + panes.len()).saturating_add_signed(step) % panes.len();
            self.focus = panes[next];
        }
    }

    /// Scrolls what is open, or else moves the selection. A negative number goes up.
    pub fn move_down(&mut self, lines: isize) {
        if let Some(detail) = &mut self.detail {
            return detail.scroll_down(lines);
        }
        // One step down from an item that has gone is the one that took its place.
        let lines = if self.has_lost_selection && lines > 0 { lines - 1 } else { lines };
        self.has_lost_selection = false;
        self.select(self.focus, self.selection(self.focus).saturating_add_signed(lines));
    }

    pub fn page_down(&mut self, pages: isize) {
        // A line or two are kept, since the view shrinks when a notice appears.
        let height =
            self.detail.as_mut().and_then(Detail::page_height).map(|height| height.saturating_sub(2));
        self.move_down(pages * height.unwrap_or(LIST_PAGE_LINES).max(1) as isize);
    }

    /// Opens a detail in place of any other, and gives its number.
    pub fn open(&mut self, title: &str, target: Target, body: Body) -> u64 {
        self.details_opened += 1;
        self.detail = Some(Detail::new(self.details_opened, title, target, body));
        self.details_opened
    }

    /// Fills the detail of this number, if that is still open.
    pub fn receive(&mut self, number: u64, mut body: Result<Body>) {
        let Some(detail) = self.detail.as_mut().filter(|detail| detail.number == number) else { return };
        if let Ok(Body::Diff(diff)) = &mut body {
            diff.show_comments(self.comments.entry(diff.reviewed.task.clone()).or_default());
        }
        detail.receive(body);
    }

    pub fn ask(&mut self, mut prompt: Prompt) {
        if let Purpose::Words(action) = &prompt.purpose
            && let Some(failed) = self.failed.take_if(|failed| failed.action == *action)
        {
            prompt.typed = failed.typed;
        }
        self.prompt = Some(prompt);
    }

    pub fn perform(&mut self, action: Action, typed: String) {
        // It is closed at once, since a detail that closed later would hand a key to the list behind it.
        if action.closes_detail() {
            self.detail = None;
        }
        self.notice = Some(Notice { words: "Working…".into(), colour: Color::DarkGray });
        self.workers.perform(self.team.clone(), action, typed);
    }

    /// Says how an action has ended, and whether those that it was for can hear of it.
    pub fn finish(&mut self, performed: Performed) {
        let done = match &performed.outcome {
            Ok(done) => done,
            Err(error) => {
                self.tell(Err(error.clone()));
                self.failed = Some(performed);
                return;
            }
        };
        if let Action::SendBack { reviewed, .. } = &performed.action {
            self.comments.remove(&reviewed.task);
        }

        let absences = performed.action.absences(&self.overview);
        if absences.is_empty() {
            self.tell(Ok(done.clone()));
        } else {
            self.warn(&format!("{done} {}", absences.join(" ")));
        }
    }

    pub fn tell(&mut self, outcome: Result<String>) {
        self.notice = Some(match outcome {
            Ok(words) => Notice { words, colour: Color::Green },
            Err(error) => Notice { words: in_words(&error), colour: Color::Red },
        });
    }

    pub fn warn(&mut self, words: &str) {
        self.notice = Some(Notice { words: words.into(), colour: Color::Yellow });
    }

    pub fn is_passing_keys(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| detail.is_passing_keys)
    }

    /// Types at the agent that is open.
    pub fn type_at_agent(&mut self, typing: Typing) {
        let Some(detail) = &mut self.detail else { return };
        let Some(agent) = &detail.target.agent else { return };
        let typist =
            detail.typist.get_or_insert_with(|| self.workers.type_at(self.team.clone(), agent.clone()));
        // Its thread outlasts the detail.
        let _ = typist.send(typing);
    }

    /// Sets the comment on a line of the diff that is open. With no words, it removes that.
    pub fn comment(&mut self, place: Place, words: String) {
        let Some(Detail { body: Body::Diff(diff), .. }) = &mut self.detail else { return };
        let comments = self.comments.entry(diff.reviewed.task.clone()).or_default();
        if words.trim().is_empty() {
            comments.remove(&place);
        } else {
            comments.insert(place, words);
        }
        diff.show_comments(comments);
    }
}
