//! Who may take a task, and what follows when it changes hands.

use serde_json::Value;

use crate::sandbox::{Host, assert_says};

/// A team in which ann holds a task.
fn held_by_ann() -> (Host, String) {
    let host = Host::new().with_team(&["ann", "bob"]);
    let task = host.task("Job");
    host.run_as("ann", "task claim t").ok();
    (host, task)
}

#[test]
fn only_a_member_takes_a_task() {
    let home = Host::p2p().with_team(&["ann"]);
    let away = Host::p2p().joining(&home, "bea");
    let task = home.task("Job");

    for take in ["task claim t".to_owned(), format!("task update t {task} -s in_progress --force")] {
        assert_says(&home.run_as("anm", &take).refused(), "did you mean 'ann'?");
        assert_says(&away.run_as("bee", &take).refused(), "did you mean 'bea'?");
        assert_says(&away.run_as("ann", &take).refused(), "lives on another host");
        assert_says(&home.run_as("bea", &take).refused(), "lives on another host");
    }
    assert_says(&away.run("task claim t").refused(), "the members here are: bea");
    assert_eq!(home.status_of(&task), "pending");

    // The person may work on a task too, and is the same on every host.
    assert_eq!(away.run(&format!("task update t {task} -s in_progress")).json()["lockedBy"], "human");
    home.run(&format!("task update t {task} -s completed")).ok();
}

#[test]
fn the_old_holder_is_told_and_can_neither_complete_the_task_nor_have_it_straight_back() {
    for owner in ["bob", "''"] {
        let (host, task) = held_by_ann();
        host.run_as("leader", &format!("task update t {task} --owner {owner}")).ok();

        assert_says(&host.receive("ann").concat(), &format!("Task {task} is no longer yours"));
        for status in ["completed", "in_progress"] {
            assert_says(
                &host.run_as("ann", &format!("task update t {task} -s {status}")).refused(),
                "reassigned",
            );
        }
        assert_eq!(host.run_as("ann", "task claim t").json(), Value::Null);

        assert_eq!(host.run_as("bob", "task claim t").json()["id"], task);
        let done = host.run_as("leader", &format!("task update t {task} -s completed")).json();
        assert_eq!([&done["owner"], &done["metadata"]["completed_by"]], ["bob", "bob"]);
    }
}

#[test]
fn a_task_can_be_given_back_by_name() {
    let (host, task) = held_by_ann();
    host.run_as("leader", &format!("task update t {task} --owner bob")).ok();
    host.run_as("leader", &format!("task update t {task} --owner ANN")).ok();
    assert_eq!(host.run_as("ann", "task claim t").json()["id"], task);

    // Naming its holder takes nothing from it.
    host.receive("ann");
    assert_eq!(host.run_as("bob", &format!("task update t {task} --owner ann")).json()["lockedBy"], "ann");
    assert!(host.receive("ann").is_empty());
}

#[test]
fn reassigning_takes_the_same_right_as_releasing_and_a_task_that_is_not_completed() {
    let (host, task) = held_by_ann();
    for caller in ["bob", "human"] {
        assert_says(
            &host.run_as(caller, &format!("task update t {task} --owner bob")).refused(),
            "held by 'ann'",
        );
    }

    host.run_as("ann", &format!("task update t {task} -s completed")).ok();
    let reassign = format!("task update t {task} --owner bob --force");
    assert_says(&host.run_as("leader", &reassign).refused(), "already completed");
    assert_eq!(host.run_as("leader", &reassign).args("-s pending").json()["owner"], "bob");
}

#[test]
fn whoever_did_a_task_gets_the_credit() {
    let (host, held) = held_by_ann();
    let credit = |caller, task: &str, more| {
        let done = host.run_as(caller, &format!("task update t {task} -s completed {more}")).json();
        done["metadata"]["completed_by"].as_str().unwrap().to_owned()
    };
    assert_eq!(credit("bob", &host.task("Job --owner ann"), ""), "bob");
    assert_eq!(credit("leader", &host.task("Job --owner ann"), ""), "ann");
    assert_eq!(credit("leader", &held, "--owner bob"), "ann");
}

#[test]
fn a_plan_with_a_part_that_would_be_dropped_is_refused_whole() {
    let host = Host::new().with_team(&[]);
    let plans = [
        ("[[tasks]]\nsubject='a'\n[[taks]]\nsubject='b'\n", "'taks' is no part of a plan"),
        ("[[tasks]]\nsubject='a'\n[[task]]\nsubject='b'\n", "both 'tasks' and 'task'"),
        ("[[tasks]]\nsubject='a'\n[[Tasks]]\nsubject='b'\n", "given twice"),
        (r#"{"tasks": [{"subject": "a"}], "tasks": [{"subject": "b"}]}"#, "given twice"),
        (r#"[{"subject": "a", "blocks": ["b"], "blocks": []}, {"subject": "b"}]"#, "given twice"),
    ];
    for (plan, complaint) in plans {
        assert_says(&host.run("task import t -").stdin(plan).refused(), complaint);
    }
    assert_eq!(host.run("task stats t").json()["total"], 0);
}

#[test]
fn the_old_holder_cannot_give_the_task_back_to_itself() {
    let (host, task) = held_by_ann();
    host.run_as("leader", &format!("task update t {task} --owner bob")).ok();

    assert_says(&host.run_as("ann", &format!("task update t {task} --owner ann")).refused(), "reassigned");
}
