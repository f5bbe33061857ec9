//! `kill -9` for the processes of one host, which are known by its network namespace.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use walkdir::WalkDir;

use crate::faults::patiently;
use crate::sandbox::{Call, Host};

/// How often a host is stopped, in the hope of finding git at work there.
const LOOKS_FOR_A_LOCK: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Agent,
    Supervisor,
    Keeper,
    Lander,
    Node,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kill {
    /// One process. The commands that it has started run on.
    Alone(Role),
    /// Its whole session: its commands, and any shell that would start it again.
    Session(Role),
    Host,
}

pub struct Process {
    id: Pid,
    session: String,
    is_stopped: bool,
    pub role: Option<Role>,
}

impl Kill {
    /// Whether it leaves something that only `team resume` brings back.
    pub fn needs_resume(self) -> bool {
        matches!(self, Self::Host | Self::Session(Role::Keeper | Role::Lander))
    }

    /// False if `host` has no such process at the moment.
    pub fn strike(self, host: &Host) -> bool {
        let (Self::Alone(role) | Self::Session(role)) = self else {
            kill_together(host, |_| true);
            return true;
        };
        let Some(victim) = processes(host).into_iter().find(|process| process.role == Some(role)) else {
            return false;
        };
        if self == Self::Alone(role) {
            return kill_process(victim.id, Signal::KILL).is_ok();
        }
        kill_together(host, |process| process.session == victim.session)
    }
}

/// Stops them all first, so that none sees another die. A lock that git leaves is the worst that a kill can do, and
/// is held only for a moment, so this looks for such a moment. False if they have gone meanwhile.
fn kill_together(host: &Host, is_victim: impl Fn(&Process) -> bool) -> bool {
    let mut victims = stop_all(host, &is_victim);
    for _ in 0..LOOKS_FOR_A_LOCK {
        if victims.is_empty() || has_git_lock(host) {
            break;
        }
        signal_all(&victims, Signal::CONT);
        sleep(Duration::from_millis(10));
        victims = stop_all(host, &is_victim);
    }

    signal_all(&victims, Signal::KILL);
    patiently("they die", || victims.iter().all(|victim| Process::read(victim.id).is_none()));
    !victims.is_empty()
}

fn stop_all(host: &Host, is_victim: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut victims: Vec<Process> = Vec::new();
    // One that still ran may have started another, so this ends only when a look finds none that is new.
    patiently("they stop", || {
        let found: Vec<Process> = processes(host).into_iter().filter(&is_victim).collect();
        let is_known = |process: &Process| victims.iter().any(|victim| victim.id == process.id);
        let are_stopped = found.iter().all(|process| process.is_stopped && is_known(process));
        signal_all(&found, Signal::STOP);
        victims = found;
        are_stopped
    });
    victims
}

fn signal_all(processes: &[Process], signal: Signal) {
    for process in processes {
        // It may have just ended.
        let _ = kill_process(process.id, signal);
    }
}

fn has_git_lock(host: &Host) -> bool {
    let walk = WalkDir::new(host.root().join("repo/.git")).into_iter();
    let mut entries = walk.filter_entry(|entry| entry.file_name() != "objects").flatten();
    entries.any(|entry| entry.path().extension().is_some_and(|ending| ending == "lock"))
}

pub fn processes(host: &Host) -> Vec<Process> {
    let listed = Call(Command::new("ip")).args("netns pids").arg(host.namespace.as_ref().unwrap()).ok();
    listed.lines().filter_map(|id| Process::read(Pid::from_raw(id.parse().unwrap())?)).collect()
}

impl Process {
    /// `None` if it has ended.
    fn read(id: Pid) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let [state, parent, _group, session, ..] = fields[..] else { return None };
        if matches!(state, "Z" | "X") {
            return None;
        }

        // Until a fork has run its own program, it looks like its parent.
        let role = role_of(&id.to_string()).filter(|role| Some(*role) != role_of(parent));
        // One whose child was stopped before it ran its program waits for that, and heeds no signal.
        let is_stopped = matches!(state, "T" | "D");
        Some(Self { id, session: session.to_owned(), is_stopped, role })
    }
}

fn role_of(id: &str) -> Option<Role> {
    let command = fs::read_to_string(format!("/proc/{id}/cmdline")).ok()?;
    match command.split('\0').skip(1).collect::<Vec<_>>()[..] {
        ["serve-work", "keeper", ..] => Some(Role::Keeper),
        ["serve-work", "lander", ..] => Some(Role::Lander),
        ["supervise", ..] => Some(Role::Supervisor),
        ["node", "run", ..] => Some(Role::Node),
        [script, ..] if script.ends_with("/agent.sh") => Some(Role::Agent),
        _ => None,
    }
}
