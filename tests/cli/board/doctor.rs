use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use serde_json::Value;

use crate::sandbox::{Call, Host, assert_says, eventually};
use crate::worktrees::Project;

/// `verdict: detail; fix` for each finding of one check, and whether the doctor succeeded.
fn findings(doctor: Call, check: &str) -> (String, bool) {
    let output = doctor.arg("--json").output();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["ok"], output.status.success());
    let chosen = report["findings"].as_array().unwrap().iter();
    let chosen = chosen.filter(|finding| finding["check"].as_str().unwrap().starts_with(check));
    let lines = chosen
        .map(|finding| ["verdict", "detail", "fix"].map(|key| finding[key].as_str().unwrap_or_default()));
    (
        lines.map(|[verdict, detail, fix]| format!("{verdict}: {detail}; {fix}\n")).collect(),
        output.status.success(),
    )
}

/// The doctor with only these scripts on its `PATH`, so that no real agent CLI is run.
fn doctor(host: &Host, arguments: &str, programs: &[(&str, &str)]) -> Call {
    let bin = host.root().join("bin");
    let _ = fs::remove_dir_all(&bin);
    fs::create_dir(&bin).unwrap();
    for (name, script) in programs {
        // Written by another process, so that no thread's child holds it open when it is run.
        host.program("sh")
            .arg("-c")
            .arg(format!("cat > bin/{name}; chmod +x bin/{name}"))
            .stdin(format!("#!/bin/sh\n{script}\n"))
            .ok();
    }
    host.run("doctor").args(arguments).env("PATH", bin)
}

#[test]
fn programs_that_are_missing_old_or_broken_are_told_apart() {
    let host = Host::new();
    let (missing, is_sound) = findings(doctor(&host, "", &[]), "");
    assert!(is_sound && !host.data("").exists());
    assert_says(&missing, "warning: not on PATH, so agents get no worktrees; install git");
    assert_says(&missing, "warning: none is on PATH");

    let programs = [
        ("git", "echo git version 2.9.5"),
        ("tmux", "echo tmux 3.10a"),
        ("codex", "echo no node >&2; exit 9"),
    ];
    let (found, is_sound) = findings(doctor(&host, "", &programs), "");
    assert!(!is_sound);
    for wanted in ["problem: git version 2.9.5 is too old", "ok: tmux 3.10a", "no node"] {
        assert_says(&found, wanted);
    }
}

#[test]
fn each_damaged_file_is_named_and_left_alone() {
    let host = Host::new().with_team(&["ann"]);
    let task = format!("tasks/t/task-{}.json", host.task("One"));
    host.run("inbox send t ann hello").ok();
    assert_says(&findings(doctor(&host, "t", &[]), "files").0, "ok: 1 task and 1 message");
    for path in [
        host.data(&task),
        host.data("teams/t/events/evt-0000000000001-0.json"),
        host.data("teams/t/spawn_registry.json"),
        host.data("teams/t/config.json"),
        host.root().join(".clawteam/config.json"),
    ] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "{ oops").unwrap();
        let (found, is_sound) = findings(doctor(&host, "--fix", &[]), "");
        assert!(!is_sound);
        assert_says(&found, path.to_str().unwrap());
        assert_eq!(fs::read_to_string(path).unwrap(), "{ oops");
    }
    assert_says(&doctor(&Host::new(), "nope", &[]).refused(), "no team 'nope'");
}

#[test]
fn only_fix_repairs_and_it_spares_a_file_that_is_being_written() {
    let host = Host::p2p().with_team(&[]);
    host.run("team invite t").ok();
    let held = host.task("Held");
    host.run_as("leader", "task claim t").ok();
    fs::write(
        host.data("teams/t/spawn_registry.json"),
        r#"{"leader": {"backend": "subprocess", "pid": 2147483646}}"#,
    )
    .unwrap();
    let [old, young] = [".tmp-old", ".tmp-young"].map(|name| host.data("teams/t/inboxes/leader").join(name));
    File::create(&old).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    File::create(&young).unwrap();
    fs::set_permissions(host.data("node/key"), Permissions::from_mode(0o644)).unwrap();

    assert_eq!(findings(doctor(&host, "", &[]), "").0.matches("run `clawteam doctor --fix`").count(), 3);
    assert!(old.exists() && host.status_of(&held) == "in_progress");
    assert_eq!(findings(doctor(&host, "--fix", &[]), "").0.matches("fixed:").count(), 3);
    assert!(!old.exists() && young.exists() && host.status_of(&held) == "pending");
    assert!(!findings(doctor(&host, "", &[]), "").0.contains("--fix"));
}

#[test]
fn a_leftover_worktree_is_named_with_its_work_and_never_removed() {
    let project = Project::new();
    for (agent, work) in [("ann", "touch draft"), ("bob", "true")] {
        project.cli("spawn subprocess -t t -n").arg(agent).args("-- sh -c").arg(work).ok();
    }
    project.mine("git worktree add -q ../data/workspaces/gone/cal");
    let git = format!("exec {} \"$@\"", project.mine("command -v git"));
    let mut found = String::new();
    eventually("both have ended", || {
        found = findings(doctor(&project, "--fix", &[("git", &git)]), "worktrees").0;
        found.matches("has ended").count() == 2
    });
    assert_says(&found, "1 uncommitted file; merge it with `clawteam workspace merge t ann`");
    assert_says(&found, "nothing to merge; `clawteam workspace cleanup t --agent bob`");
    assert_says(&found, "gone/cal belongs to no agent");
    assert!(project.data("workspaces/t/ann/draft").exists() && project.data("workspaces/t/bob").exists());
}

#[test]
fn the_ways_in_which_a_host_is_out_of_reach_are_told_apart() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    // Without its node's memory, a host knows only what is on its disk.
    let afresh = |wanted: &str| {
        away.crash();
        let (found, is_sound) = findings(doctor(&away, "t", &[]), "host");
        assert_says(&found, wanted);
        assert_eq!(is_sound, wanted.starts_with("ok"));
    };
    afresh("ok: online");
    let in_file_mode = doctor(&away, "t", &[]).env("CLAWTEAM_TRANSPORT", "file");
    away.crash();
    assert_says(&findings(in_file_mode, "node").0, "problem: not running");

    home.signal_node(Signal::STOP);
    afresh("problem: port blocked");
    home.crash();
    afresh("problem: port closed");

    away.crash();
    let id = home.run("team hosts t").json()[1]["id"].take();
    home.run("team revoke t").arg(id.as_str().unwrap()).ok();
    home.run("team invite t").ok();
    afresh("problem: not trusted");
}

#[test]
fn a_host_with_no_known_address_is_not_found() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    away.crash();
    home.crash();
    let path = home.data("teams/t/hosts.json");
    let mut fabric: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    fabric["hosts"]["all"][1]["addresses"] = Value::Array(Vec::new());
    fs::write(path, fabric.to_string()).unwrap();
    for file in fs::read_dir(home.data("node")).unwrap().map(|file| file.unwrap().path()) {
        if file.is_file() && !file.ends_with("key") {
            fs::remove_file(file).unwrap();
        }
    }
    assert_says(&findings(doctor(&home, "t", &[]), "host ").0, "problem: not found");
}
