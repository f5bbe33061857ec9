//! What the keys do.

use std::thread;

use clawteam::{Error, Result, Team, text};
use ratatui::crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Stylize;

use super::{Action, Event, Item, Prompt, Screen, Subject, Wish};
use crate::commands::views::terminal::safe;

const PAGE: isize = 10;

impl Screen {
    pub(super) fn react(&mut self, input: Input) -> Option<Wish> {
        if let (Input::Paste(pasted), Some(prompt)) = (&input, &mut self.prompt) {
            prompt.typed += &pasted.replace("\r\n", "\n").replace('\r', "\n");
        }
        let key = input.as_key_press_event()?;
        self.notice = None;
        if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL {
            return Some(Wish::Quit);
        }
        if let Some(prompt) = self.prompt.take() {
            self.prompt = self.type_in(prompt, key);
            return None;
        }
        let Subject { agent, request } = self.subject();
        match key.code {
            KeyCode::Char('q') | KeyCode::Esc | KeyCode::Enter if self.detail.is_some() => self.detail = None,
            KeyCode::Char('q') => return Some(Wish::Quit),
            KeyCode::Enter => self.open(),
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => self.move_focus(1),
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => self.move_focus(-1),
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::PageDown => self.move_by(PAGE),
            KeyCode::PageUp => self.move_by(-PAGE),
            KeyCode::End | KeyCode::Char('G') => self.move_by(isize::MAX),
            KeyCode::Home | KeyCode::Char('g') => self.move_by(-isize::MAX),
            KeyCode::Char('m') => {
                let to = agent.or_else(|| self.board.team.leader_name.parse().ok())?;
                self.ask(format!("To {to}"), Action::Say(Some(to)));
            }
            KeyCode::Char('b') => self.ask("To everyone".into(), Action::Say(None)),
            KeyCode::Char(answer @ ('y' | 'n')) => {
                let (request, approved) = (request?, answer == 'y');
                let item =
                    self.board.attention.iter().find(|item| item.request_id.as_ref() == Some(&request))?;
                let label = format!(
                    "{} ({}), saying",
                    if approved { "Approve" } else { "Reject" },
                    safe(&item.title)
                );
                self.ask(label, Action::Decide { request, approved });
            }
            KeyCode::Char('f') => self.open_output(&agent?),
            KeyCode::Char('a') => match self.team.attach_command(Some(&agent?)) {
                Ok(tmux) => return Some(Wish::Run(Box::new(tmux))),
                Err(error) => self.tell(Err(error)),
            },
            _ => {}
        }
        None
    }

    pub(super) fn subject(&self) -> Subject {
        let member = |name: &str| {
            self.board.members.iter().map(|agent| &agent.status.name).find(|own| ***own == *name)
        };
        let agent = match (&self.detail, self.chosen()) {
            (Some(detail), _) => return detail.about.clone(),
            (_, Some(Item::Attention(item))) => {
                return Subject { agent: item.agent.clone(), request: item.request_id.clone() };
            }
            (_, Some(Item::Agent(agent))) => Some(&agent.status.name),
            (_, Some(Item::Task(task))) => member(task.holder_name()).or(member(task.owner_name())),
            (_, Some(Item::Message(entry))) => member(&entry.from_label),
            (_, None) => None,
        };
        Subject { agent: agent.cloned(), request: None }
    }

    pub(super) fn tell(&mut self, outcome: Result<String>) {
        let described = |error: Error| {
            format!("{error}{}", error.hint.iter().map(|hint| format!(": {hint}")).collect::<String>())
        };
        self.notice =
            Some(outcome.map_or_else(|error| safe(&described(error)).red(), |done| done.green()).into());
    }

    fn move_focus(&mut self, step: isize) {
        let panes = self.panes();
        if let Some(at) = panes.iter().position(|pane| *pane == self.focus).filter(|_| self.detail.is_none())
        {
            self.focus = panes[(at + panes.len()).saturating_add_signed(step) % panes.len()];
        }
    }

    fn move_by(&mut self, lines: isize) {
        if let Some(detail) = &mut self.detail {
            let lines = if detail.following.is_some() { -lines } else { lines };
            detail.scrolled = detail.scrolled.saturating_add_signed(lines);
        } else {
            let last = self.items(self.focus).len().saturating_sub(1);
            self.selected.insert(self.focus, self.line_of(self.focus).saturating_add_signed(lines).min(last));
        }
    }

    fn ask(&mut self, label: String, action: Action) {
        self.prompt = Some(Prompt { label, typed: String::new(), action });
    }

    /// The prompt, unless this key ends it.
    fn type_in(&mut self, mut prompt: Prompt, key: KeyEvent) -> Option<Prompt> {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Esc, _) => return None,
            (KeyCode::Enter, _) => {
                if matches!(prompt.action, Action::Decide { .. }) {
                    self.detail = None;
                }
                // It may have to wait for another host, and the screen must not.
                let (team, events) = (self.team.clone(), self.events.clone());
                thread::spawn(move || {
                    events.send(Event::Outcome(prompt.action.perform(&team, &prompt.typed)))
                });
                return None;
            }
            (KeyCode::Backspace, _) => drop(prompt.typed.pop()),
            (KeyCode::Char('u'), true) => prompt.typed.clear(),
            (KeyCode::Char(letter), false) => prompt.typed.push(letter),
            _ => {}
        }
        Some(prompt)
    }
}

impl Action {
    fn perform(self, team: &Team, typed: &str) -> Result<String> {
        match self {
            Self::Say(to) => {
                let sent = team.say(to.as_deref(), typed)?;
                let to = to.map_or_else(|| text::count(sent.len(), "member"), |to| to.to_string());
                Ok(format!(
                    "{} {to}.",
                    if sent.iter().any(|sent| sent.queued) { "On its way to" } else { "Sent to" }
                ))
            }
            Self::Decide { request, approved } => team
                .decide(&request, approved, typed)
                .map(|()| if approved { "Approved." } else { "Rejected." }.into()),
        }
    }
}
