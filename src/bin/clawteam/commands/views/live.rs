//! `board live`: the board on the whole screen, drawn again only when something happens.

mod detail;
mod draw;
mod keys;

use std::io;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use clawteam::board::{Agent, Attention, Board, Entry};
use clawteam::task::Task;
use clawteam::transport::Waker;
use clawteam::{Error, Name, Result, Team, Watch};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;
use ratatui::text::Line;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::terminal::Rows;

const OUTPUT_BYTES: usize = 64 << 10;
const OUTPUT_AT_MOST_EVERY: Duration = Duration::from_millis(80);

enum Event {
    Board(Box<Board>),
    Input(event::Event),
    Output(Name, String),
    /// How something that the person did has ended.
    Outcome(Result<String>),
    End(Result<()>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pane {
    Attention,
    Agents,
    /// One of the four columns.
    Tasks(usize),
    Messages,
}

/// A line of a pane.
#[derive(Clone, Copy)]
enum Item<'a> {
    Attention(&'a Attention),
    Agent(&'a Agent),
    Task(&'a Task),
    Message(&'a Entry),
}

/// Text over the board.
struct Detail {
    title: String,
    lines: Vec<String>,
    /// How far it is scrolled from its start, or for an agent's output from its end.
    scrolled: usize,
    /// The agent whose output this follows.
    following: Option<(Name, Waker)>,
    /// What the keys act on meanwhile, whatever the board does behind it.
    about: Subject,
}

/// What a key can act on.
#[derive(Clone, Default)]
struct Subject {
    agent: Option<Name>,
    request: Option<String>,
}

/// A line that is being typed.
struct Prompt {
    label: String,
    typed: String,
    action: Action,
}

enum Action {
    /// To one agent, or to all.
    Say(Option<Name>),
    Decide {
        request: String,
        approved: bool,
    },
}

struct Screen {
    team: Team,
    rows: Rows,
    events: Sender<Event>,
    board: Board,
    focus: Pane,
    /// Each pane's selected line.
    selected: std::collections::HashMap<Pane, usize>,
    detail: Option<Detail>,
    prompt: Option<Prompt>,
    notice: Option<Line<'static>>,
}

/// What a key asks of the main loop.
enum Wish {
    Quit,
    Run(Box<Command>),
}

impl Item<'_> {
    /// Tells it from the others in its pane, from one board to the next.
    fn identity(self) -> String {
        match self {
            Self::Attention(item) => item.request_id.as_ref().unwrap_or(&item.title).clone(),
            Self::Agent(agent) => agent.inbox_name.clone(),
            Self::Task(task) => task.id.to_string(),
            Self::Message(entry) => entry.message.id.clone(),
        }
    }
}

impl Screen {
    fn panes(&self) -> Vec<Pane> {
        let attention = (!self.board.attention.is_empty()).then_some(Pane::Attention);
        attention
            .into_iter()
            .chain([Pane::Agents])
            .chain((0..4).map(Pane::Tasks))
            .chain([Pane::Messages])
            .collect()
    }

    fn items(&self, pane: Pane) -> Vec<Item<'_>> {
        match pane {
            Pane::Attention => self.board.attention.iter().map(Item::Attention).collect(),
            Pane::Agents => self.board.members.iter().map(Item::Agent).collect(),
            Pane::Tasks(column) => {
                self.board.records.tasks.columns()[column].1.iter().map(Item::Task).collect()
            }
            Pane::Messages => self.rows.latest(&self.board).into_iter().map(Item::Message).collect(),
        }
    }

    fn line_of(&self, pane: Pane) -> usize {
        self.selected.get(&pane).copied().unwrap_or_default()
    }

    fn chosen(&self) -> Option<Item<'_>> {
        self.items(self.focus).get(self.line_of(self.focus)).copied()
    }

    /// The selection stays with its item, so that a key never lands on another.
    fn update(&mut self, board: Board) {
        let is_at_newest = self.focus == Pane::Messages && self.line_of(self.focus) == 0;
        let chosen = self.chosen().filter(|_| !is_at_newest).map(Item::identity);
        self.board = board;
        let moved = self.items(self.focus).iter().position(|item| Some(item.identity()) == chosen);
        self.selected.extend(moved.map(|line| (self.focus, line)));
        for pane in self.panes() {
            self.selected.insert(pane, self.line_of(pane).min(self.items(pane).len().saturating_sub(1)));
        }
        if !self.panes().contains(&self.focus) {
            self.focus = Pane::Agents;
        }
    }

    /// Sends the agent's screen now and whenever it prints, until the result is cancelled.
    fn follow_output(&self, agent: &Name) -> Waker {
        let (team, agent, events, mut watch) =
            (self.team.clone(), agent.clone(), self.events.clone(), Watch::new(None));
        let waker = watch.waker();
        thread::spawn(move || {
            let send = || {
                let _ = events.send(Event::Output(agent.clone(), team.agent_output(&agent, OUTPUT_BYTES)?));
                thread::sleep(OUTPUT_AT_MOST_EVERY);
                Ok(())
            };
            let followed = team.follow_agent_output(&agent, OUTPUT_BYTES, &mut watch, |_| send());
            followed.err().map(|error| events.send(Event::Outcome(Err(error))))
        });
        waker
    }
}

pub fn run(team: Team, mut watch: Watch) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let (followed, boards) = (team.clone(), sender.clone());
    thread::spawn(move || {
        let show = |board| {
            let _ = boards.send(Event::Board(Box::new(board)));
            Ok(())
        };
        boards.send(Event::End(followed.follow_board(&mut watch, show)))
    });
    let board = match events.recv() {
        Ok(Event::Board(board)) => *board,
        Ok(Event::End(result)) => return result,
        _ => return Ok(()),
    };
    let (mut signals, stop) = (Signals::new([SIGINT, SIGTERM]).map_err(failed)?, sender.clone());
    thread::spawn(move || signals.forever().next().map(|_| stop.send(Event::End(Ok(())))));
    let focus = if board.attention.is_empty() { Pane::Agents } else { Pane::Attention };
    let (rows, selected) = (Rows::of(&team)?, Default::default());
    let mut screen = Screen {
        team,
        rows,
        events: sender,
        board,
        focus,
        selected,
        detail: None,
        prompt: None,
        notice: None,
    };
    let shown = enter().and_then(|terminal| show(&mut screen, terminal, &events));
    leave();
    shown
}

fn show(screen: &mut Screen, mut terminal: DefaultTerminal, events: &Receiver<Event>) -> Result<()> {
    // It reads on only when told, so that it takes no key from tmux meanwhile.
    let (read_on, turns) = mpsc::channel();
    let input = screen.events.clone();
    thread::spawn(move || {
        let next = || event::read().map_or_else(|cause| Event::End(Err(failed(cause))), Event::Input);
        while input.send(next()).is_ok() && turns.recv().is_ok() {}
    });
    loop {
        terminal.draw(|frame| screen.draw(frame)).map_err(failed)?;
        for event in events.recv().into_iter().chain(events.try_iter()) {
            match event {
                Event::Board(board) => screen.update(*board),
                Event::Output(agent, output) => {
                    screen.detail.iter_mut().for_each(|shown| shown.print(&agent, &output))
                }
                Event::Outcome(outcome) => screen.tell(outcome),
                Event::End(result) => return result,
                Event::Input(input) => {
                    match screen.react(input) {
                        Some(Wish::Quit) => return Ok(()),
                        Some(Wish::Run(mut tmux)) => {
                            leave();
                            let ran = tmux.status();
                            terminal = enter()?;
                            if !ran.is_ok_and(|status| status.success()) {
                                screen.tell(Err(Error::refused("tmux could not show that pane")));
                            }
                        }
                        None => {}
                    }
                    let _ = read_on.send(());
                }
            }
        }
    }
}

fn enter() -> Result<DefaultTerminal> {
    let terminal = ratatui::try_init().map_err(failed)?;
    // Otherwise a line break in pasted text would send it, and the rest would be taken as keys.
    execute!(io::stdout(), EnableBracketedPaste).map_err(failed)?;
    Ok(terminal)
}

fn leave() {
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    ratatui::restore();
}

fn failed(cause: io::Error) -> Error {
    Error::io("use the terminal", cause)
}
