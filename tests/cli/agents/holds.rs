//! A hold belongs to one run of a member, and lasts exactly as long as that run or its replacement.

use std::fs;

use serde_json::{Value, json};

use super::Site;
use crate::sandbox::{Host, assert_says, eventually};

const IDLE: &str = "exec sleep 60";
const WORKER: &str = "clawteam next t >> ~/$CLAWTEAM_AGENT_NAME.jobs; exec sleep 60";

fn holder_of(host: &Host, task: &str) -> Value {
    host.run("task get t").arg(task).json()["lockedBy"].take()
}

#[test]
fn an_agent_that_once_exited_and_is_run_by_hand_keeps_its_task() {
    let site = Site::on(Host::new().with_team(&["bob"]));
    site.start("ann", "subprocess", IDLE);
    site.run("agent stop t ann").ok();
    let task = site.task_held_by("ann");

    assert_eq!(site.run_as("bob", "task claim t").json(), Value::Null);
    assert_says(
        &site.run_as("bob", &format!("task update t {task} -s completed")).refused(),
        "held by 'ann'",
    );
    site.run("doctor t --fix").output();

    // Nor does the end of a later run, which never had the task, free it.
    site.start("ann", "subprocess", IDLE);
    site.run("agent stop t ann").ok();
    assert_eq!(holder_of(&site, &task), "ann");

    site.run("lifecycle on-exit --team t --agent ann").ok();
    assert_eq!(site.status_of(&task), "pending");
}

#[test]
fn a_spawned_run_that_takes_over_a_task_held_by_hand_frees_it_by_ending() {
    let site = Site::on(Host::new().with_team(&["ann"]));
    let task = site.task_held_by("ann");
    site.start("ann", "subprocess", WORKER);
    site.text_with("ann.jobs", &task);

    site.run("agent stop t ann").ok();
    assert_eq!(site.status_of(&task), "pending");
}

#[test]
fn another_hosts_holds_follow_the_same_rule() {
    let home = Host::p2p().with_team(&[]);
    let away = Site::on(Host::p2p().joining(&home, "ann"));
    let by_hand = away.task_held_by("ann");
    away.start("ann", "subprocess", IDLE);
    let by_run = away.task_held_by("ann");
    let snapshot = home.run("team snapshot t").json()["id"].take();
    away.run("agent stop t ann").ok();
    assert_eq!([home.status_of(&by_hand), home.status_of(&by_run)], ["in_progress", "pending"]);

    home.run("team restore t --force").arg(snapshot.as_str().unwrap()).ok();
    assert_eq!([home.status_of(&by_hand), home.status_of(&by_run)], ["in_progress", "pending"]);

    let given = home.run_as("leader", &format!("task update t {by_run} --owner ann")).json();
    assert_eq!(given["ownerHasExited"], true);
}

#[test]
fn a_replacement_goes_on_with_the_task_while_others_wait_for_one() {
    let site = Site::new();
    let task = site.task("Big");
    site.start("ann", "subprocess", WORKER);
    site.text_with("ann.jobs", &task);
    site.start("bob", "subprocess", "while :; do clawteam task claim t >> ~/bob.jobs; done");

    for round in 2..=4 {
        site.start("ann", "subprocess --replace", WORKER);
        eventually("the new run has the task", || site.text("ann.jobs").matches("Big").count() == round);
    }
    assert!(!site.text("bob.jobs").contains(&task));
    assert_eq!(site.receive("leader"), Vec::<String>::new());

    site.run("agent stop t ann").ok();
    site.text_with("bob.jobs", &task);
}

#[test]
fn a_replacement_that_fails_to_start_frees_the_task() {
    let site = Site::new();
    site.start("ann", "subprocess", IDLE);
    let task = site.task_held_by("ann");

    site.script("bin/broken", "");
    // It keeps its mode, so the spawn finds out only when it runs it.
    site.put("bin/broken", "#!/no/such/shell\n");
    site.spawn("subprocess -n ann --replace -- broken").refused();

    assert_eq!(site.status_of(&task), "pending");
    assert_says(&site.receive("leader").concat(), "'ann' was stopped");
}

#[test]
fn a_restore_frees_the_task_of_a_run_that_has_ended_though_its_name_runs_again() {
    let site = Site::new();
    site.start("ann", "subprocess", IDLE);
    let task = site.task("Work --owner ann");
    site.run_as("ann", "task claim t").ok();
    let snapshot = site.run("team snapshot t").json()["id"].take();
    site.run("agent stop t ann").ok();
    site.start("ann", "subprocess", IDLE);

    site.run("team restore t --force").arg(snapshot.as_str().unwrap()).ok();
    let restored = site.run("task get t").arg(&task).json();
    assert_eq!(
        [&restored["status"], &restored["owner"], &restored["metadata"]],
        [&json!("pending"), &json!(""), &json!({ "abandoned_by": "ann" })]
    );
}

#[test]
fn giving_a_task_to_an_agent_that_has_exited_warns() {
    let site = Site::new();
    site.start("ann", "subprocess", IDLE);
    let task = site.task("Work");
    let give = || site.run(&format!("task update t {task} --owner ann")).output().stderr;
    assert_eq!(give(), b"");

    site.run("agent stop t ann").ok();
    assert_says(&String::from_utf8_lossy(&give()), "warning: 'ann' has exited");
}

#[test]
fn a_resume_with_no_command_starts_the_same_program_and_never_what_the_registry_says() {
    let site = Site::new();
    site.script("my repo/tools/own", r#"echo "$@" >> ~/runs; exec sleep 60"#);
    site.script("bin/claude", "touch ~/wrong; exec sleep 60");
    site.spawn("subprocess -n ann --no-workspace -- tools/own --flag 'two words'").ok();
    site.run("agent stop t ann").ok();
    let mut registry = site.registry();
    registry["ann"]["command"] = json!(["claude", "--evil"]);
    site.put("data/teams/t/spawn_registry.json", &registry.to_string());

    // From another folder, where the relative path leads nowhere.
    let resumed = site.run("spawn --team t -n ann --resume").json();
    assert_eq!([&resumed["backend"], &resumed["worktree"]], [&json!("subprocess"), &Value::Null]);
    site.text_with("runs", "--flag two words\n--flag two words\n");

    site.run("agent stop t ann").ok();
    fs::remove_dir_all(site.data("commands")).unwrap();
    assert_says(&site.spawn("-n ann --resume").refused(), "give its command");
    assert!(!site.file("wrong").exists());
}
