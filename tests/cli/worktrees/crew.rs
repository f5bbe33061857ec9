//! A team on one host or on two, whose agents the test plays through the shell and the command line.

use std::path::PathBuf;

use serde_json::Value;

use super::Project;
use crate::sandbox::{Call, Host, eventually};

pub struct Crew {
    /// This is dropped first, so that its agents can tell home that they have stopped.
    other_host: Option<Project>,
    pub home: Project,
}

/// A member with a worktree.
pub struct Agent<'a> {
    pub name: &'a str,
    pub host: &'a Project,
    pub dir: PathBuf,
}

pub fn on_one_host_and_on_two(test: impl Fn(&Crew)) {
    println!("on one host");
    test(&Crew::on_one_host());
    println!("on two hosts");
    test(&Crew::on_two_hosts());
}

impl Crew {
    pub fn on_one_host() -> Self {
        Self { other_host: None, home: Project::new() }
    }

    /// The other host has a clone of home's repository, with no remote.
    pub fn on_two_hosts() -> Self {
        let home = Project::on(Host::p2p().with_team(&[]));
        home.start_repository();
        home.cli("workspace share t").ok();
        let away = Project::on(Host::p2p().joining(&home, "bea"));
        away.mine(&format!("git clone -q --no-local '{}' .; git remote remove origin", home.repo.display()));
        Self { other_host: Some(away), home }
    }

    /// The other host, or home if there is none.
    pub fn away(&self) -> &Project {
        self.other_host.as_ref().unwrap_or(&self.home)
    }

    pub fn task(&self, id: &str) -> Value {
        self.home.run("task get t").arg(id).json()
    }

    pub fn reopen(&self, id: &str) {
        self.home.run(&format!("task reopen t {id} --reason 'Do it better'")).ok();
    }

    /// Adds the task `file` for `agent`, which claims it, writes that file and completes it. Gives its id.
    #[track_caller]
    pub fn done_by(&self, agent: &Agent, file: &str, blocked_by: &[&str]) -> String {
        let id = self.begun_by(agent, file, blocked_by);
        agent.complete(&id).ok();
        id
    }

    /// The same, but it goes no further than writing the file.
    #[track_caller]
    pub fn begun_by(&self, agent: &Agent, file: &str, blocked_by: &[&str]) -> String {
        let id = self.task_for(agent, file, blocked_by);
        assert_eq!(agent.claim()["id"], id);
        agent.write(file);
        id
    }

    pub fn task_for(&self, agent: &Agent, subject: &str, blocked_by: &[&str]) -> String {
        self.home.task(&format!("{subject} --owner {} --blocked-by '{}'", agent.name, blocked_by.join(",")))
    }

    /// Stops an agent that is running, and waits until its task is back on the board.
    #[track_caller]
    pub fn stop(&self, agent: &Agent, held_task: &str) {
        agent.host.run("agent stop t").arg(agent.name).ok();
        eventually("the task returns", || self.home.status_of(held_task) == "pending");
    }
}

impl Project {
    /// An agent with no process.
    pub fn agent<'a>(&'a self, name: &'a str) -> Agent<'a> {
        Agent { name, host: self, dir: self.worktree(name) }
    }

    pub fn running_agent<'a>(&'a self, name: &'a str) -> Agent<'a> {
        Agent { name, host: self, dir: self.running(name) }
    }

    /// The files of a commit that the first one lacks, with spaces between.
    pub fn new_files_in(&self, revision: &str) -> String {
        let listed = self.mine(&format!("git ls-tree --name-only {revision}"));
        without_first_files(&listed)
    }

    /// Where each of the user's branches is, and what their checkout holds.
    pub fn users_state(&self) -> String {
        self.mine("git for-each-ref refs/heads | grep -v refs/heads/clawteam/; git status --porcelain -b")
    }
}

fn without_first_files(listed: &str) -> String {
    let is_new = |file: &&str| ![".gitignore", "README", "lines"].contains(file);
    listed.lines().filter(is_new).collect::<Vec<_>>().join(" ")
}

impl Agent<'_> {
    /// `clawteam`, run by it in its worktree.
    pub fn cli(&self, line: &str) -> Call {
        let mut call = self.host.run_as(self.name, line);
        call.0.current_dir(&self.dir);
        call
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.host.sh(&self.dir, script)
    }

    /// Leaves a loose file that holds its name.
    pub fn write(&self, file: &str) {
        std::fs::write(self.dir.join(file), format!("{}\n", self.name)).unwrap();
    }

    #[track_caller]
    pub fn commit(&self) {
        self.sh("git add -A; git commit -qm Work");
    }

    /// The files in its worktree that the first commit lacks, with spaces between.
    pub fn new_files(&self) -> String {
        without_first_files(&self.sh("LC_ALL=C ls"))
    }

    #[track_caller]
    pub fn claim(&self) -> Value {
        self.cli("task claim t").json()
    }

    pub fn complete(&self, id: &str) -> Call {
        self.cli(&format!("task update t {id} --status completed"))
    }

    /// Offers the task that it holds to anyone.
    #[track_caller]
    pub fn give_back(&self, id: &str) {
        self.cli(&format!("task update t {id} --owner ''")).ok();
    }
}
