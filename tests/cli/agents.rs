//! Spawning and supervising. Agents are shell scripts, except on an `island`.

mod adapters;
mod allowed;
#[cfg(target_os = "linux")]
mod denials;
mod ending;
mod exclusion;
mod forged;
mod held_up;
mod holds;
mod hosts;
#[cfg(target_os = "linux")]
mod island;
#[cfg(target_os = "linux")]
mod last_output;
mod measuring;
#[cfg(target_os = "linux")]
mod model_server;
#[cfg(target_os = "linux")]
mod other_clis;
#[cfg(target_os = "linux")]
mod outages;
#[cfg(target_os = "linux")]
mod own_settings;
mod permissions;
#[cfg(target_os = "linux")]
mod prompts;
#[cfg(target_os = "linux")]
mod real_clis;
#[cfg(target_os = "linux")]
mod results;
mod resuming;
mod seat;
mod skill;
mod spawning;
#[cfg(target_os = "linux")]
mod spending;
mod terminal;
mod terminal_board;
mod their_tmux;
mod unfinished;
#[cfg(target_os = "linux")]
mod work;

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use clawteam::{Clawteam, Environment};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::sandbox::{Call, Host, PROGRAM, eventually};

/// A host with a repository, and a folder of stand-in programs. Its agents are stopped on drop.
pub struct Site(Host);

impl Deref for Site {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}

impl Site {
    fn new() -> Self {
        Self::on(Host::new().with_team(&[]))
    }

    fn on(mut host: Host) -> Self {
        let path = format!("{}/bin:{}", host.root().display(), host.variables["PATH"].display());
        host.variables.insert("PATH".into(), path.into());
        let site = Self(host);
        site.put(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        site.put("my repo/README", "start\n");
        for step in ["init -qb main", "add -A", "commit -qm Start"] {
            site.git(step);
        }
        site
    }

    fn file(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn put(&self, name: &str, content: &str) {
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        fs::write(self.file(name), content).unwrap();
    }

    /// A file's text, or nothing.
    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap_or_default()
    }

    /// Waits until a file holds `wanted`, and gives its text.
    #[track_caller]
    fn text_with(&self, name: &str, wanted: &str) -> String {
        eventually(&format!("{name} holds {wanted:?}"), || self.text(name).contains(wanted));
        self.text(name)
    }

    fn script(&self, name: &str, body: &str) {
        // Written by another process: a fork of this one could hold it open while it is run.
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        self.program("tee").arg(name).stdin(format!("#!/usr/bin/env bash\n{body}\n")).ok();
        fs::set_permissions(self.file(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn in_repo(&self, mut call: Call) -> Call {
        call.0.current_dir(self.file("my repo"));
        call
    }

    /// The library, as called in the repository.
    fn library(&self) -> Clawteam {
        let mut environment = Environment::at(&self.file("my repo"));
        environment.program = PROGRAM.into();
        Clawteam::open(self.variables.iter().fold(environment, |all, (name, value)| all.with(name, value)))
            .unwrap()
    }

    fn git(&self, line: &str) -> String {
        self.in_repo(self.program("git").args(line)).ok()
    }

    fn tmux(&self, line: &str) -> Call {
        self.program("tmux").args(line)
    }

    /// `spawn` in the repository, for team `t`.
    fn spawn(&self, line: &str) -> Call {
        self.in_repo(self.run("spawn --json --team t").args(line))
    }

    /// Starts `script` as the agent, with more of `spawn`'s arguments.
    #[track_caller]
    fn start(&self, agent: &str, arguments: &str, script: &str) -> Value {
        self.script(&format!("bin/{agent}.sh"), script);
        serde_json::from_str(&self.spawn(&format!("{arguments} -n {agent} -- {agent}.sh")).ok()).unwrap()
    }

    fn agent(&self, name: &str) -> Value {
        let all = self.run("agent list t").json();
        all.as_array().unwrap().iter().find(|agent| agent["name"] == name).unwrap().clone()
    }

    #[track_caller]
    fn await_state(&self, agent: &str, state: &str) {
        eventually(&format!("{agent} is {state}"), || self.agent(agent)["state"] == state);
    }

    fn registry(&self) -> Value {
        serde_json::from_str(&self.text("data/teams/t/spawn_registry.json")).unwrap_or_default()
    }

    fn supervisor_of(&self, agent: &str) -> Pid {
        Pid::from_raw(self.registry()[agent]["pid"].as_i64().unwrap() as i32).unwrap()
    }

    /// The process whose id a script writes to the file `name`.
    fn process_in(&self, name: &str) -> Pid {
        Pid::from_raw(self.text_with(name, "\n").trim().parse().unwrap()).unwrap()
    }

    fn is_running(&self, process: Pid) -> bool {
        let state = self.program("ps").args("-o state= -p").arg(process.to_string()).output().stdout;
        state.first().is_some_and(|state| *state != b'Z')
    }

    /// Creates a task that `agent` holds.
    fn task_held_by(&self, agent: &str) -> String {
        let task = self.task("Work");
        self.run_as(agent, &format!("task update t {task} --status in_progress")).ok();
        task
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for (agent, _) in self.registry().as_object().into_iter().flatten() {
            if std::thread::panicking() {
                let shown = self.run("agent logs t --bytes 6000").arg(agent).output().stdout;
                println!("{agent} shows:\n{}", String::from_utf8_lossy(&shown));
            }
            self.run("agent stop t").arg(agent).output();
        }
        let _ = self.tmux("kill-server").0.output();
    }
}

fn kill(process: Pid) {
    kill_process(process, Signal::KILL).unwrap();
}
