//! `board live`: a team's overview on the whole screen, drawn again only when something happens.
//!
//! One loop owns the [`Screen`]. Whatever blocks runs on a thread of [`workers`], which sends the loop
//! an [`Event`]. [`keys`] changes the screen, and [`draw`] shows it. What a key can do to the selected
//! thing is listed in [`offers`], and done by an [`action`].
//!
//! A new panel gets its lines from a file in `render/overview/`, and its place from [`draw`]. If its
//! lines can be selected, it is also one of the [`panes`].

mod action;
mod detail;
mod draw;
mod keys;
mod keystrokes;
mod offers;
mod opening;
mod panes;
mod prompt;
mod screen;
mod status;
mod workers;

use std::io;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use clawteam::{Error, Result, Team, Watch};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;

use self::keys::Next;
use self::screen::Screen;
use self::workers::{Event, Workers};

pub fn run(team: Team, watch: Watch) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let mut workers = Workers::new(sender);
    workers.follow_overview(team.clone(), watch);

    // The terminal is left alone until there is something to draw, so that an early error reads as usual.
    let overview = match events.recv() {
        Ok(Event::Overview(overview)) => *overview,
        Ok(Event::End(result)) => return result,
        _ => return Ok(()),
    };
    workers.await_signal().map_err(cannot_use_terminal)?;
    let mut screen = Screen::new(team, overview, workers)?;

    let shown = take_terminal().and_then(|terminal| event_loop(&mut screen, terminal, &events));
    restore_terminal();
    shown
}

fn event_loop(screen: &mut Screen, mut terminal: DefaultTerminal, events: &Receiver<Event>) -> Result<()> {
    let read_next_input = screen.workers.read_input();
    loop {
        terminal.draw(|frame| draw::screen(frame, screen)).map_err(cannot_use_terminal)?;

        // All that has piled up, as far as a key, is dealt with before the next drawing.
        let Ok(first) = events.recv() else { return Ok(()) };
        for event in [first].into_iter().chain(events.try_iter()) {
            match event {
                Event::Overview(overview) => screen.update(*overview),
                Event::Fetched { detail, body } => screen.receive(detail, *body),
                Event::Performed(performed) => screen.finish(*performed),
                Event::NotTyped(error) => screen.tell(Err(error)),
                Event::End(result) => return result,
                Event::Input(Err(cause)) => return Err(cannot_use_terminal(cause)),
                Event::Input(Ok(input)) => {
                    match keys::handle(screen, input) {
                        Next::Continue => {}
                        Next::Quit => return Ok(()),
                        Next::Attach(mut command) => terminal = lend_terminal(screen, &mut command)?,
                    }
                    // Only now, so that the reader took no key from an attached agent.
                    let _ = read_next_input.send(());
                    // The next key is to meet what this one has put on the screen.
                    break;
                }
            }
        }
    }
}

/// Gives the terminal to an agent until the person detaches.
fn lend_terminal(screen: &mut Screen, attach: &mut Command) -> Result<DefaultTerminal> {
    restore_terminal();
    let has_attached = attach.status().is_ok_and(|status| status.success());
    if !has_attached {
        screen.tell(Err(
            Error::refused("that agent could not be attached").hint("open it with Enter to see why")
        ));
    }
    take_terminal()
}

fn take_terminal() -> Result<DefaultTerminal> {
    let terminal = ratatui::try_init().map_err(cannot_use_terminal)?;
    // Otherwise a line break in pasted text would send it, and the rest would be taken as keys.
    execute!(io::stdout(), EnableBracketedPaste).map_err(cannot_use_terminal)?;
    Ok(terminal)
}

fn restore_terminal() {
    // The terminal may be gone, and the rest must be tried anyway.
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    ratatui::restore();
}

fn cannot_use_terminal(cause: io::Error) -> Error {
    Error::io("use the terminal", cause)
}
