//! Real CLIs, with their default permissions, build on each other's tasks across two hosts.

use super::Site;
use super::island::{ASK, Island, expect_report};
use super::model_server::Step;
use crate::sandbox::{Host, assert_says};

/// Home, and a host that has a clone of its repository with no remote.
fn two_hosts(island: &Island) -> [Site; 2] {
    let [home, away] = [Host::p2p(), Host::p2p()].map(|host| island.site(host));
    std::fs::remove_dir_all(away.file("my repo")).unwrap();
    away.program("git").args("clone -q --no-local").arg(home.file("my repo")).arg("my repo").ok();
    away.git("remote remove origin");

    home.run("team spawn-team t").ok();
    let invite = home.in_repo(home.run("team invite t")).json();
    away.run("team join --agent-name bea").arg(invite["code"].as_str().unwrap()).ok();
    [home, away]
}

fn commit_on_main(site: &Site, file: &str) {
    site.put(&format!("my repo/{file}"), "the user's\n");
    site.git("add -A");
    site.git("commit -qm Mine");
}

/// The two take turns at a chain of four tasks. Each writes a file that is named after its task.
fn each_builds_on_the_others_task(at_home: &str, elsewhere: &str) {
    let island = Island::new();
    let [home, away] = two_hosts(&island);
    let turns = [(&home, at_home), (&away, elsewhere), (&home, at_home), (&away, elsewhere)];
    let mut tasks: Vec<String> = Vec::new();
    for (_, cli) in turns {
        let before = tasks.last().map(String::as_str).unwrap_or_default();
        tasks.push(home.task(&format!("Work --owner {cli} --blocked-by '{before}'")));
    }
    let main_elsewhere = away.git("rev-parse main");

    for (turn, (site, cli)) in turns.into_iter().enumerate() {
        // After its first task, each is woken for its second.
        if turn < 2 {
            site.spawn(&format!("tmux {cli} -n {cli} {ASK}")).ok();
        }
        expect_report(&home, site, cli, "done");
        // With a base that has moved on, the next claim has to make a merge commit.
        if turn == 0 {
            commit_on_main(&home, "newer");
        }
    }

    for (turn, task) in tasks.iter().enumerate() {
        let result = home.run("task get t").arg(task).json()["metadata"]["commit"].take();
        let started_with = home.git(&format!("ls-tree --name-only {}^", result.as_str().unwrap()));
        for earlier in &tasks[..turn] {
            assert_says(&started_with, &format!("{earlier}.txt"));
        }
        assert_eq!(started_with.contains("newer"), turn > 0);
    }
    assert_says(&home.in_repo(home.run("workspace merge t --all")).ok(), "4 merged, 0 skipped, 0 failed");
    for task in &tasks {
        assert_eq!(home.text(&format!("my repo/{task}.txt")), "work\n");
    }
    assert_eq!(away.git("rev-parse main"), main_elsewhere);
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn claude_code_at_home_and_codex_elsewhere_build_on_each_other() {
    each_builds_on_the_others_task("claude", "codex");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn codex_at_home_and_claude_code_elsewhere_build_on_each_other() {
    each_builds_on_the_others_task("codex", "claude");
}

/// A task on `other` and the base both write `shared`, and Codex on `site` is to build on the two.
fn resolves_a_conflict(island: &Island, home: &Site, site: &Site, other: &Site) {
    other.start("ann", "subprocess", "exec sleep 120");
    let first = other.task_held_by("ann");
    other.put("data/workspaces/t/ann/shared", "hers\n");
    other.run_as("ann", &format!("task update t {first} --status completed")).ok();
    commit_on_main(home, "shared");
    let task = home.task(&format!("Join --owner codex --blocked-by {first}"));

    let steps = [
        "clawteam next t".to_owned(),
        "grep -q '<<<<<<<' shared && echo both > shared".to_owned(),
        "git add shared && git commit --no-edit".to_owned(),
        "clawteam workspace sync t && echo work > loose".to_owned(),
        // The sandbox is in force, or this test would prove nothing of it.
        format!("touch '{}'", site.file("my repo/.git/escaped").display()),
        format!("clawteam task update t {task} --status completed && clawteam inbox send t leader done"),
    ];
    island.heard.lock().unwrap().script = steps.map(Step::Run).into();
    site.spawn(&format!("subprocess codex -n codex {ASK}")).ok();
    expect_report(home, site, "codex", "done");

    assert_says(&island.heard.lock().unwrap().conversation, "Resolve the conflicts in shared");
    assert!(!site.file("my repo/.git/escaped").exists());
    home.in_repo(home.run("workspace merge t --all")).ok();
    assert_eq!(home.text("my repo/shared"), "both\n");
    assert_eq!(home.text("my repo/loose"), "work\n");
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn codex_at_home_resolves_a_conflict_in_its_sandbox() {
    let island = Island::new();
    let [home, away] = two_hosts(&island);
    resolves_a_conflict(&island, &home, &home, &away);
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn codex_elsewhere_resolves_a_conflict_in_its_sandbox() {
    let island = Island::new();
    let [home, away] = two_hosts(&island);
    resolves_a_conflict(&island, &home, &away, &home);
}
