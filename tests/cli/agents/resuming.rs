//! `team resume`, after a machine has gone down.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Site, kill};
use crate::sandbox::{Host, assert_says, eventually, strings};

/// Notes each start and its arguments, and waits.
const WORKER: &str =
    r#"echo "$PWD $*" >> ~/$CLAWTEAM_AGENT_NAME.starts; echo $$ > ~/$CLAWTEAM_AGENT_NAME.pid; exec sleep 60"#;

impl Site {
    fn start_worker(&self, agent: &str, arguments: &str) {
        self.start(agent, &format!("subprocess {arguments}"), WORKER);
        self.process_in(&format!("{agent}.pid"));
    }

    /// Ends `agent` as a power cut does: neither its supervisor nor the guard of that sees it.
    fn cut_power(&self, agent: &str) {
        let supervisor = self.supervisor_of(agent);
        kill_process(supervisor, Signal::STOP).unwrap();
        let children = self.program("pgrep").arg("-P").arg(supervisor.to_string()).ok();
        let mut all: Vec<Pid> =
            children.lines().map(|id| Pid::from_raw(id.parse().unwrap()).unwrap()).collect();
        all.push(supervisor);
        all.iter().copied().for_each(kill);
        eventually("they are gone", || !all.iter().any(|process| self.is_running(*process)));
        self.await_end_of_supervisor(agent);
    }

    fn shut_down(&self, agent: &str, signal: Signal) {
        kill_process(self.supervisor_of(agent), signal).unwrap();
        self.await_end_of_supervisor(agent);
    }

    fn await_end_of_supervisor(&self, agent: &str) {
        let lock = self.data(&format!("teams/t/agents/{agent}/alive.lock"));
        eventually("its supervisor ends", || !clawteam::transport::durable::Lock::is_held(&lock).unwrap());
    }

    /// The agents that a resume brings back.
    #[track_caller]
    fn resume(&self) -> Vec<String> {
        strings(&self.run("team resume t").json()["agents"], "agentName")
    }

    fn holder_of(&self, task: &str) -> Value {
        self.run("task get t").arg(task).json()["lockedBy"].take()
    }
}

fn two_hosts() -> (Site, Site) {
    let home = Site::on(Host::p2p().with_team(&[]));
    let away = Site::on(Host::p2p().joining(&home, "bea"));
    (home, away)
}

#[test]
fn resuming_starts_the_node_of_a_team_that_spans_hosts_once() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    away.run("node stop").ok();

    assert_eq!(away.run("team resume t").json()["started"], json!(["node"]));
    assert_eq!(away.run("node status").json()["running"], true);
    assert_says(&away.run("team resume t").ok(), "nothing to resume");
}

#[test]
fn a_spawned_agent_may_not_resume_a_team() {
    let site = Site::new();
    for line in ["team resume t", "node run --resume"] {
        assert_says(&site.run(line).env("CLAWTEAM_RUN", "1").refused(), "may not resume a team");
    }
}

#[test]
fn a_lost_agent_comes_back_with_its_flags_conversation_files_and_task() {
    let site = Site::new();
    site.script("bin/claude", WORKER);
    site.spawn("subprocess -n ann --task 'Add login' -- claude --model haiku").ok();
    site.process_in("ann.pid");
    let task = site.task_held_by("ann");
    let conversation = site.registry()["ann"]["conversation"].as_str().unwrap().to_owned();
    site.put("data/workspaces/t/ann/half", "done\n");

    site.cut_power("ann");
    fs::remove_file(site.file("ann.starts")).unwrap();
    // A service has neither the user's PATH nor their working directory.
    site.run("team resume t").env("PATH", "/usr/bin:/bin").ok();

    let start = site.text_with("ann.starts", "Add login");
    for wanted in ["workspaces/t/ann ", "--model haiku", &format!("--resume {conversation}"), "went down"] {
        assert_says(&start, wanted);
    }
    assert_eq!(site.text("data/workspaces/t/ann/half"), "done\n");
    assert!(site.run_as("leader", "task claim t").json().is_null());
    assert_eq!(site.holder_of(&task), "ann");
    assert!(site.receive("leader").is_empty());
    assert!(site.resume().is_empty());

    // The hold is the new run's, and ends with it.
    site.run("agent stop t ann").ok();
    assert_eq!(site.status_of(&task), "pending");
}

#[test]
fn only_agents_whose_end_nobody_meant_come_back() {
    let site = Site::new();
    for agent in ["crashed", "given-up", "hung-up", "lost", "older", "running", "stopped", "terminated"] {
        site.start_worker(agent, "--no-workspace");
    }
    site.start("exited", "subprocess --no-workspace", "true");
    site.await_end_of_supervisor("exited");
    kill(site.process_in("crashed.pid"));
    site.await_end_of_supervisor("crashed");
    site.run("agent stop t stopped").ok();
    site.shut_down("hung-up", Signal::HUP);
    site.shut_down("terminated", Signal::TERM);
    for agent in ["given-up", "lost", "older"] {
        site.cut_power(agent);
    }
    site.run("agent stop t given-up").ok();
    fs::remove_file(site.data("commands/t/older.wanted")).unwrap();

    assert_eq!(site.resume(), ["hung-up", "lost", "terminated"]);
}

