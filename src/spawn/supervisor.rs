//! The process that starts an agent, stays with it, and reports its end.
//!
//! Each source of events has a thread that sleeps on it, and one loop decides.

mod attendant;
mod console;
mod settling;

use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use attendant::{Attendant, StartUp};
use clawteam_transport::detach;
use clawteam_transport::durable::{self, Lock};
use console::Console;
use rustix::process::Pid;
use settling::Settling;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

use super::handover::{Orders, Spawner};
use crate::agent::Exit;
use crate::agent::backend::Place;
use crate::agent::processes::{RUN_VARIABLE, Tree};
use crate::agent::registry::Entry;
use crate::task::ListTasks;
use crate::{Clawteam, Error, ErrorKind, Name, Result, Team};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// What describes the terminal, and so comes from the window rather than from the spawn.
const TERMINAL_VARIABLES: [&str; 8] = [
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMUX",
    "TMUX_PANE",
    "WAVETERM_BLOCKID",
    "COLUMNS",
    "LINES",
];

enum Event {
    Ended(Exit),
    Stop,
    Resized,
    /// The agent has printed something, or may have news.
    Stirred,
}

struct Supervisor {
    team: Team,
    agent: Name,
    orders: Orders,
    place: Place,
    /// Until it has been told how the start went.
    spawner: Option<Spawner>,
    events: Receiver<Event>,
    sender: Sender<Event>,
}

/// Runs as the supervisor of the agent whose spawn waits at `socket`, until that agent has ended.
/// `window` is the environment that the backend started this in. It takes over the process's
/// signals and terminal.
pub fn supervise(socket: &Path, window: &crate::Environment) -> Result<()> {
    let (mut orders, place, spawner) = Orders::fetch(socket)?;
    for variable in TERMINAL_VARIABLES.into_iter().filter(|_| orders.invocation.has_terminal) {
        orders.environment = match window.get(variable) {
            Some(value) => orders.environment.with(variable, value),
            None => orders.environment.without(variable),
        };
    }
    let team = match Clawteam::open(orders.environment.clone()) {
        Ok(clawteam) => clawteam.team_at(orders.team.clone()),
        Err(error) => {
            spawner.answer(Err(error.clone()));
            return Err(error);
        }
    };
    let ((sender, events), agent) = (mpsc::channel(), orders.invocation.agent.clone());
    let mut supervisor = Supervisor { team, agent, orders, place, spawner: Some(spawner), events, sender };
    supervisor.run().inspect_err(|error| {
        supervisor.answer(Err(error.clone()));
    })
}

impl Supervisor {
    fn run(&mut self) -> Result<()> {
        self.forward_signals()?;
        let files = self.team.agent_files(&self.agent);
        let alive = Lock::exclusive(&files.alive())?;
        self.register()?;
        let mut guard = self.post_guard()?;
        let outcome = self.keep_running();
        self.reload_settings();
        let mut news = None;
        if !self.fail_spawn(&outcome)? && self.team.dir().exists() {
            let exit = outcome?;
            self.team.edit_entry(&self.agent, &self.orders.run, |entry| entry.exit = Some(exit))?;
            news = self.team.report_end(&self.agent)?.news;
        }
        let _ = guard.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
        drop(alive);
        self.answer(Ok(None));
        news.inspect(|exit| self.team.fire_exit_hooks(&self.agent, *exit));
        guard.wait().map(drop).map_err(|cause| Error::io("wait for the guard", cause))
    }

    /// Tells the spawn how the start went. False if that no longer listens.
    fn answer(&mut self, outcome: Result<Option<String>>) -> bool {
        self.spawner.take().is_some_and(|spawner| spawner.answer(outcome))
    }

    /// Hooks may have been set since the start. If the file is now damaged, the old ones stand.
    fn reload_settings(&mut self) {
        if let Ok(clawteam) = Clawteam::open(self.orders.environment.clone()) {
            self.team = clawteam.team_at(self.orders.team.clone());
        }
    }

