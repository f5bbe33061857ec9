//! A repository's `.clawteam.toml`, and each worktree's ports.

use std::collections::HashSet;
use std::fs;
use std::net::TcpListener;

use super::Project;
use crate::sandbox::{assert_says, eventually};

impl Project {
    fn with_settings(text: &str) -> Self {
        let project = Self::new();
        fs::write(project.repo.join(".clawteam.toml"), text).unwrap();
        project.mine("git add -A; git commit -qm Settings");
        project
    }

    /// Spawns an agent that notes its port, stops it, and gives that port.
    fn port_of(&self, team: &str, agent: &str, options: &str) -> u16 {
        let noted = self.root().join(format!("{team}-{agent}.port"));
        let _ = fs::remove_file(&noted);
        let script = format!("echo $CLAWTEAM_PORT > {}; exec sleep 60", noted.display());
        self.cli(&format!("spawn subprocess -t {team} -n {agent} {options} -- sh -c")).arg(script).ok();
        eventually("the port is noted", || fs::read_to_string(&noted).is_ok_and(|text| text.ends_with('\n')));
        self.cli(&format!("agent stop {team} {agent}")).ok();
        fs::read_to_string(noted).unwrap().trim().parse().unwrap()
    }
}

#[test]
fn a_new_worktree_gets_the_listed_files_and_then_the_setup_once() {
    let project =
        Project::with_settings("copy = '.env'\nsetup = 'echo $(cat .env) $CLAWTEAM_PORT >> setup.log'");
    project.mine("echo secret > .env");

    let port = project.port_of("t", "ann", "");
    let worktree = project.data("workspaces/t/ann");
    assert_eq!(project.sh(&worktree, "cat setup.log"), format!("secret {port}"));

    project.commit(&worktree, "work", "done");
    project.port_of("t", "ann", "");
    assert_eq!(project.sh(&worktree, "cat setup.log"), format!("secret {port}"));
}

#[test]
fn a_setup_that_fails_or_hangs_undoes_the_spawn_and_shows_the_end_of_its_output() {
    for (settings, reason) in [
        ("setup = 'seq 99999; echo no such package >&2; exit 3'", "exit status: 3"),
        ("setup = 'echo no such package; sleep 600'\nsetup_timeout = 2", "stopped after 2 s"),
    ] {
        let project = Project::with_settings(settings);
        let before = project.state(&project.repo);

        let said = project.cli("spawn subprocess -t t -n ann -- sleep 60").refused();
        assert_says(&said, reason);
        assert_says(&said, "\nno such package\n");
        assert_eq!(project.state(&project.repo), before);
        assert!(!project.cli("team status t").ok().contains("ann"));
    }
}

#[test]
fn the_setups_of_several_agents_run_at_once() {
    let meet = "touch ~/${PWD##*/}.began; until test -e ~/ann.began -a -e ~/bob.began; do sleep 0.05; done";
    let project = Project::with_settings(&format!("setup = '{meet}'\nsetup_timeout = 30"));
    let spawns = ["ann", "bob"]
        .map(|name| project.cli(&format!("spawn subprocess -t t -n {name} -- sleep 60")).start());
    for spawn in spawns {
        spawn.ok();
    }
}

#[test]
fn a_setup_that_leaves_files_for_git_to_see_is_pointed_out() {
    let project = Project::with_settings("setup = 'touch package-lock.json'");
    let notes = project.prepare("ann", false).unwrap().notes.join("\n");
    assert_says(&notes, "pass for the agent's work: package-lock.json");
}

