//! Finding and ending all of an agent's processes.
//!
//! A process group is not enough: agent CLIs run each command in a session of its own, and what
//! those leave behind loses its parent. But it keeps its variables, so one of them marks the run.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};

pub(crate) use crate::base::RUN_VARIABLE;
/// How long a process has to end by itself.
pub const GRACE: Duration = Duration::from_secs(3);
/// No event tells of the end of a process that is not a child.
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// A process that has not ended.
struct Process {
    id: Pid,
    parent: Option<Pid>,
    session: Option<Pid>,
    is_busy: bool,
}

/// The processes that belong to one agent.
pub enum Tree<'a> {
    /// Those that carry this run's mark.
    Run(&'a str),
    /// Those under `root` that carry all of `variables`, which shows that its id was not reused.
    Unsupervised { root: Pid, variables: [String; 2] },
}

impl Tree<'_> {
    fn members(&self, known: &HashSet<Pid>) -> HashSet<Pid> {
        let all = system::processes(0);
        let has = |process: &Process, variable: &str| system::has_variable(process.id, variable);
        let mut members: HashSet<Pid> = match self {
            Self::Run(run) => {
                let mark = format!("{RUN_VARIABLE}={run}");
                let marked = all.iter().filter(|process| has(process, &mark));
                let sessions: HashSet<_> =
                    marked.filter_map(|process| process.session).chain(known.iter().copied()).collect();
                let inside = |process: &&Process| process.session.is_some_and(|id| sessions.contains(&id));
                all.iter().filter(inside).map(|process| process.id).collect()
            }
            Self::Unsupervised { root, variables } => {
                // In tmux, the root is a shell that exports them.
                let near = all.iter().filter(|process| process.id == *root || process.parent == Some(*root));
                let mut marked = near.filter(|process| variables.iter().all(|one| has(process, one)));
                marked.next().map(|_| *root).into_iter().collect()
            }
        };
        members.extend(known);
        members.retain(|id| all.iter().any(|process| process.id == *id));
        let set_free = format!("{RUN_VARIABLE}=");
        while let Some(child) = all.iter().find(|process| {
            process.parent.is_some_and(|parent| members.contains(&parent))
                && !members.contains(&process.id)
                && !has(process, &set_free)
        }) {
            members.insert(child.id);
        }
        members.remove(&getpid());
        members
    }

    /// Asks them all to end, kills those that do not, and gives any that still remain. `child` is
    /// one of them, and so is all of its session, whatever they have done to their variables.
    pub fn end(&self, child: Option<Pid>) -> Vec<Pid> {
        let mut members = self.members(&child.into_iter().collect());
        for signal in [Signal::TERM, Signal::KILL] {
            let (start, mut told) = (Instant::now(), HashSet::new());
            while !members.is_empty() && start.elapsed() < GRACE {
                for member in members.iter().filter(|member| told.insert(**member)) {
                    // One that has just ended needs no signal, and a suspended one must run to get it.
                    let _ = kill_process(*member, signal).and_then(|()| kill_process(*member, Signal::CONT));
                }
                sleep(LOOK_EVERY);
                members = self.members(&members);
            }
        }
        members.into_iter().collect()
    }
}

/// Whether `process` is there, and has not ended.
pub fn exists(process: Pid) -> bool {
    system::exists(process)
}

fn in_session(session: Pid, lowest_id: i32) -> impl Iterator<Item = Process> {
    system::processes(lowest_id).into_iter().filter(move |process| process.session == Some(session))
}

/// Whether any process in the new `session` is computing, or waiting for the disk.
pub fn is_busy(session: Pid) -> bool {
    // Ids grow, so this costs the same however many older processes there are.
    in_session(session, session.as_raw_nonzero().get()).any(|process| process.is_busy)
}

/// Whether a process in `session` is known to be waiting for input from its terminal.
pub fn awaits_input(session: Pid) -> bool {
    in_session(session, 0).any(|process| system::reads_terminal(process.id))
}

impl Process {
    /// `state` is as `ps` writes it.
    fn new(id: Pid, state: &str, parent: Option<Pid>, session: Option<Pid>) -> Option<Self> {
        let is_busy = state.starts_with(['R', 'D', 'U']);
        (!state.starts_with(['Z', 'X'])).then_some(Self { id, parent, session, is_busy })
    }
}

fn pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse::<i32>().ok()?.max(0))
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use super::{Pid, Process, pid};

    fn process(id: &str) -> Option<Process> {
        let stat = String::from_utf8_lossy(&fs::read(format!("/proc/{id}/stat")).ok()?).into_owned();
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let (state, parent, session) = (fields.next()?, fields.next()?, fields.nth(1)?);
        Process::new(pid(id)?, state, pid(parent), pid(session))
    }

    pub fn processes(lowest_id: i32) -> Vec<Process> {
        let is_wanted = |id: &&str| id.parse().is_ok_and(|id: i32| id >= lowest_id);
        let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.filter_map(|name| process(name.to_str().filter(is_wanted)?)).collect()
    }

    pub fn exists(id: Pid) -> bool {
        process(&id.to_string()).is_some()
    }

    pub fn has_variable(id: Pid, variable: &str) -> bool {
        let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|one| one == variable.as_bytes())
    }

    pub fn reads_terminal(id: Pid) -> bool {
        let read = if cfg!(target_arch = "x86_64") { "0 0x0 " } else { "63 0x0 " };
        fs::read_to_string(format!("/proc/{id}/syscall")).is_ok_and(|call| call.starts_with(read))
            && fs::read_link(format!("/proc/{id}/fd/0")).is_ok_and(|file| file.starts_with("/dev/pts"))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::cell::RefCell;
    use std::collections::HashMap;
    use std::process::Command;

    use rustix::process::{getsid, test_kill_process};

    use super::{Pid, Process, pid};

    thread_local! {
        /// Each process's command and variables, from the latest listing.
        static DESCRIPTIONS: RefCell<HashMap<Pid, String>> = RefCell::default();
    }

    pub fn processes(_lowest_id: i32) -> Vec<Process> {
        let listing = Command::new("/bin/ps").args(["-axEww", "-o", "pid=,state=,ppid=,command="]).output();
        let listing = listing.map(|listing| listing.stdout).unwrap_or_default();
        let read = |line: &str| {
            let mut fields = line.split_whitespace();
            let (id, state, parent) = (pid(fields.next()?)?, fields.next()?, pid(fields.next()?));
            Some((Process::new(id, state, parent, getsid(Some(id)).ok())?, (id, line.to_owned())))
        };
        let (processes, descriptions) = String::from_utf8_lossy(&listing).lines().filter_map(read).unzip();
        DESCRIPTIONS.set(descriptions);
        processes
    }

    pub fn exists(id: Pid) -> bool {
        test_kill_process(id) != Err(rustix::io::Errno::SRCH)
    }

    pub fn has_variable(id: Pid, variable: &str) -> bool {
        DESCRIPTIONS
            .with_borrow(|all| all.get(&id).is_some_and(|line| line.split(' ').any(|word| word == variable)))
    }

    pub fn reads_terminal(_: Pid) -> bool {
        false
    }
}
