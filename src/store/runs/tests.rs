use std::fs;
use std::io::Write;

use clawteam_transport::Watch;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Activity, AgentState, Exit, Run, RunStore};
use crate::base::{ErrorKind, Name};
use crate::store::TeamPaths;

fn store() -> (TempDir, RunStore) {
    let data_dir = tempfile::tempdir().unwrap();
    let paths = TeamPaths::new(data_dir.path(), Name::literal("t"));
    fs::create_dir_all(paths.dir()).unwrap();
    (data_dir, RunStore::new(&paths))
}

fn ann() -> Name {
    Name::literal("ann")
}

fn run(id: &str) -> Run {
    Run { id: id.into(), ..Run::default() }
}

fn print(runs: &RunStore, output: &[u8]) {
    runs.log(&ann()).open_for_writing().unwrap().write_all(output).unwrap();
}

#[test]
fn a_late_edit_of_an_earlier_run_leaves_the_latest_alone() {
    let (_dir, runs) = store();
    runs.register(&ann(), run("first")).unwrap();
    runs.register(&ann(), run("second")).unwrap();

    runs.record_exit(&ann(), "first", Exit::default()).unwrap();
    assert_eq!(runs.get("ann").unwrap().unwrap().exit, None);
}

#[test]
fn the_first_exit_that_is_recorded_stands() {
    let (_dir, runs) = store();
    let failed = Exit { code: Some(3), ..Exit::default() };
    runs.register(&ann(), run("only")).unwrap();

    runs.record_exit(&ann(), "only", failed).unwrap();
    runs.record_exit(&ann(), "only", Exit::default()).unwrap();
    assert_eq!(runs.get("ann").unwrap().unwrap().exit, Some(failed));
}

#[test]
fn what_another_program_wrote_in_the_registry_survives_a_change() {
    let (_dir, runs) = store();
    let theirs = json!({ "not a name!": { "backend": "other", "pid": 7, "colour": "red" } });
    fs::write(runs.registry_path(), theirs.to_string()).unwrap();

    runs.register(&ann(), run("only")).unwrap();
    let stored: Value = serde_json::from_slice(&fs::read(runs.registry_path()).unwrap()).unwrap();
    assert_eq!(stored["not a name!"]["colour"], "red");
    assert_eq!(stored["ann"]["run"], "only");
    assert_eq!(runs.all().unwrap().len(), 1);
}

#[test]
fn a_damaged_registry_is_not_read_as_an_empty_one() {
    let (_dir, runs) = store();
    fs::write(runs.registry_path(), "{").unwrap();
    assert_eq!(runs.get("ann").unwrap_err().kind, ErrorKind::Damaged);
}

#[test]
fn an_edit_does_not_bring_a_removed_team_back() {
    let (_dir, runs) = store();
    fs::remove_dir(runs.paths.dir()).unwrap();

    assert_eq!(runs.record_exit(&ann(), "only", Exit::default()).unwrap_err().kind, ErrorKind::NotFound);
    assert!(!runs.paths.dir().exists());
}

#[test]
fn an_agent_has_a_supervisor_only_while_its_lock_is_held() {
    let (_dir, runs) = store();
    let alive = runs.lock_alive(&ann()).unwrap();
    assert!(runs.has_supervisor(&ann()).unwrap());

    drop(alive);
    assert!(!runs.has_supervisor(&ann()).unwrap());
}

#[test]
fn a_new_run_starts_clean_and_the_earlier_log_can_be_brought_back() {
    let (_dir, runs) = store();
    print(&runs, b"earlier");
    runs.set_activity(&ann(), &Activity { state: AgentState::Idle, question: None }).unwrap();

    runs.register(&ann(), run("second")).unwrap();
    print(&runs, b"later");
    assert_eq!(runs.activity(&ann()).unwrap(), None);
    assert_eq!(runs.log(&ann()).tail(100).unwrap(), "later");

    runs.log(&ann()).bring_back_previous().unwrap();
    assert_eq!(runs.log(&ann()).tail(100).unwrap(), "earlier");
}

#[test]
fn a_log_is_read_across_the_move_of_its_full_file() {
    let (_dir, runs) = store();
    print(&runs, &vec![b'a'; (4 << 20) - 2]);
    let mut follower = runs.log(&ann()).follow(1, &mut Watch::new(None)).unwrap();
    print(&runs, b"bb");
    print(&runs, b"ccc");

    let mut followed = Vec::new();
    follower.read_new(&mut followed).unwrap();
    assert_eq!(followed, b"abbccc");
    assert_eq!(runs.log(&ann()).tail(6).unwrap(), "abbccc");
}

#[test]
fn notices_are_taken_once_and_the_oldest_first() {
    let (_dir, runs) = store();
    let news = runs.news(&ann());
    news.add_notice("one").unwrap();
    news.add_notice("two").unwrap();

    let taken: Vec<String> = std::iter::from_fn(|| news.take_notice().unwrap()).collect();
    assert_eq!(taken, ["one", "two"]);
}
