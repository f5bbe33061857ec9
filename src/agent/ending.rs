//! Stopping an agent, and what follows its end: its tasks return, and the leader is told once.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use clawteam_transport::durable::Lock;
use clawteam_transport::side_by_side;
use rustix::process::{Signal, kill_process};
use serde::Serialize;

use super::processes::{GRACE, RUN_VARIABLE, Tree};
use super::registry::Entry;
use super::{Exit, Liveness};
use crate::hook::Event;
use crate::message::Draft;
use crate::task::{ListTasks, ReleaseTasks, Status};
use crate::{Error, ErrorKind, Name, Result, Team, text};

/// How long a report waits for a home that is not online. The node finishes it later.
const PATIENCE: Duration = Duration::from_secs(1);
/// Time for a supervisor to ask, to kill, and to report.
const SUPERVISOR_LIMIT: Duration = GRACE.saturating_mul(3);
const STOPPED: Exit = Exit { code: None, signal: None, stopped: true, uneventful: false };

/// An agent that has been running for a long time.
#[derive(Clone, Debug, Serialize)]
pub struct Zombie {
    /// Its name.
    pub agent_name: Name,
    /// Its supervisor.
    pub pid: i32,
    /// Where it runs.
    pub backend: String,
    /// When it was spawned, in seconds since 1970.
    pub spawned_at: f64,
    /// How long it has run.
    pub running_hours: f64,
}

/// What reporting an agent's end did.
#[derive(Default)]
pub(crate) struct Report {
    released: Vec<crate::TaskId>,
    /// How it ended, if this report was the first.
    pub news: Option<Exit>,
}

impl Team {
    /// Ends `agent` with every process that it started, and makes sure of that. False if it was
    /// not running.
    pub fn stop_agent(&self, agent: &Name) -> Result<bool> {
        let (agent, entry) = self.spawned(agent)?;
        let was_running = self.halt(&agent, &entry)?;
        self.conclude(&agent)?;
        Ok(was_running)
    }

    /// Stops this host's agents, all at once, and names them. An agent that asks this is spared,
    /// or it could not go on.
    pub fn stop_agents(&self) -> Result<Vec<Name>> {
        let mut entries = self.entries()?;
        entries.retain(|(_, entry)| !self.is_caller(entry));
        let stopped = side_by_side(&entries, |(agent, entry)| self.halt(agent, entry));
        let stopped = stopped.into_iter().collect::<Result<Vec<_>>>()?;
        self.report_ended_agents().unwrap_or_else(|error| tracing::warn!("{error}"));
        Ok(entries.into_iter().zip(stopped).filter_map(|((agent, _), was)| was.then_some(agent)).collect())
    }

    /// Whether this call comes from within that run.
    pub(crate) fn is_caller(&self, entry: &Entry) -> bool {
        self.clawteam().environment().get(RUN_VARIABLE).is_some_and(|run| run == entry.run)
    }

    /// Ends the processes of a run, and says whether it had been alive.
    pub(crate) fn halt(&self, agent: &Name, entry: &Entry) -> Result<bool> {
        let was_alive = self.liveness_of(agent, entry)? == Liveness::Alive;
        let signal = |signal| entry.process().filter(|_| was_alive).map(|id| kill_process(id, signal));
        if entry.is_supervised() {
            let _ = (signal(Signal::TERM), signal(Signal::CONT));
            if !self.supervisor_leaves(agent) && was_alive {
                self.edit_entry(agent, &entry.run, |entry| entry.exit = entry.exit.or(Some(STOPPED)))?;
                let _ = signal(Signal::KILL);
                if !self.supervisor_leaves(agent) {
                    return Err(will_not_end(agent, &[entry.pid.to_string()]));
                }
            }
        }
        if was_alive || !entry.reported {
            self.end_processes(agent, entry)?;
        }
        if was_alive && self.entry(agent)?.is_some_and(|now| now.exit.is_none()) {
            self.edit_entry(agent, &entry.run, |entry| entry.exit = entry.exit.or(Some(STOPPED)))?;
        }
        Ok(was_alive)
    }

    fn supervisor_leaves(&self, agent: &Name) -> bool {
        let (path, (left, leaving)) = (self.agent_files(agent).alive(), mpsc::channel());
        thread::spawn(move || left.send(Lock::shared(&path).map(drop)));
        leaving.recv_timeout(SUPERVISOR_LIMIT).is_ok_and(|taken| taken.is_ok())
    }

