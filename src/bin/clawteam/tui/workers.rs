//! The threads that wait on the screen's behalf, and the events that they send it.
//!
//! [`Workers`] owns them all. When it is dropped, it stops each and joins it.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use clawteam::agent::{Look, Typing};
use clawteam::overview::Overview;
use clawteam::transport::Waker;
use clawteam::{Error, ErrorKind, Name, Result, Team, Watch};
use ratatui::crossterm::event as terminal;
use signal_hook::consts::{SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

use super::action::{Action, Performed};
use super::detail::Body;
use super::detail::page::{Page, Row};
use super::detail::picture::Picture;

/// How much of an agent's output is shown.
const OUTPUT_BYTES: usize = 64 << 10;
const OUTPUT_AT_MOST_EVERY: Duration = Duration::from_millis(80);
const SCREEN_AT_MOST_EVERY: Duration = Duration::from_millis(20);
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// A call to a host that is away cannot be interrupted, and must not keep a person from quitting.
const TIME_TO_END: Duration = Duration::from_millis(300);

pub enum Event {
    Overview(Box<Overview>),
    Input(io::Result<terminal::Event>),
    /// What the detail of this number is to show.
    Fetched {
        detail: u64,
        body: Box<Result<Body>>,
    },
    Performed(Box<Performed>),
    /// Something that the person typed did not reach its agent.
    NotTyped(Error),
    /// The screen is to close.
    End(Result<()>),
}

/// A thread's way to the screen.
#[derive(Clone)]
struct Events(Sender<Event>);

impl Events {
    fn send(&self, event: Event) {
        // This fails only once the screen has closed, and then the thread is being stopped.
        let _ = self.0.send(event);
    }

    fn fill(&self, detail: u64, body: Result<Body>) {
        self.send(Event::Fetched { detail, body: Box::new(body) });
    }
}

/// What is followed of an agent.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// Its screen for as long as it has one, and then its output.
    Screen,
    Output,
}

/// Takes what is to be typed at one agent. Its thread ends when this is dropped.
pub type Typist = Sender<Typing>;

pub struct Workers {
    events: Events,
    running: Vec<Worker>,
}

struct Worker {
    thread: JoinHandle<()>,
    stop: Box<dyn Fn()>,
    /// Nothing is sent on it. It closes as the thread ends, and unlike a join can be awaited with a limit.
    ended: Receiver<()>,
}

impl Workers {
    pub fn new(events: Sender<Event>) -> Self {
        Self { events: Events(events), running: Vec::new() }
    }

    /// Sends the overview now and after each change.
    pub fn follow_overview(&mut self, team: Team, mut watch: Watch) {
        let waker = watch.waker();
        let work = move |events: Events| {
            let followed = team.follow_board(&mut watch, |overview| {
                events.send(Event::Overview(Box::new(overview)));
                Ok(())
            });
            events.send(Event::End(followed));
        };
        self.spawn(work, move || waker.cancel());
    }

    /// Fills a detail with the agent's screen or output, now and at each change, until the result is cancelled.
    pub fn follow_agent(&mut self, detail: u64, team: Team, agent: Name, view: View) -> Waker {
        let watch = Watch::new(None);
        let waker = watch.waker();
        let work = move |events| Follower { detail, team, agent, watch, events }.run(view);
        let stopper = waker.clone();
        self.spawn(work, move || stopper.cancel());
        waker
    }

    /// Fills a detail once.
    pub fn fetch(&mut self, detail: u64, read: impl FnOnce() -> Result<Body> + Send + 'static) {
        self.spawn_brief(move |events| events.fill(detail, read()));
    }

    /// One thread types all that is sent to the result, so that it arrives in order.
    pub fn type_at(&mut self, team: Team, agent: Name) -> Typist {
        let (typist, queue) = mpsc::channel();
        self.spawn_brief(move |events| {
            for typing in &queue {
                if let Err(error) = team.type_into(&agent, typing) {
                    // What was typed meanwhile counted on this, and would arrive at a screen that nobody has seen.
                    queue.try_iter().for_each(drop);
                    events.send(Event::NotTyped(error));
                }
            }
        });
        typist
    }

