//! Taking and restoring snapshots, and pruning the history.

use serde_json::json;

use crate::sandbox::{Host, assert_says, read_json, strings};

fn snapshot(host: &Host) -> String {
    host.run("team snapshot t -t 'a/b c'").json()["id"].as_str().unwrap().to_owned()
}

fn members(host: &Host) -> Vec<String> {
    strings(&host.run("team status t").json()["members"], "name")
}

#[test]
fn a_restore_goes_back_loses_no_mail_and_can_itself_be_undone() {
    let host = Host::new().with_team(&["ann"]);
    let first = host.task("first");
    host.run("inbox send t ann --each-line").stdin("one\ntwo\nthree").ok();
    let state = || {
        ["task list t", "session show t", "cost show t", "team status t"].map(|line| host.run(line).json())
    };
    let (then, id) = (state(), snapshot(&host));
    host.run_as("ann", "inbox receive t -l 2").ok();
    for line in [
        "inbox send t ann newer",
        "task create t second",
        "session save t -s s",
        "cost report t",
        "cost budget t 5",
        "team add-member t bob",
    ] {
        host.run(line).ok();
    }
    host.run("task update t -s completed").arg(first).ok();
    let (now, files) = (state(), host.files());

    host.run("team restore t").arg(&id).refused();
    assert_eq!(host.run("team restore t --dry-run").arg(&id).json()["inboxes"], 3);
    assert_eq!(host.files(), files);
    let restored = host.run("team restore t -f").arg(&id).json();
    host.run("team restore t -f").arg(&id).ok();

    assert_eq!(state(), then);
    assert_eq!(host.receive("ann"), ["one", "two", "three", "newer"]);
    assert_eq!(host.run("inbox log t").json()["messages"].as_array().unwrap().len(), 4);
    host.run("team restore t -f").arg(restored["backup_id"].as_str().unwrap()).ok();
    assert_eq!(state(), now);
}

#[test]
fn a_restore_mends_a_damaged_team_and_brings_back_a_removed_one() {
    let host = Host::new().with_team(&["ann"]);
    let task = host.task("kept");
    host.run("inbox send t ann hello").ok();
    let (id, second) = (snapshot(&host), snapshot(&host));
    assert_ne!(id, second);
    for damaged in [format!("tasks/t/task-{task}.json"), "teams/t/config.json".into()] {
        std::fs::write(host.data(&damaged), "{").unwrap();
    }

    let backup = host.run("team restore t -f").arg(&id).json()["backup_id"].as_str().unwrap().to_owned();
    assert_eq!(
        read_json(host.data(&format!("snapshots/t/snap-{backup}.json")))["damaged"]
            .as_object()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(host.status_of(&task), "pending");

    host.run("team cleanup t -f").ok();
    host.run("team snapshot-delete t").arg(&second).ok();
    host.run("team snapshot-delete t ../../teams/x").refused();
    assert_eq!(strings(&host.run("team snapshots t").json(), "id"), [backup, id.clone()]);
    host.run("team restore t -f").arg(&id).ok();
    assert_eq!(
        (members(&host), host.receive("ann")),
        (vec!["leader".into(), "ann".into()], vec!["hello".into()])
    );
    assert_eq!(host.run("inbox log t").json()["messages"][0]["content"], "hello");
}

#[test]
fn a_snapshot_never_holds_half_of_a_change() {
    let host = Host::new().with_team(&[]);
    let plan =
        json!((0..10).map(|number| json!({ "subject": format!("task {number}") })).collect::<Vec<_>>())
            .to_string();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..15).for_each(|_| drop(host.run("task import t -").stdin(&plan).ok())));
        for _ in 0..15 {
            assert_eq!(host.run("team snapshot t").json()["taskCount"].as_u64().unwrap() % 10, 0);
        }
    });
}

#[test]
fn a_restore_neither_brings_back_a_revoked_host_nor_shuts_out_a_new_one() {
    let home = Host::p2p().with_team(&[]);
    let revoked = Host::p2p().joining(&home, "bea");
    let task = home.task("held");
    revoked.run_as("bea", "task claim t").ok();
    assert_says(&revoked.run("team snapshot t").refused(), "run this on host");
    let id = snapshot(&home);
    let hosts = || read_json(home.data("teams/t/hosts.json"))["hosts"]["all"].clone();
    home.run("team revoke t").arg(hosts()[1]["name"].as_str().unwrap()).ok();
    let newer = Host::p2p().joining(&home, "cy");
    newer.run_as("cy", "inbox send t leader once").ok();
    assert_eq!(home.collect("leader", 1), ["once"]);
    let history = || {
        std::fs::read_dir(home.data("teams/t/events"))
            .unwrap()
            .map(|file| file.unwrap().path())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let before = (strings(&hosts(), "key"), history());

    home.run("team restore t -f").arg(&id).ok();

    assert_eq!((strings(&hosts(), "key"), history()), before);
    assert_eq!(members(&home), ["leader", "cy"]);
    assert_eq!(newer.run_as("cy", "task claim t").json()["id"], task);
    revoked.run_as("bea", "task claim t").refused();
}

#[test]
fn pruning_removes_only_old_history_and_never_unread_mail() {
    let host = Host::new().with_team(&["ann"]);
    host.run("inbox send t ann read").ok();
    host.receive("ann");
    host.run("inbox send t ann old").ok();
    for file in std::fs::read_dir(host.data("teams/t/events")).unwrap() {
        std::fs::File::open(file.unwrap().path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    host.run("inbox send t ann new").ok();

    host.run("team prune t --older-than soon").refused();
    assert_eq!(host.run("team prune t --older-than 30d").json()["removed"], 1);

    assert_eq!(strings(&host.run("inbox log t").json()["messages"], "content"), ["old", "new"]);
    assert_eq!(host.receive("ann"), ["old", "new"]);
}