    fn end_processes(&self, agent: &Name, entry: &Entry) -> Result<()> {
        let variables =
            [format!("CLAWTEAM_AGENT_NAME={agent}"), format!("CLAWTEAM_TEAM_NAME={}", self.name())];
        let tree = match entry.process() {
            _ if entry.is_supervised() => Tree::Run(&entry.run),
            Some(root) => Tree::Unsupervised { root, variables },
            None => return Ok(()),
        };
        match tree.end(None).iter().map(ToString::to_string).collect::<Vec<_>>() {
            left if left.is_empty() => Ok(()),
            left => Err(will_not_end(agent, &left)),
        }
    }

    /// Takes note that `agent` has ended, where no supervisor was there to see it. Gives the tasks
    /// that this returned to the board.
    pub fn agent_ended(&self, agent: &Name, crashed: bool) -> Result<Vec<crate::TaskId>> {
        let agent = self.entry(agent)?.map_or_else(|| self.local_member(agent), |_| Ok(agent.clone()))?;
        let exit = Exit { uneventful: !crashed, ..Exit::default() };
        match self.entry(&agent)? {
            Some(entry) if entry.is_supervised() && self.liveness_of(&agent, &entry)? == Liveness::Alive => {
                Err(Error::refused(format!("'{agent}' is still running"))
                    .hint(format!("`clawteam agent stop {} {agent}` ends it", self.name())))
            }
            Some(entry) if !entry.reported => {
                // The Python ClawTeam calls this from the very shell whose id it recorded.
                self.edit_entry(&agent, &entry.run, |entry| entry.exit = entry.exit.or(Some(exit)))?;
                self.conclude(&agent)
            }
            entry => {
                let released = self.run(ReleaseTasks { agent: agent.clone() })?;
                if !released.is_empty() {
                    self.tell_of_end(&agent, &Entry::default(), Some(&released))?;
                }
                if entry.is_none() || !released.is_empty() {
                    self.fire_exit_hooks(&agent, exit);
                }
                Ok(released)
            }
        }
    }

    /// Finishes the report of each agent that ended while home was away, or with its supervisor.
    /// The node calls this each time that it reaches home.
    pub(crate) fn report_ended_agents(&self) -> Result<()> {
        let mut outcome = Ok(());
        for (agent, entry) in self.entries()? {
            // At home, the board itself notices the end of an agent that has no supervisor.
            let is_due = !(entry.released && entry.reported)
                && (entry.is_supervised() || entry.exit.is_some() || self.require_home("").is_err());
            if is_due && self.liveness_of(&agent, &entry)? == Liveness::Dead {
                outcome = outcome.and(self.conclude(&agent).map(drop));
            }
        }
        outcome
    }

    /// Reports the agents that went down along with their supervisors, as in a reboot. Its failure
    /// is no concern of the command that happens to call it.
    pub(crate) fn report_unseen_ends(&self) {
        for (agent, entry) in self.entries().unwrap_or_default() {
            if entry.is_supervised()
                && entry.exit.is_none()
                && matches!(self.liveness_of(&agent, &entry), Ok(Liveness::Dead))
                && let Err(error) = self.conclude(&agent)
            {
                tracing::warn!("the end of '{agent}' is not yet reported: {error}");
            }
        }
    }

    /// Reports the end of `agent` as far as that is still to do, and runs the hooks.
    pub(crate) fn conclude(&self, agent: &Name) -> Result<Vec<crate::TaskId>> {
        let Report { released, news } = self.report_end(agent)?;
        news.inspect(|exit| self.fire_exit_hooks(agent, *exit));
        Ok(released)
    }

