//! What the keys do. While a prompt is open they type in it, and otherwise each is a command.

use std::process::Command;

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::prompt::Prompt;
use super::screen::Screen;

const PAGE_LINES: isize = 10;

/// What the event loop is to do after a key.
pub enum Next {
    Continue,
    Quit,
    /// Give the terminal to this tmux command.
    Attach(Box<Command>),
}

pub fn handle(screen: &mut Screen, input: Event) -> Next {
    if let Event::Paste(pasted) = &input
        && let Some(prompt) = &mut screen.prompt
    {
        prompt.paste(pasted);
    }
    let Some(key) = input.as_key_press_event() else { return Next::Continue };

    screen.notice = None;
    if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL {
        Next::Quit
    } else if screen.prompt.is_some() {
        edit_prompt(screen, key);
        Next::Continue
    } else {
        command(screen, key.code)
    }
}

/// The keys that do something at this moment, each with its word, the most needed first.
pub fn available(screen: &Screen) -> Vec<(&'static str, &'static str)> {
    let target = screen.target();
    let mut keys = match screen.detail {
        Some(_) => vec![("esc", "back"), ("↑↓", "scroll")],
        None => vec![("q", "quit"), ("tab", "pane"), ("enter", "open")],
    };
    if target.request.is_some() {
        keys.extend([("y", "approve"), ("n", "reject")]);
    }
    keys.push(("m", "message"));
    if target.agent.is_some() {
        keys.extend([("f", "follow"), ("a", "attach")]);
    }
    keys.push(("b", "broadcast"));
    keys
}

fn command(screen: &mut Screen, key: KeyCode) -> Next {
    match key {
        KeyCode::Char('q') | KeyCode::Esc | KeyCode::Enter if screen.detail.is_some() => screen.detail = None,
        KeyCode::Char('q') => return Next::Quit,
        KeyCode::Enter => screen.open_selected(),

        KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => screen.move_focus(1),
        KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => screen.move_focus(-1),
        KeyCode::Down | KeyCode::Char('j') => screen.move_down(1),
        KeyCode::Up | KeyCode::Char('k') => screen.move_down(-1),
        KeyCode::PageDown => screen.move_down(PAGE_LINES),
        KeyCode::PageUp => screen.move_down(-PAGE_LINES),
        KeyCode::End | KeyCode::Char('G') => screen.move_down(isize::MAX),
        // Not `isize::MIN`, which cannot be negated.
        KeyCode::Home | KeyCode::Char('g') => screen.move_down(-isize::MAX),

        KeyCode::Char('m') => screen.prompt = message_prompt(screen),
        KeyCode::Char('b') => screen.prompt = Some(Prompt::broadcast()),
        KeyCode::Char('y') => screen.prompt = answer_prompt(screen, true),
        KeyCode::Char('n') => screen.prompt = answer_prompt(screen, false),
        KeyCode::Char('f') => follow(screen),
        KeyCode::Char('a') => return attach(screen),
        _ => {}
    }
    Next::Continue
}

/// To the selected agent, or else to the leader.
fn message_prompt(screen: &Screen) -> Option<Prompt> {
    let leader = screen.overview.team.leader_name.parse().ok();
    screen.target().agent.or(leader).map(Prompt::message)
}

fn answer_prompt(screen: &Screen, approved: bool) -> Option<Prompt> {
    let request = screen.target().request?;
    // Someone else may have answered it while it was open here.
    let item = screen.overview.attention.iter().find(|item| item.request_id.as_ref() == Some(&request))?;
    Some(Prompt::answer(request, &item.title, approved))
}

fn follow(screen: &mut Screen) {
    if let Some(agent) = screen.target().agent {
        screen.open_output(agent);
    }
}

fn attach(screen: &mut Screen) -> Next {
    let Some(agent) = screen.target().agent else { return Next::Continue };
    match screen.team.attach_command(Some(&agent)) {
        Ok(tmux) => Next::Attach(Box::new(tmux)),
        Err(error) => {
            screen.tell(Err(error));
            Next::Continue
        }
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
    let Some(prompt) = screen.prompt.take() else { return };
    // A request that has been answered need not stay open.
    if prompt.is_answer() {
        screen.detail = None;
    }
    let team = screen.team.clone();
    screen.workers.perform(move || prompt.submit(&team));
}
