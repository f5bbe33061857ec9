//! `board live`: a team's overview on the whole screen, drawn again only when something happens.
//!
//! One loop owns the [`Screen`]. Whatever blocks runs on a thread of [`workers`], which sends the loop
//! an [`Event`]. [`keys`] changes the screen, and [`draw`] shows it.
//!
//! A new panel gets its lines from a file in `render/overview/`, and its place from [`draw`]. If its
//! lines can be selected, it is also one of the [`panes`].

mod detail;
mod draw;
mod keys;
mod panes;
mod prompt;
mod screen;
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

        // All that has piled up is dealt with before the next drawing.
        let Ok(first) = events.recv() else { return Ok(()) };
        for event in [first].into_iter().chain(events.try_iter()) {
            match event {
                Event::Overview(overview) => screen.update(*overview),
                Event::Output { agent, output } => screen.update_output(&agent, &output),
                Event::Outcome(outcome) => screen.tell(outcome),
                Event::End(result) => return result,
                Event::Input(Err(cause)) => return Err(cannot_use_terminal(cause)),
                Event::Input(Ok(input)) => {
                    match keys::handle(screen, input) {
                        Next::Continue => {}
                        Next::Quit => return Ok(()),
                        Next::Attach(mut tmux) => terminal = lend_terminal(screen, &mut tmux)?,
                    }
                    // Only now, so that the reader took no key from tmux.
                    let _ = read_next_input.send(());
                }
            }
        }
    }
}

/// Gives the terminal to tmux until the person detaches.
fn lend_terminal(screen: &mut Screen, tmux: &mut Command) -> Result<DefaultTerminal> {
    restore_terminal();
    let has_attached = tmux.status().is_ok_and(|status| status.success());
    if !has_attached {
        screen.tell(Err(Error::refused("tmux could not show that pane")));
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
