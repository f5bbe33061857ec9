//! The threads that wait on the screen's behalf, and the events that they send it.
//!
//! [`Workers`] owns them all. When it is dropped, it stops each and joins it.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use clawteam::overview::Overview;
use clawteam::transport::Waker;
use clawteam::{Name, Result, Team, Watch};
use ratatui::crossterm::event as terminal;
use signal_hook::consts::{SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

/// How much of an agent's output is shown.
pub const OUTPUT_BYTES: usize = 64 << 10;
const OUTPUT_AT_MOST_EVERY: Duration = Duration::from_millis(80);
/// A call to a host that is away cannot be interrupted, and must not keep a person from quitting.
const TIME_TO_END: Duration = Duration::from_millis(300);

pub enum Event {
    Overview(Box<Overview>),
    Input(io::Result<terminal::Event>),
    /// All of an agent's output that is to be shown, not only what is new.
    Output {
        agent: Name,
        output: String,
    },
    /// How something that the person did has ended.
    Outcome(Result<String>),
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
}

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

    /// Sends the agent's output now and whenever it prints, until the result is cancelled.
    pub fn follow_output(&mut self, team: Team, agent: Name) -> Waker {
        let mut watch = Watch::new(None);
        let waker = watch.waker();
        let work = move |events: Events| {
            // A program may redraw its screen, so the new bytes alone would not do.
            let followed = team.follow_agent_output(&agent, OUTPUT_BYTES, &mut watch, |_new_bytes| {
                let output = team.agent_output(&agent, OUTPUT_BYTES)?;
                events.send(Event::Output { agent: agent.clone(), output });
                thread::sleep(OUTPUT_AT_MOST_EVERY);
                Ok(())
            });
            if let Err(error) = followed {
                events.send(Event::Outcome(Err(error)));
            }
        };
        let stopper = waker.clone();
        self.spawn(work, move || stopper.cancel());
        waker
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
    pub fn perform(&mut self, action: impl FnOnce() -> Result<String> + Send + 'static) {
        // It ends by itself.
        let stop = || {};
        self.spawn(|events| events.send(Event::Outcome(action())), stop);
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
