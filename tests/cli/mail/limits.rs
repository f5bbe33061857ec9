//! Work within the stated limits fits in a small machine, and mail keeps its order through restores.

use crate::sandbox::{Call, Host, PROGRAM, assert_says};

/// `clawteam` with `line`, under the limit that `ulimit` sets for `limit`.
fn limited(host: &Host, limit: &str, line: &str) -> Call {
    host.program("bash")
        .arg("-c")
        .arg(format!("ulimit {limit} && exec \"$0\" \"$@\""))
        .arg(PROGRAM)
        .args(line)
}

#[test]
fn batches_go_through_with_few_descriptors() {
    let host = Host::new().with_team(&[]);
    let lines: Vec<_> = (0..600).map(|number| number.to_string()).collect();
    limited(&host, "-n 64", "inbox send t leader --each-line").stdin(lines.join("\n")).ok();
    assert_eq!(host.receive("leader"), lines);

    let plan: String = lines.iter().map(|line| format!("[[tasks]]\nsubject = '{line}'\n")).collect();
    limited(&host, "-n 64", "task import t -").stdin(plan).ok();
    assert_eq!(limited(&host, "-n 64", "task stats t").json()["total"], 600);
}

#[test]
#[cfg(target_os = "linux")]
fn a_plan_of_millions_of_tasks_is_refused_within_a_gigabyte() {
    let host = Host::new().with_team(&[]);
    let import = |plan: String| limited(&host, "-v 1000000", "task import t -").stdin(plan).refused();
    assert_says(&import(format!("[{}{{}}]", "{},".repeat(5_000_000))), "at most 100000");
    assert_says(&import(format!("tasks = [{}]", "{},".repeat(5_000_000))), "TOML is read only up to");
    assert_says(&import((0..400_000).map(|at| format!("[t{at}.a.b.c]\n")).collect()), "opening brackets");
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_broadcast_takes_the_memory_of_a_few_copies() {
    let names: Vec<_> = (0..40).map(|number| format!("m{number}")).collect();
    let host = Host::new().with_team(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let text = "a".repeat(4 << 20);

    // The data segment alone is capped, since the size of a debug build's code is beside the point.
    limited(&host, "-d 150000", "inbox broadcast t --from leader").stdin(&text).ok();
    assert_eq!(host.receive("m39"), [text]);
}

#[test]
fn mail_from_several_restores_is_read_in_the_order_it_was_sent() {
    let host = Host::new().with_team(&[]);
    let mut snapshots = Vec::new();
    for texts in [["1", "2"], ["3", "4"], ["5", "6"]] {
        for text in texts {
            host.run("inbox send t leader").arg(text).ok();
        }
        snapshots.push(host.run("team snapshot t").json()["id"].take());
        host.receive("leader");
    }
    host.run("inbox send t leader 7").ok();

    for position in [1, 2, 0] {
        host.run("team restore t --force").arg(snapshots[position].as_str().unwrap()).ok();
    }
    assert_eq!(host.receive("leader"), ["1", "2", "3", "4", "5", "6", "7"]);
}

#[test]
fn a_shutdown_request_overtakes_a_long_inbox_that_has_been_searched_before() {
    let host = Host::new().with_team(&["ann"]);
    host.run("inbox send t ann --each-line").stdin("note\n".repeat(400)).ok();
    assert_eq!(host.run_as("ann", "next t").json()["kind"], "mail");

    host.run("lifecycle request-shutdown t leader ann").ok();
    assert_eq!(host.run_as("ann", "next t").json()["kind"], "shutdown");
}

#[test]
fn a_plan_with_a_stray_key_or_a_list_for_a_task_is_refused() {
    let host = Host::new().with_team(&[]);
    let import = |plan: &str| host.run("task import t -").stdin(plan);

    assert_says(&import("owner = 'ann'\n[[tasks]]\nsubject = 'a'").refused(), "'owner' is no part of a plan");
    assert_says(&import(r#"{"tasks": [["name", "subject"]]}"#).refused(), "task 1 is not a table");
    import("title = 'Shop'\n[[tasks]]\nsubject = 'a'").ok();
    assert_eq!(host.run("task stats t").json()["total"], 1);
}