    /// Turns a request to terminate into an event, so that the terminal is restored first.
    pub fn await_signal(&mut self) -> io::Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let handle = signals.handle();
        let work = move |events: Events| {
            if signals.forever().next().is_some() {
                events.send(Event::End(Ok(())));
            }
        };
        self.spawn(work, move || handle.close());
        Ok(())
    }

    /// Reads one input from the terminal, and one more for each `()` sent to the result.
    pub fn read_input(&mut self) -> Sender<()> {
        let (read_next, requests) = mpsc::channel();
        let work = move |events: Events| {
            events.send(Event::Input(terminal::read()));
            for () in requests {
                events.send(Event::Input(terminal::read()));
            }
        };
        // A read cannot be cancelled, but it returns on the signal that the window has been resized.
        let stop = || {
            let _ = signal_hook::low_level::raise(SIGWINCH);
        };
        self.spawn(work, stop);
        read_next
    }

    /// Does something for the person that may have to wait for another host.
    pub fn perform(&mut self, team: Team, action: Action, typed: String) {
        self.spawn_brief(move |events| {
            let outcome = action.perform(&team, &typed);
            events.send(Event::Performed(Box::new(Performed { action, typed, outcome })));
        });
    }

    /// For work that ends by itself.
    fn spawn_brief(&mut self, work: impl FnOnce(Events) + Send + 'static) {
        self.spawn(work, || {});
    }

    fn spawn(&mut self, work: impl FnOnce(Events) + Send + 'static, stop: impl Fn() + 'static) {
        self.running.retain(|worker| !worker.thread.is_finished());

        let events = self.events.clone();
        let (alive, ended) = mpsc::channel();
        let thread = thread::spawn(move || {
            work(events);
            drop(alive);
        });
        self.running.push(Worker { thread, stop: Box::new(stop), ended });
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in &self.running {
            (worker.stop)();
        }

        // A thread that outlasts the deadline ends with the process, which exits next.
        let deadline = Instant::now() + TIME_TO_END;
        for worker in self.running.drain(..) {
            let time_left = deadline.saturating_duration_since(Instant::now());
            if worker.ended.recv_timeout(time_left) == Err(RecvTimeoutError::Disconnected) {
                // A panic has been reported where it happened.
                let _ = worker.thread.join();
            }
        }
    }
}

struct Follower {
    detail: u64,
    team: Team,
    agent: Name,
    watch: Watch,
    events: Events,
}

impl Follower {
    fn run(mut self, view: View) {
        while let Err(error) = self.follow(view) {
            let may_come_back = error.kind == ErrorKind::Unavailable;
            self.events.fill(self.detail, Err(error));
            if !may_come_back || !self.watch.wait_at_most(TRY_AGAIN_AFTER) {
                return;
            }
        }
    }

    fn follow(&mut self, view: View) -> Result<()> {
        if view == View::Screen {
            match self.follow_screen() {
                // It is headless, or has ended.
                Err(error) if error.kind == ErrorKind::NotFound => {}
                followed => return followed,
            }
        }
        self.follow_output()
    }

    fn follow_screen(&mut self) -> Result<()> {
        let mut seen = None;
        loop {
            let screen = self.team.agent_screen(&self.agent, &Look { seen, size: None })?;
            if seen.replace(screen.version) != Some(screen.version) {
                self.events.fill(self.detail, Ok(Body::Screen(Picture::of(&screen))));
            }
            if !self.watch.wait_at_most(SCREEN_AT_MOST_EVERY) {
                return Ok(());
            }
        }
    }

    fn follow_output(&mut self) -> Result<()> {
        let show_output = || {
            let output = self.team.agent_output(&self.agent, OUTPUT_BYTES)?;
            let rows = Row::all_of(if output.is_empty() { "(It has printed nothing.)" } else { &output });
            self.events.fill(self.detail, Ok(Body::Output(Page::keeping_to_end(rows))));
            thread::sleep(OUTPUT_AT_MOST_EVERY);
            Ok(())
        };
        show_output()?;
        // A program may redraw its screen, so the new bytes alone would not do.
        self.team.follow_agent_output(&self.agent, OUTPUT_BYTES, &mut self.watch, |_new_bytes| show_output())
    }
}