#[test]
fn after_a_shutdown_an_agent_gets_its_task_back_unless_another_has_it() {
    let site = Site::new();
    site.start_worker("ann", "");
    site.start_worker("bob", "");
    let of_ann = site.task_held_by("ann");
    let of_bob = site.task_held_by("bob");
    site.shut_down("ann", Signal::TERM);
    site.shut_down("bob", Signal::TERM);
    assert_eq!(site.status_of(&of_ann), "pending");
    site.run_as("leader", &format!("task update t {of_bob} --status in_progress")).ok();

    assert_eq!(site.resume(), ["ann", "bob"]);
    assert_eq!([site.holder_of(&of_ann), site.holder_of(&of_bob)], ["ann", "leader"]);
    site.run("agent stop t ann").ok();
    assert_eq!(site.status_of(&of_ann), "pending");
}

#[test]
fn an_agent_that_waits_on_another_host_does_not_get_a_lost_agents_task() {
    for is_lost_at_home in [true, false] {
        let (home, away) = two_hosts();
        let (down, up, waiter) =
            if is_lost_at_home { (&home, &away, "bea") } else { (&away, &home, "leader") };
        down.start_worker("ann", "--no-workspace");
        down.start_worker("dee", "--no-workspace");
        let tasks = [down.task_held_by("ann"), down.task_held_by("dee")];
        let _waiting = up.run_as(waiter, "next t --timeout 60").start();
        down.crash();
        down.cut_power("ann");
        down.cut_power("dee");

        assert_eq!(down.resume(), ["ann", "dee"]);
        for (task, agent) in tasks.iter().zip(["ann", "dee"]) {
            let task = home.run("task get t").arg(task).json();
            assert_eq!(task["lockedBy"], agent);
            assert!(task["metadata"]["abandoned_by"].is_null());
        }
    }
}

#[test]
fn an_agent_comes_back_while_home_is_still_down() {
    let (home, away) = two_hosts();
    away.start_worker("dee", "");
    let task = away.task_held_by("dee");
    home.crash();
    away.crash();
    away.cut_power("dee");

    assert_eq!(away.resume(), ["dee"]);
    home.run("team resume t").ok();
    assert_eq!(away.holder_of(&task), "dee");
}

#[test]
fn what_an_agent_lacks_is_named_and_the_others_come_back() {
    let site = Site::new();
    site.script("bin/claude", WORKER);
    site.spawn("subprocess -n ann -- claude").env("ANTHROPIC_API_KEY", "sk-very-secret").ok();
    for agent in ["bob", "cy", "dee"] {
        site.start_worker(agent, "");
    }
    let task = site.task_held_by("cy");
    for agent in ["ann", "bob", "cy", "dee"] {
        site.cut_power(agent);
    }
    fs::remove_file(site.file("bin/bob.sh")).unwrap();
    site.script("bin/cy.sh", "echo 'no licence'; exit 3");

    let output = site.run("team resume t").output();
    assert_eq!(output.status.code(), Some(1));
    assert_says(&String::from_utf8_lossy(&output.stdout), "Resumed dee.");
    for wanted in ["'ann' is not resumed", "ANTHROPIC_API_KEY", "'bob.sh' is not a program", "no licence"] {
        assert_says(&String::from_utf8_lossy(&output.stderr), wanted);
    }
    assert_eq!(site.status_of(&task), "pending");

    site.script("bin/bob.sh", WORKER);
    site.script("bin/cy.sh", WORKER);
    let resumed = site.run("team resume t").env("ANTHROPIC_API_KEY", "sk-very-secret").json();
    assert_eq!(strings(&resumed["agents"], "agentName"), ["ann", "bob", "cy"]);
    assert_eq!(site.holder_of(&task), "cy");
    let search = site.program("grep").args("-r -D skip sk-very-secret .").output();
    assert_eq!(search.status.code(), Some(1));
}

#[test]
fn the_units_command_takes_over_the_node_and_its_end_spares_the_agents() {
    let (home, away) = two_hosts();
    away.start_worker("dee", "");
    let task = away.task_held_by("dee");
    away.cut_power("dee");

    let mut unit = away.run("node run --resume").start();
    away.text_with("data/node/node.log", "Resumed dee.");
    assert_eq!(away.run("node status").json()["pid"], unit.child().id());
    assert_eq!(home.holder_of(&task), "dee");

    let supervisor = away.supervisor_of("dee");
    away.signal_node(Signal::TERM);
    unit.ok();
    assert!(away.is_running(supervisor));
}

#[test]
fn without_p2p_the_units_command_resumes_every_team_and_runs_no_node() {
    let site = Site::new();
    site.start_worker("ann", "");
    site.cut_power("ann");
    site.run("team spawn-team damaged").ok();
    site.put("data/teams/damaged/spawn_registry.json", "{");

    site.run("node run --resume").ok();
    assert_says(&site.text("data/node/node.log"), "team damaged: no agent is resumed");
    assert!(site.is_running(site.supervisor_of("ann")));
    assert!(!site.data("node/key").exists());
}
