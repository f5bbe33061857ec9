//! Putting finished tasks away.

use std::fs;

use serde_json::{Value, json};

use super::team;
use crate::sandbox::{Host, assert_says, strings};
use crate::worktrees::Project;

impl Host {
    fn finished(&self, arguments: &str) -> String {
        let id = self.task(arguments);
        self.run(&format!("task update t {id} --status completed")).ok();
        id
    }

    fn archive(&self) -> Value {
        self.run("task archive t").json()
    }

    fn subjects(&self, options: &str) -> Vec<String> {
        strings(&self.run("task list t").args(options).json(), "subject")
    }
}

/// Has `agent` claim a new task, and commit the file of that name.
fn begun_by(project: &Project, agent: &str, file: &str) -> String {
    let id = project.task(&format!("{file} --owner {agent}"));
    project.run_as(agent, "task claim t").ok();
    project.commit(&project.data("workspaces/t").join(agent), file, agent);
    id
}

fn done_by(project: &Project, agent: &str, file: &str) -> String {
    let id = begun_by(project, agent, file);
    project.run_as(agent, &format!("task update t {id} --status completed")).ok();
    id
}

#[test]
fn archived_tasks_leave_the_board_and_can_still_be_read_from_any_host() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    let old = home.finished("old --priority high");
    let older = home.finished("other");
    home.task("today");

    assert_eq!(away.archive(), json!({ "archived": [old, older], "kept": [] }));
    for host in [&home, &away] {
        assert_eq!(host.subjects(""), ["today"]);
        assert_eq!(host.run("task stats t").json()["total"], 1);
        assert_eq!(host.subjects("--archived"), ["old", "other"]);
        assert_eq!(host.subjects("--archived --priority high"), ["old"]);
        let task = host.run("task get t").arg(&old[..6]).json();
        assert_eq!([&task["subject"], &task["archived"]], [&json!("old"), &json!(true)]);
    }
    assert_says(&away.run("task archive t").ok(), "No task was archived");
}

#[test]
fn what_an_unfinished_task_builds_on_stays() {
    let host = team();
    let first = host.finished("first");
    let second = host.finished(&format!("second --blocked-by {first}"));
    let third = host.task(&format!("third --blocked-by {second}"));

    let said = host.run("task archive t").ok();
    assert_says(&said, "Kept 2 completed tasks");
    assert_says(&said, "an unfinished task depends on it");

    host.run(&format!("task update t {third} --status completed")).ok();
    assert_eq!(host.archive()["archived"], json!([first, second, third]));
}

#[test]
fn a_result_stays_until_it_is_on_the_base_or_has_landed() {
    let project = Project::new();
    project.running("ann");
    let merged = done_by(&project, "ann", "merged");
    project.cli("workspace merge t --all --no-cleanup").ok();
    let landed = done_by(&project, "ann", "landed");
    project.mine("git branch clawteam-landed/t clawteam/t/ann");
    let waiting = done_by(&project, "ann", "waiting");

    let outcome = project.archive();
    assert_eq!(outcome["archived"], json!([merged, landed]));
    assert_eq!(outcome["kept"], json!([{ "id": waiting, "subject": "waiting", "reason": "unmerged_work" }]));
    assert_says(&project.cli("task diff t").arg(&merged).ok(), "+++ b/merged");
}

#[test]
fn a_task_stays_while_it_keeps_abandoned_work_out_of_merges() {
    let project = Project::new();
    project.running("ann");
    project.running("bob");
    let task = begun_by(&project, "ann", "half");
    project.run("agent stop t ann").ok();
    project.run_as("bob", "task claim t").ok();
    project.sh(&project.data("workspaces/t/bob"), "git reset -q --hard main");
    project.commit(&project.data("workspaces/t/bob"), "whole", "bob");
    project.run_as("bob", &format!("task update t {task} --status completed")).ok();
    project.cli("workspace merge t --all --no-cleanup").output();
    assert!(project.repo.join("whole").exists());

    assert_eq!(strings(&project.archive()["kept"], "reason"), ["unaccepted_attempt"]);
}

#[test]
fn reopening_an_archived_task_says_how_to_bring_it_back() {
    let host = team();
    let id = host.finished("old");
    let before = host.run("task get t").arg(&id).json();
    host.archive();

    let reopen = format!("task reopen t {id} --reason again");
    let restore = format!("task archive t --restore {id}");
    assert_says(&host.run(&reopen).refused(), &restore);
    assert_eq!(host.run(&restore).json(), before);
    host.run(&reopen).ok();
    assert_eq!(host.status_of(&id), "pending");
    assert!(host.subjects("--archived").is_empty());
}

#[test]
fn the_next_command_finishes_an_archiving_that_a_crash_cut_short() {
    let host = team();
    let ids = [host.finished("moved"), host.finished("unmoved"), host.task("reopened")];
    fs::create_dir(host.data("tasks/t/archive")).unwrap();
    fs::write(host.data("tasks/t/.archiving"), json!(ids).to_string()).unwrap();
    let file = format!("task-{}.json", ids[0]);
    fs::rename(host.data("tasks/t").join(&file), host.data("tasks/t/archive").join(&file)).unwrap();

    assert_eq!(host.subjects(""), ["reopened"]);
    assert_eq!(host.subjects("--archived"), ["moved", "unmoved"]);
    assert!(!host.data("tasks/t/.archiving").exists());
}

#[test]
fn nothing_is_archived_while_a_task_is_damaged() {
    let host = team();
    let id = host.finished("old");
    fs::write(host.data("tasks/t/task-bad.json"), "{").unwrap();

    assert_says(&host.run("task archive t").refused(), "task-bad.json");
    assert!(host.data(&format!("tasks/t/task-{id}.json")).exists());
}

#[test]
fn snapshots_hold_the_archive_and_a_cleanup_removes_it() {
    let host = team();
    host.finished("first");
    host.archive();
    host.finished("second");
    let snapshot = host.run("team snapshot t").json()["id"].as_str().unwrap().to_owned();
    let restore_and_check = || {
        host.run("team restore t --force").arg(&snapshot).ok();
        assert_eq!([host.subjects("--archived"), host.subjects("")], [["first"], ["second"]]);
    };

    host.archive();
    restore_and_check();
    host.run("team cleanup t --force").ok();
    assert!(!host.data("tasks/t").exists());
    restore_and_check();
}

#[test]
#[ignore = "needs the Python ClawTeam 0.2.0, named by CLAWTEAM_TEST_PYTHON_TOOL"]
fn the_python_tool_sees_only_the_board() {
    let host = team();
    host.finished("old");
    host.task("today");
    host.archive();

    let tool = std::env::var("CLAWTEAM_TEST_PYTHON_TOOL").unwrap();
    let listed = host.program(&tool).args("--json task list t").ok();
    assert_eq!(strings(&serde_json::from_str(&listed).unwrap(), "subject"), ["today"]);
}