    pub(crate) fn report_end(&self, agent: &Name) -> Result<Report> {
        let _lock = Lock::exclusive(&self.agent_files(agent).reporting())?;
        let Some(entry) = self.entry(agent)? else { return Ok(Report::default()) };
        if (entry.released && entry.reported) || self.liveness_of(agent, &entry)? != Liveness::Dead {
            return Ok(Report::default());
        }
        if entry.is_supervised() && entry.exit.is_none_or(|exit| exit.status().is_none()) && !entry.reported {
            // Its tasks must not go to another while it still works on them.
            self.end_processes(agent, &entry)?;
        }
        let released = match self.run_within(ReleaseTasks { agent: agent.clone() }, PATIENCE) {
            Err(error) if error.kind == ErrorKind::Unavailable => None,
            // It is no longer in the team, and so holds nothing.
            Err(error) if error.kind == ErrorKind::Refused => Some(Vec::new()),
            released => Some(released?),
        };
        let is_news = entry.is_supervised() || released.as_ref().is_some_and(|tasks| !tasks.is_empty());
        if is_news && !entry.reported {
            self.tell_of_end(agent, &entry, released.as_deref())?;
        }
        let exit = entry.exit.unwrap_or_default();
        self.edit_entry(agent, &entry.run, |entry| {
            (entry.exit, entry.released, entry.reported) = (Some(exit), released.is_some(), true);
        })?;
        Ok(Report { released: released.unwrap_or_default(), news: (!entry.reported).then_some(exit) })
    }

    fn tell_of_end(&self, agent: &Name, entry: &Entry, released: Option<&[crate::TaskId]>) -> Result<()> {
        let exit = entry.exit.unwrap_or_default();
        let restarts = match entry.restarts {
            0 => String::new(),
            restarts => format!(", after {}", text::count(restarts as usize, "restart")),
        };
        let tasks = match released {
            None => " Its tasks return to the board once its host reaches home.".to_owned(),
            Some([]) => String::new(),
            Some(ids) => format!(" Back on the board: {}.", text::brief_list(ids, ", ")),
        };
        let its_own = ListTasks { owner: Some(agent.to_string()), ..ListTasks::default() };
        let waiting =
            released.and_then(|_| self.run_within(its_own, PATIENCE).ok()).unwrap_or_default().tasks;
        let waiting: Vec<_> =
            waiting.iter().filter(|task| task.status != Status::Completed).map(|task| &task.id).collect();
        let tasks = match waiting.is_empty() {
            true => tasks,
            false => format!(
                "{tasks} Waiting for it, until it is spawned again or they get another owner: {}.",
                text::brief_list(&waiting, ", ")
            ),
        };
        let said = format!("Agent '{agent}' {exit}{restarts}.{tasks}{}", self.last_words(agent));
        let status = exit.status().map(|status| status.to_string()).unwrap_or_default();
        self.tell_leader_of(agent, "agent_exited", Draft::text(said).with("exitCode", &status))
    }

    /// Sends the leader word of `agent`, unless that is the leader.
    pub(crate) fn tell_leader_of(&self, agent: &Name, key: &str, draft: Draft) -> Result<()> {
        let roster = self.roster()?;
        if roster.leader()?.name == *agent || roster.fabric.is_some_and(|fabric| fabric.excluded) {
            return Ok(());
        }
        self.tell_leader(Draft { from: Some(agent.clone()), key: Some(key.into()), ..draft }).map(drop)
    }

    pub(crate) fn fire_exit_hooks(&self, agent: &Name, exit: Exit) {
        let (status, how) =
            (exit.status().map(|status| status.to_string()).unwrap_or_default(), exit.to_string());
        let fields = [("agent_name", agent.as_str()), ("exit_code", &status)];
        self.fire(Event::WorkerExit, &fields);
        if exit.is_crash() {
            self.fire(Event::WorkerCrash, &[&fields[..], &[("error", &how)]].concat());
        }
    }

    /// Reports any end that has gone unnoticed, and lists the agents that have run past `limit`.
    pub fn check_zombies(&self, limit: Duration) -> Result<Vec<Zombie>> {
        self.report_ended_agents()?;
        let mut zombies = Vec::new();
        for (agent_name, entry) in self.entries()? {
            if let Some(age) = entry.age().filter(|age| *age > limit)
                && self.liveness_of(&agent_name, &entry)? == Liveness::Alive
            {
                let running_hours = (age.as_secs_f64() / 360.0).round() / 10.0;
                let Entry { pid, spawned_at, place, .. } = entry;
                zombies.push(Zombie { agent_name, pid, backend: place.backend, spawned_at, running_hours });
            }
        }
        Ok(zombies)
    }
}

fn will_not_end(agent: &Name, processes: &[String]) -> Error {
    Error::new(
        ErrorKind::System,
        format!("'{agent}' will not end: process {}", text::brief_list(processes, ", ")),
    )
    .hint("it may belong to another user, or be stuck on a disk")
}
