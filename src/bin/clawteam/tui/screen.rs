//! What is on the screen: the latest overview, the selection in it, and whatever is open over it.

use std::collections::HashMap;

use clawteam::overview::Overview;
use clawteam::{Name, Result, Team};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::detail::Detail;
use super::panes::{Item, Pane, Target};
use super::prompt::Prompt;
use super::workers::{OUTPUT_BYTES, Workers};
use crate::render::clock::Clock;
use crate::render::hints::{self, FrontEnd};
use crate::render::lines::safe;

pub struct Screen {
    pub team: Team,
    pub clock: Clock,
    pub overview: Overview,
    pub focus: Pane,
    /// The index of each pane's selected item.
    selections: HashMap<Pane, usize>,
    pub detail: Option<Detail>,
    pub prompt: Option<Prompt>,
    /// How the last action ended. It is shown until the next key.
    pub notice: Option<Line<'static>>,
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
            detail: None,
            prompt: None,
            notice: None,
            workers,
        })
    }

    pub fn selection(&self, pane: Pane) -> usize {
        self.selections.get(&pane).copied().unwrap_or_default()
    }

    /// Selects the pane's item at `index`, or else its last.
    fn select(&mut self, pane: Pane, index: usize) {
        let last = pane.items(&self.overview).len().saturating_sub(1);
        self.selections.insert(pane, index.min(last));
    }

    fn selected_item(&self) -> Option<Item<'_>> {
        self.focus.items(&self.overview).get(self.selection(self.focus)).copied()
    }

    /// What a key would act on.
    pub fn target(&self) -> Target {
        if let Some(detail) = &self.detail {
            return detail.target.clone();
        }
        self.selected_item().map(|item| item.target(&self.overview)).unwrap_or_default()
    }

    /// Shows a newer overview. The selection stays with its item, so that a key never lands on another.
    pub fn update(&mut self, overview: Overview) {
        // At the top of the messages, though, a person wants to see new ones come.
        let is_at_newest_message = self.focus == Pane::Messages && self.selection(Pane::Messages) == 0;
        if !is_at_newest_message && let Some(selected) = self.selected_item() {
            let new_items = self.focus.items(&overview);
            if let Some(index) = new_items.iter().position(|item| item.key() == selected.key()) {
                self.selections.insert(self.focus, index);
            }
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
    }

    pub fn update_output(&mut self, agent: &Name, output: &str) {
        if let Some(detail) = &mut self.detail {
            detail.update_output(agent, output);
        }
    }

    /// Says how an action has ended.
    pub fn tell(&mut self, outcome: Result<String>) {
        let notice = match outcome {
            Ok(done) => done.green(),
            Err(error) => match hints::of(&error, FrontEnd::Board) {
                Some(hint) => safe(&format!("{error}: {hint}")).red(),
                None => safe(&error.message).red(),
            },
        };
        self.notice = Some(notice.into());
    }

    /// Goes to the next pane, or with -1 to the one before, wrapping around.
    pub fn move_focus(&mut self, step: isize) {
        if self.detail.is_some() {
            return;
        }
        let panes = Pane::all(&self.overview);
        if let Some(index) = panes.iter().position(|pane| *pane == self.focus) {
            let next = (index + panes.len()).saturating_add_signed(step) % panes.len();
            self.focus = panes[next];
        }
    }

    /// Scrolls what is open, or else moves the selection. A negative number goes up.
    pub fn move_down(&mut self, lines: isize) {
        match &mut self.detail {
            Some(detail) => detail.scroll_down(lines),
            None => self.select(self.focus, self.selection(self.focus).saturating_add_signed(lines)),
        }
    }

    /// Shows the selected item in full.
    pub fn open_selected(&mut self) {
        let target = self.target();
        let detail = match self.selected_item() {
            None => return,
            Some(Item::Agent(agent)) => return self.open_output(agent.status.name.clone()),
            Some(Item::Attention(item)) => Detail::of_attention(item, &self.overview, target),
            Some(Item::Task(task)) => Detail::of_task(task, &self.overview, &self.clock, target),
            Some(Item::Message(entry)) => Detail::of_message(entry, &self.clock, target),
        };
        self.detail = Some(detail);
    }

    /// Shows an agent's output, and follows it.
    pub fn open_output(&mut self, agent: Name) {
        match self.team.agent_output(&agent, OUTPUT_BYTES) {
            Ok(output) => {
                let follower = self.workers.follow_output(self.team.clone(), agent.clone());
                self.detail = Some(Detail::of_output(agent, &output, follower));
            }
            Err(error) => self.tell(Err(error)),
        }
    }
}
