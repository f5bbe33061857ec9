use super::{Site, kill};
use crate::sandbox::{Host, assert_says, eventually};

/// Home, and another host on which `dee` has been spawned and holds a task.
fn two_hosts() -> (Site, Site, String) {
    let home = Site::on(Host::p2p().with_team(&[]));
    let away = Site::on(Host::p2p().joining(&home, "bea"));
    away.start("dee", "subprocess", "echo $$ > ~/pid; exec sleep 60");
    let task = away.task_held_by("dee");
    (home, away, task)
}

#[test]
fn an_agent_spawned_on_another_host_is_seen_from_both_and_reported_home() {
    let (home, away, task) = two_hosts();
    home.start("ann", "subprocess", "exec sleep 60");
    home.await_state("dee", "working");
    away.await_state("ann", "working");
    assert_eq!(home.agent("dee"), away.agent("dee"));
    assert_eq!(home.agent("dee")["task"], task);
    assert_says(&home.spawn("subprocess true -n dee").refused(), "lives on host");
    assert_says(&home.run("agent stop t dee").refused(), "no grant");
    kill(away.process_in("pid"));
    assert_says(&home.collect("leader", 1)[0], "'dee' was killed by signal 9");
    eventually("the task returns", || home.status_of(&task) == "pending");
}

#[test]
fn an_unreachable_hosts_agents_are_unknown_and_keep_their_tasks() {
    let (home, away, task) = two_hosts();
    away.crash();
    home.await_state("dee", "unknown");
    assert!(home.run_as("leader", "task claim t").json().is_null());
    assert_eq!(home.status_of(&task), "in_progress");
}

#[test]
fn a_death_while_home_is_away_is_reported_once_it_is_back() {
    let (home, away, task) = two_hosts();
    home.run("node stop").ok();
    kill(away.supervisor_of("dee"));
    eventually("the end is noted", || away.registry()["dee"]["reported"] == true);
    assert_eq!([&away.agent("dee")["state"], &away.agent("leader")["state"]], ["exited", "unknown"]);
    assert_says(&away.spawn("subprocess true -n eve").refused(), "cannot be reached");
    assert!(!away.data("workspaces/t/eve").exists());
    eventually("the task returns", || home.status_of(&task) == "pending");
    assert_eq!(home.collect("leader", 1).len(), 1);
    eventually("the release is noted", || away.registry()["dee"]["released"] == true);
    assert!(home.receive("leader").is_empty());
}
