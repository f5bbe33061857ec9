//! Python ClawTeam 0.2.0 and this program, at work in one data dir at the same time.

use std::thread;

use serde_json::Value;

use crate::sandbox::{Call, Host, strings};

fn python(host: &Host, agent: &str, line: &str) -> Call {
    let tool =
        std::env::var_os("CLAWTEAM_TEST_PYTHON_TOOL").expect("set this to the Python tool's `clawteam`");
    host.program(tool).arg("--json").args(line).env("CLAWTEAM_AGENT_NAME", agent)
}

fn parsed(call: Call) -> Value {
    serde_json::from_str(&call.ok()).unwrap()
}

#[test]
#[ignore = "needs Python ClawTeam 0.2.0"]
fn both_tools_read_each_others_mail_while_both_write() {
    let host = Host::new();
    python(&host, "leader", "team spawn-team t -n leader").ok();
    host.run("team add-member t ann").ok();
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    thread::scope(|scope| {
        scope.spawn(|| {
            (0..8).for_each(|at| drop(python(&host, "leader", &format!("inbox send t ann p{at}")).ok()))
        });
        scope.spawn(|| {
            (0..60).for_each(|at| drop(host.run_as("ann", &format!("inbox send t leader r{at:02}")).ok()))
        });
        scope.spawn(|| ours = host.collect("ann", 8));
        (0..4).for_each(|_| {
            theirs.extend(strings(&parsed(python(&host, "leader", "inbox receive t --limit 7")), "content"))
        });
    });
    theirs.extend(strings(&parsed(python(&host, "leader", "inbox receive t --limit 99")), "content"));
    assert_eq!(ours, (0..8).map(|at| format!("p{at}")).collect::<Vec<_>>());
    assert_eq!(theirs, (0..60).map(|at| format!("r{at:02}")).collect::<Vec<_>>());
    assert_eq!(parsed(python(&host, "leader", "inbox log t --limit 99"))["count"], 68);
}

#[test]
#[ignore = "needs Python ClawTeam 0.2.0"]
fn both_tools_honour_each_others_dependencies_and_holds() {
    let host = Host::new().with_team(&["ann", "bob"]);
    let first = host.task("first");
    let second =
        parsed(python(&host, "leader", &format!("task create t second --blocked-by {first}")))["id"].take();
    let second = second.as_str().unwrap();
    let third = host.task(&format!("third --blocked-by {second}"));
    host.set("ann", &first, "completed").ok();
    assert_eq!(parsed(python(&host, "bob", &format!("task get t {second}")))["status"], "pending");
    python(&host, "bob", &format!("task update t {second} --status completed")).ok();
    assert_eq!(host.status_of(&third), "pending");

    let contested: Vec<_> = (0..8).map(|_| host.task("contested")).collect();
    let start = |call: Call| call.output().status.success();
    let (theirs, ours): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let theirs = scope.spawn(|| {
            contested
                .iter()
                .map(|id| start(python(&host, "bob", &format!("task update t {id} -s in_progress"))))
                .collect()
        });
        let ours = contested.iter().rev().map(|id| {
            python(&host, "ann", "task stats t").ok();
            start(host.set("ann", id, "in_progress"))
        });
        let ours = ours.collect();
        (theirs.join().unwrap(), ours)
    });
    assert!(theirs.iter().zip(ours.iter().rev()).all(|(theirs, ours)| theirs != ours), "{theirs:?} {ours:?}");
}