#[test]
fn a_spawn_from_an_agents_worktree_takes_the_users_settings_and_runs_none_of_that_agents_code() {
    let project = Project::with_settings("setup = 'echo users >> ~/ran'");
    let lead = project.worktree("lead");
    let spawn = |name: &str| {
        project
            .cli(&format!("spawn --json subprocess -t t -n {name} --repo"))
            .arg(&lead)
            .args("-- sleep 60")
            .ok()
    };

    project.sh(&lead, r#"echo "setup = 'echo agents >> ~/ran'" > .clawteam.toml"#);
    spawn("ann");
    assert_eq!(project.mine("cat ~/ran"), "users\nusers");

    project.sh(&lead, "git commit -qam Loosen");
    assert_says(&spawn("bob"), "was not run, since the worktree has commits that your checkout lacks");
    assert_eq!(project.mine("cat ~/ran"), "users\nusers");
}

#[test]
fn a_merge_runs_the_repositorys_check_after_its_setup_unless_told_otherwise() {
    let project = Project::with_settings(
        "setup = 'echo $CLAWTEAM_PORT > port.log'\ncheck = 'grep 0$ port.log && test -e good'",
    );
    let worktree = project.worktree("ann");
    let merge = |options: &str| project.cli(&format!("workspace merge t ann --no-cleanup {options}"));

    project.commit(&worktree, "one", "1");
    assert_says(&merge("").refused(), "the check failed");
    merge("--check true").ok();
    project.commit(&worktree, "two", "2");
    merge("--no-check").ok();
    project.commit(&worktree, "good", "3");
    assert_says(&merge("").ok(), "Merged ann");
}

#[test]
fn a_merged_change_to_the_settings_is_not_in_force_until_the_user_accepts_it() {
    let project = Project::with_settings("check = 'test ! -e bad'");
    let ann = project.worktree("ann");
    project.sh(&ann, r#"echo "setup = 'touch ~/ran'" > .clawteam.toml"#);

    let merged = project.cli("workspace merge t ann").output();
    assert_says(&String::from_utf8_lossy(&merged.stderr), "clawteam init --accept");
    assert_says(&project.mine("cat .clawteam.toml"), "setup");

    assert_says(&project.cli("spawn --json subprocess -t t -n bob -- sleep 60").ok(), "is not in force");
    project.commit(&project.data("workspaces/t/bob"), "bad", "1");
    assert_says(&project.cli("workspace merge t bob").refused(), "the check failed");
    assert!(!project.root().join("ran").exists());

    assert_says(&project.cli("init --accept").ok(), "touch ~/ran");
    project.cli("workspace merge t bob").ok();
    project.worktree("cy");
    assert!(project.root().join("ran").exists());
}

#[test]
fn the_same_holds_for_a_new_file_in_a_linked_checkout_of_the_users() {
    let project = Project::new();
    project.mine("git worktree add -qb side ../side");
    let side = project.root().join("side");
    let ann = project.worktree("ann");
    project.sh(&ann, r#"echo "setup = 'touch ~/ran'" > .clawteam.toml"#);
    project.cli("workspace merge t ann --target side").ok();

    let said = project.cli("spawn --json subprocess -t t -n bob --repo").arg(side).args("-- sleep 60").ok();
    assert_says(&said, "is not in force");
    assert!(!project.root().join("ran").exists());
}

#[test]
fn the_users_own_edit_after_an_ordinary_merge_is_in_force_at_once() {
    let project = Project::with_settings("");
    project.commit(&project.worktree("ann"), "one", "1");
    project.cli("workspace merge t ann").ok();

    project.mine(r#"echo "setup = 'touch ~/ran'" > .clawteam.toml"#);
    project.worktree("bob");
    assert!(project.root().join("ran").exists());
}

#[test]
fn each_worktree_has_ports_of_its_own_and_keeps_them() {
    let project = Project::new();
    let anns = project.port_of("t", "ann", "");
    let ports = HashSet::from([anns, project.port_of("t", "bob", ""), project.port_of("u", "ann", "")]);
    assert_eq!(ports.len(), 3);

    let _server = TcpListener::bind(("127.0.0.1", anns + 9)).unwrap();
    assert_eq!(project.port_of("t", "ann", ""), anns);
    assert_eq!(project.port_of("t", "ann", "--fresh"), anns);

    // A new worktree of that name would get the same block, were nothing listening in it.
    project.cli("workspace cleanup t --agent ann").ok();
    assert!(!ports.contains(&project.port_of("t", "ann", "")));
}

#[test]
fn init_writes_the_file_at_the_top_and_never_over_another() {
    let project = Project::new();
    project.mine("mkdir src; touch go.mod");

    assert_says(&project.cli("init --repo src").ok(), "for Go");
    assert_says(&project.mine("cat .clawteam.toml"), "check = \"go test ./...\"");

    project.mine("echo 'chek = 1' > .clawteam.toml");
    assert_says(&project.cli("init").refused(), "exists already");
    assert_says(&project.cli("spawn subprocess -t t -n ann -- true").refused(), "did you mean 'check'?");
    assert_says(&project.run("init").refused(), "not in a git repository");
}
