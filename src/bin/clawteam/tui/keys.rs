//! What the keys do. They type in a prompt that is open, or go to an agent, or else each is a command.
//!
//! The keys that move about are here. Those that act on something are its [`offers`].

use std::process::Command;

use clawteam::Name;
use clawteam::agent::Typing;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::detail::Body;
use super::offers::{self, Step};
use super::prompt::{Prompt, Purpose};
use super::screen::Screen;
use super::{keystrokes, opening};

/// What the event loop is to do after a key.
pub enum Next {
    Continue,
    Quit,
    /// Give the terminal to this command.
    Attach(Box<Command>),
}

pub fn handle(screen: &mut Screen, input: Event) -> Next {
    if let Event::Paste(pasted) = &input {
        if let Some(prompt) = &mut screen.prompt {
            prompt.paste(pasted);
        } else if screen.is_passing_keys() {
            screen.warn("Nothing was pasted. Leave with Ctrl-], and paste after i.");
        }
    }
    let Some(key) = input.as_key_press_event() else { return Next::Continue };

    screen.notice = None;
    if screen.is_passing_keys() {
        pass_on(screen, key);
    } else if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL {
        return Next::Quit;
    } else if screen.prompt.as_ref().is_some_and(Prompt::is_confirmation) {
        confirm(screen, key);
    } else if screen.prompt.is_some() {
        edit_prompt(screen, key);
    } else if is_plain(key) {
        return command(screen, key.code);
    }
    Next::Continue
}

/// Ctrl-D is not `d`.
fn is_plain(key: KeyEvent) -> bool {
    !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
}

fn command(screen: &mut Screen, key: KeyCode) -> Next {
    match key {
        KeyCode::Char('q') | KeyCode::Esc | KeyCode::Enter if screen.detail.is_some() => screen.detail = None,
        KeyCode::Char('q') => return Next::Quit,
        KeyCode::Enter => opening::selected(screen),

        KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => screen.move_right(1),
        KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => screen.move_right(-1),
        KeyCode::Down | KeyCode::Char('j') => screen.move_down(1),
        KeyCode::Up | KeyCode::Char('k') => screen.move_down(-1),
        KeyCode::PageDown | KeyCode::Char(' ') => screen.page_down(1),
        KeyCode::PageUp => screen.page_down(-1),
        KeyCode::End | KeyCode::Char('G') => screen.move_down(isize::MAX),
        // Not `isize::MIN`, which cannot be negated.
        KeyCode::Home | KeyCode::Char('g') => screen.move_down(-isize::MAX),

        KeyCode::Char(letter) => {
            if let Some(offer) = offers::of(screen).into_iter().find(|offer| offer.key == letter) {
                return take(screen, offer.step);
            }
        }
        _ => {}
    }
    Next::Continue
}

fn take(screen: &mut Screen, step: Step) -> Next {
    match step {
        Step::Ask(prompt) => screen.ask(prompt),
        Step::Take(action) => screen.perform(action, String::new()),
        Step::Refuse(why) => screen.warn(why),
        Step::ShowScreen(agent) => opening::screen_of(screen, agent),
        Step::ShowOutput(agent) => opening::output_of(screen, agent),
        Step::ShowDiff(task) => opening::diff_of(screen, task),
        Step::ShowCheck => opening::check(screen),
        Step::ShowSpending => opening::spending(screen),
        Step::PassKeys => {
            if let Some(detail) = &mut screen.detail {
                detail.is_passing_keys = true;
            }
        }
        Step::Attach(agent) => return attach(screen, &agent),
    }
    Next::Continue
}

fn attach(screen: &mut Screen, agent: &Name) -> Next {
    // This only makes the command, and asks no other host.
    match screen.team.attach_command(Some(agent)) {
        Ok(command) => Next::Attach(Box::new(command)),
        Err(error) => {
            screen.tell(Err(error));
            Next::Continue
        }
    }
}

/// Only the leave key ends this, even once the agent has gone, so that no key meant for it becomes a command.
fn pass_on(screen: &mut Screen, key: KeyEvent) {
    let Some(detail) = &mut screen.detail else { return };
    if keystrokes::is_leave_key(key) {
        detail.is_passing_keys = false;
        return;
    }
    if let Body::Screen(picture) = &detail.body
        && let Some(bytes) = keystrokes::bytes_of(key, picture.has_application_cursor)
    {
        screen.type_at_agent(Typing::Keys(bytes));
    }
}

fn confirm(screen: &mut Screen, key: KeyEvent) {
    if key.code == KeyCode::Char('y') && is_plain(key) {
        submit_prompt(screen);
    } else {
        screen.prompt = None;
    }
}

fn edit_prompt(screen: &mut Screen, key: KeyEvent) {
    let Some(prompt) = &mut screen.prompt else { return };
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        KeyCode::Esc => screen.prompt = None,
        KeyCode::Enter => submit_prompt(screen),
        KeyCode::Backspace => {
            prompt.typed.pop();
        }
        KeyCode::Char('u') if has_control => prompt.typed.clear(),
        KeyCode::Char(letter) if !has_control => prompt.typed.push(letter),
        _ => {}
    }
}

fn submit_prompt(screen: &mut Screen) {
    let Some(Prompt { typed, purpose, .. }) = screen.prompt.take() else { return };
    match purpose {
        Purpose::Words(action) | Purpose::Confirmation(action) => screen.perform(action, typed),
        Purpose::Typing => screen.type_at_agent(Typing::Line(typed)),
        Purpose::Comment(place) => screen.comment(place, typed),
    }
}