    fn forward_signals(&self) -> Result<()> {
        let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGWINCH])
            .map_err(|cause| Error::io("catch signals", cause))?;
        let sender = self.sender.clone();
        let event = |signal| if signal == SIGWINCH { Event::Resized } else { Event::Stop };
        thread::spawn(move || signals.forever().try_for_each(|signal| sender.send(event(signal))));
        Ok(())
    }

    fn register(&self) -> Result<()> {
        let files = self.team.agent_files(&self.agent);
        let _lock = Lock::exclusive(&files.reporting())?;
        let entry = Entry {
            place: self.place.clone(),
            pid: rustix::process::getpid().as_raw_nonzero().get(),
            command: self.orders.invocation.command.clone(),
            spawned_at: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(),
            run: self.orders.run.clone(),
            prompted: self.orders.invocation.prompt.is_some(),
            ..Entry::default()
        };
        self.team.edit_registry(|registry| registry.insert(self.agent.to_string(), entry))?;
        durable::unlink(&files.activity)?;
        files.set_log_aside()
    }

    /// A shell that sleeps on a pipe, and ends and reports the agent if this process is killed.
    fn post_guard(&self) -> Result<Child> {
        let environment = &self.orders.environment;
        let mut shell = environment.command("/bin/sh");
        // The lock may outlast the pipe by a moment, and then the first call is refused.
        shell
            .args(["-c", r#"read -r _ || "$@" || { sleep 1; "$@"; }"#, "clawteam-guard"])
            .arg(&environment.program);
        shell
            .args(["lifecycle", "on-crash", "--team", self.team.name(), "--agent", &self.agent])
            .current_dir("/");
        detach(&mut shell).stdin(Stdio::piped()).spawn().map_err(|cause| Error::io("run /bin/sh", cause))
    }

    /// Runs the agent until it has ended for good.
    fn keep_running(&mut self) -> Result<Exit> {
        let console = Console::open(self.orders.invocation.has_terminal, self.sender.clone())?;
        let (mut exit, mut backoff) = (self.attempt(&console, false)?, FIRST_BACKOFF);
        for restarts in 1..=self.orders.restart {
            if !exit.is_crash() || !self.team.dir().exists() {
                break;
            }
            self.answer(Ok(None));
            self.reload_settings();
            // A hook may wait for this very process, as `agent stop` does.
            let (team, agent) = (self.team.clone(), self.agent.clone());
            thread::spawn(move || team.fire_exit_hooks(&agent, exit));
            if self.is_stopped_within(backoff) {
                return Ok(Exit { stopped: true, ..exit });
            }
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
            self.team.edit_entry(&self.agent, &self.orders.run, |entry| entry.restarts = restarts)?;
            exit = self.attempt(&console, true)?;
        }
        Ok(exit)
    }

    fn is_stopped_within(&self, time: Duration) -> bool {
        let end = Instant::now() + time;
        std::iter::from_fn(|| self.events.recv_timeout(end.saturating_duration_since(Instant::now())).ok())
            .any(|event| matches!(event, Event::Stop))
    }

    /// Starts the agent once, and returns when it and all that it started have ended.
    fn attempt(&mut self, console: &Console, is_restart: bool) -> Result<Exit> {
        let (invocation, run) = (&self.orders.invocation, self.orders.run.clone());
        let mut start = invocation.start(&self.orders.environment, self.team.name(), is_restart)?;
        if !start.conversation.is_empty() {
            self.team.edit_entry(&self.agent, &run, |entry| entry.conversation = start.conversation)?;
        }
        let attends =
            || Attendant::new(&self.team, invocation, &self.place, start.to_paste, self.sender.clone());
        let mut attendant = invocation.is_interactive().then(attends).transpose()?;
        start.command.env(RUN_VARIABLE, &run);
        let mut child = console.start(start.command, &self.team.agent_files(&self.agent).log())?;
        let (process, sender) = (Pid::from_child(&child), self.sender.clone());
        thread::spawn(move || sender.send(Event::Ended(child.wait().map(Exit::from).unwrap_or_default())));

        let (mut settling, mut stopped) = (Settling::new(), false);
        let exit = loop {
            let mut pause = attendant.as_mut().and_then(|attendant| attendant.attend(console, process));
            if self.spawner.is_some() {
                let start_up = attendant.as_ref().map_or(StartUp::Unknown, Attendant::start_up);
                if let StartUp::Over(question) = start_up {
                    self.answer(Ok(question));
                } else if start_up != StartUp::Showing {
                    if settling.is_over(process, start_up == StartUp::Loading) {
                        self.answer(Ok(None));
                    }
                    pause = Some(Duration::ZERO);
                }
            }
            match self.events.recv_timeout(pause.unwrap_or(Duration::MAX)) {
                Ok(Event::Ended(exit)) => break exit,
                Ok(Event::Stop) => {
                    stopped = true;
                    Tree::Run(&run).end(Some(process));
                }
                Ok(Event::Resized) => console.pass_size_on(),
                Ok(Event::Stirred) | Err(_) => {}
            }
        };
        Tree::Run(&run).end(Some(process));
        console.finish(attendant.and_then(|attendant| attendant.last_screen()));
        Ok(Exit { stopped, ..exit })
    }

    /// Tells the spawn of a failure to start, and says whether it heard. It then undoes the run, of
    /// which the leader hears nothing. An agent that had already taken a task did start.
    fn fail_spawn(&mut self, outcome: &Result<Exit>) -> Result<bool> {
        let holds_a_task = || {
            self.team
                .run(ListTasks::default())
                .is_ok_and(|list| list.held_by(&(&self.agent).into()).is_some())
        };
        let error = match outcome {
            _ if self.spawner.is_none() => return Ok(false),
            Ok(exit) if !exit.is_crash() || holds_a_task() => return Ok(false),
            Ok(exit) => {
                let (program, words) =
                    (&self.orders.invocation.command[0], self.team.last_words(&self.agent));
                Error::new(ErrorKind::System, format!("'{program}' {exit} as it started.{words}"))
                    .hint("run the command by itself to see what it needs")
            }
            Err(error) => error.clone(),
        };
        self.mark_settled(true)?;
        let is_heard = self.answer(Err(error));
        if !is_heard {
            self.mark_settled(false)?;
        }
        Ok(is_heard)
    }

    fn mark_settled(&self, is_settled: bool) -> Result<()> {
        self.team.edit_entry(&self.agent, &self.orders.run, |entry| {
            (entry.released, entry.reported) = (is_settled, is_settled)
        })
    }
}
