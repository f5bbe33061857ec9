//! A large board's index never stands in for a file that has changed.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::team;
use crate::sandbox::{Host, assert_says, eventually, strings};

/// A board whose index has every task, and its list.
fn indexed() -> (Host, Value) {
    let host = team();
    let job = |at| json!({ "subject": format!("job {at:02}.") });
    host.run("task import t -").stdin(Value::from_iter((0..40).map(job)).to_string()).ok();
    let mut odd = host.run("task list t").json()[0].take();
    (odd["metadata"], odd["unknown"]) = (json!({ "n": [1.5, u64::MAX, -1, null] }), json!({ "é": [] }));
    fs::write(file(&host, &odd), odd.to_string()).unwrap();
    let listed = host.run("task list t").json();
    reindex(&host);
    (host, listed)
}

fn reindex(host: &Host) {
    eventually("the index has every task", || {
        let _ = fs::remove_file(host.data("tasks/t/.index"));
        host.run("task list t").ok();
        index(host).matches("job ").count() == 40
    });
}

fn index(host: &Host) -> String {
    String::from_utf8_lossy(&fs::read(host.data("tasks/t/.index")).unwrap_or_default()).into_owned()
}

fn file(host: &Host, task: &Value) -> PathBuf {
    host.data(&format!("tasks/t/task-{}.json", task["id"].as_str().unwrap()))
}

#[test]
fn an_edit_in_place_is_seen_though_it_keeps_the_length_and_the_time() {
    let (host, listed) = indexed();
    assert_eq!(host.run("task list t").json(), listed);
    let path = file(&host, &listed[30]);
    let written = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("medium", "urgent")).unwrap();
    File::open(&path).unwrap().set_modified(written).unwrap();
    // A file that has only just changed is never taken from the index.
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert_eq!(host.run_as("ann", "task claim t").json()["id"], listed[30]["id"]);

    fs::write(file(&host, &listed[3]), "{").unwrap();
    assert_says(&String::from_utf8_lossy(&host.run("task list t").output().stderr), "is damaged");
}

#[test]
fn a_deleted_tasks_text_leaves_the_index() {
    let (host, listed) = indexed();
    host.run("task delete t").arg(listed[7]["id"].as_str().unwrap()).ok();
    assert!(!index(&host).contains("job 07."));
    assert!(!strings(&host.run("task list t").json(), "subject").contains(&"job 07.".into()));
}

#[test]
fn a_damaged_index_is_as_good_as_none() {
    let (host, listed) = indexed();
    let whole = fs::read(host.data("tasks/t/.index")).unwrap();
    for damaged in [&whole[..whole.len() / 2], &[0xdf, 0xff, 0xff, 0xff, 0xff], &[0; 100], &[]] {
        fs::write(host.data("tasks/t/.index"), damaged).unwrap();
        assert_eq!(host.run("task list t").json(), listed);
    }
}
