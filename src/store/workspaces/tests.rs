use std::fs;

use clawteam_transport::durable;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::WorkspaceStore;
use crate::base::{ErrorKind, Name, json};
use crate::store::TeamPaths;

fn name(name: &str) -> Name {
    name.parse().unwrap()
}

fn new_store() -> (TempDir, WorkspaceStore) {
    let data_dir = tempfile::tempdir().unwrap();
    let store = WorkspaceStore::new(&TeamPaths::new(data_dir.path(), name("api")));
    (data_dir, store)
}

fn record(store: &WorkspaceStore, agent: &str) {
    store.record(&store.blank(name(agent), "/repo".into())).unwrap();
}

fn agents(store: &WorkspaceStore) -> Vec<String> {
    store.list().unwrap().iter().map(|workspace| workspace.agent_name.to_string()).collect()
}

#[test]
fn an_agent_has_one_entry_and_the_newest_comes_last() {
    let (_data_dir, store) = new_store();
    for agent in ["ann", "bob", "ann"] {
        record(&store, agent);
    }
    assert_eq!(agents(&store), ["bob", "ann"]);

    store.forget(&name("bob")).unwrap();
    assert_eq!(agents(&store), ["ann"]);
}

#[test]
fn an_exact_name_is_found_before_another_spelling() {
    let (_data_dir, store) = new_store();
    record(&store, "Ann-Lee");
    record(&store, "ann_lee");

    let found = |typed| store.find(&name(typed)).unwrap().map(|workspace| workspace.agent_name);
    assert_eq!(found("ann_lee"), Some(name("ann_lee")));
    assert_eq!(found("ANN_LEE"), Some(name("Ann-Lee")));
    assert_eq!(found("bob"), None);
}

#[test]
fn an_edited_registry_keeps_its_unknown_keys_but_cannot_name_another_folder_or_branch() {
    let (data_dir, store) = new_store();
    let entry = json!({
        "agent_name": "ann", "team_name": "api", "branch_name": "main", "worktree_path": "/home/me",
        "repo_root": "/repo", "base_branch": "main", "colour": "red",
    });
    json::write(&store.registry_path(), &json!({ "workspaces": [entry], "note": 1 })).unwrap();

    let ann = store.find(&name("ann")).unwrap().unwrap();
    assert_eq!(ann.worktree_path, data_dir.path().join("workspaces/api/ann"));
    assert_eq!(ann.branch_name, "clawteam/api/ann");

    store.record(&ann).unwrap();
    let rewritten: Value = json::read(&store.registry_path()).unwrap().unwrap();
    assert_eq!(rewritten["note"], 1);
    assert_eq!(rewritten["workspaces"][0]["colour"], "red");
}

#[test]
fn a_damaged_registry_is_reported_and_not_overwritten() {
    let (_data_dir, store) = new_store();
    durable::replace(&store.registry_path(), b"{").unwrap();

    assert_eq!(store.list().unwrap_err().kind, ErrorKind::Damaged);
    assert_eq!(store.forget(&name("ann")).unwrap_err().kind, ErrorKind::Damaged);
    assert_eq!(fs::read(store.registry_path()).unwrap(), b"{");
}

#[test]
fn the_registry_is_deleted_only_once_it_lists_nobody() {
    let (_data_dir, store) = new_store();
    record(&store, "ann");
    store.delete_registry_if_empty().unwrap();
    assert!(store.has_registry());

    store.forget(&name("ann")).unwrap();
    store.delete_registry_if_empty().unwrap();
    assert!(!store.dir().exists());
}

#[test]
fn deleting_the_folder_saves_what_the_store_did_not_make() {
    let (data_dir, store) = new_store();
    record(&store, "ann");
    drop(store.lock_transfer(&name("ann")).unwrap());
    fs::write(store.dir().join("notes"), "keep me").unwrap();
    assert_eq!(store.delete_dir().unwrap_err().kind, ErrorKind::Refused);

    store.forget(&name("ann")).unwrap();
    store.delete_dir().unwrap();

    assert!(!store.dir().exists());
    let saved = data_dir.path().join("saved/api");
    let stamped = saved.join(&durable::list(&saved).unwrap()[0]);
    assert_eq!(durable::list(&stamped).unwrap(), ["notes"]);
}

#[test]
fn what_is_left_of_a_worktree_moves_to_saved_and_back() {
    let (_data_dir, store) = new_store();
    let ann = name("ann");
    let result = store.worktree_path(&ann).join("out/result");
    durable::replace(&result, b"42").unwrap();

    let saved_dir = store.new_saved_dir(&ann);
    store.move_rest_to_saved(&ann, &saved_dir).unwrap();
    assert_eq!(fs::read(saved_dir.join("out/result")).unwrap(), b"42");
    assert_eq!(store.agents_with_folders().unwrap(), []);

    durable::replace(&result, b"as committed").unwrap();
    store.move_back(&ann, &saved_dir, None).unwrap();
    assert_eq!(fs::read(result).unwrap(), b"42");
    assert!(!saved_dir.exists());
}

#[test]
fn no_entry_is_lost_while_others_delete_the_empty_registry() {
    let (_data_dir, store) = new_store();
    std::thread::scope(|scope| {
        for agent in ["ann", "bob", "cy"] {
            scope.spawn(|| {
                for _ in 0..100 {
                    record(&store, agent);
                    assert!(store.find(&name(agent)).unwrap().is_some());
                    store.forget(&name(agent)).unwrap();
                    store.delete_registry_if_empty().unwrap();
                }
            });
        }
    });
}
