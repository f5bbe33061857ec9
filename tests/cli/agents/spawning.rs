use std::fs;

use clawteam::spawn::Spawn;

use super::Site;
use crate::sandbox::{Host, PROGRAM, assert_says, strings};

impl Site {
    /// All that a spawn may make: members, teams, refs, worktrees, entries and agents' folders.
    fn traces(&self) -> String {
        let list = |dir: &str| {
            let names =
                fs::read_dir(self.data(dir)).into_iter().flatten().map(|entry| entry.unwrap().file_name());
            let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
            names.retain(|name| !name.starts_with('.') && !name.contains("registry"));
            names.sort();
            names.join(" ")
        };
        let folders = [
            "teams",
            "workspaces/t",
            "workspaces/new",
            "teams/t/agents",
            "teams/t/inboxes",
            "teams/t/activity",
        ];
        let entries: Vec<_> =
            self.registry().as_object().into_iter().flatten().map(|entry| format!("{entry:?}")).collect();
        let mail = self.run("inbox peek t --agent leader").ok();
        let git = [self.git("for-each-ref"), self.git("worktree list")];
        let records = ["data/teams/t/config.json", "data/commands/t/ann.json"].map(|file| self.text(file));
        format!("{:#?}", (records, git, folders.map(list), entries, mail))
    }

    /// Spawns into team `t` and into a new team, and checks that each failure leaves no trace.
    #[track_caller]
    fn fails_cleanly(&self, line: &str, cause: &str) {
        let before = self.traces();
        for team in ["t", "new"] {
            assert_says(&self.in_repo(self.run("spawn -n ann -t").arg(team).args(line)).refused(), cause);
            assert_eq!(self.traces(), before);
        }
    }
}

#[test]
fn an_agent_gets_a_worktree_an_identity_and_its_prompt() {
    let site = Site::new();
    site.script(
        "bin/agent",
        r#"{ pwd; env; printf '%s\n' "$@"; command -v clawteam; echo END; } > ~/seen; exec sleep 60"#,
    );
    let call = site.spawn("subprocess agent -n ann --agent-type tester --task '-Fix $(it) `now`'");
    call.env("CLAUDECODE", "1")
        .env("CLAUDE_CODE_AGENT_LEADER", "1")
        .env("CLAWTEAM_AGENT_NAME", "leader")
        .ok();
    let seen = site.text_with("seen", "END");
    assert!(seen.lines().next().unwrap().ends_with("data/workspaces/t/ann"), "{seen}");
    for wanted in
        ["AGENT_NAME=ann\n", "AGENT_TYPE=tester\n", "AGENT_LEADER=0\n", "-p\nYou are ann (tester)", PROGRAM]
    {
        assert_says(&seen, wanted);
    }
    assert_says(&seen, "## Task\n-Fix $(it) `now`\n");
    assert_says(&seen, "clawteam/t/ann");
    assert!(!seen.contains("CLAUDECODE") && !seen.contains("CLAUDE_CODE_AGENT"), "{seen}");
    assert_eq!(site.agent("ann")["state"], "working");
}

#[test]
fn a_missing_team_is_created_with_the_agent_as_its_leader() {
    let site = Site::on(Host::new());
    site.start("ann", "subprocess", "echo $CLAWTEAM_AGENT_LEADER > ~/seen; exec sleep 60");
    assert_eq!(site.text_with("seen", "\n"), "1\n");
    assert_eq!(strings(&site.run("agent list t").json(), "name"), ["ann"]);
}

#[test]
fn a_live_agent_is_replaced_only_when_asked_and_keeps_its_work() {
    let site = Site::new();
    let first = site.start("ann", "subprocess", "echo draft > notes; echo $$ > ~/pid; exec sleep 60");
    let old = site.process_in("pid");
    assert_says(&site.spawn("subprocess -n ANN -- sleep 60").refused(), "--replace");
    assert!(site.is_running(old));
    let second = site.start("ann", "subprocess --replace", "cat notes > ~/found; exec sleep 60");
    assert!(!site.is_running(old));
    assert_eq!((site.text_with("found", "\n"), &first["agentId"]), ("draft\n".into(), &second["agentId"]));
}

#[test]
fn parallel_spawns_start_each_name_once_even_in_a_new_team() {
    let site = Site::on(Host::new());
    site.script("bin/agent", "echo $CLAWTEAM_AGENT_NAME >> ~/started; exec sleep 60");
    let names = ["a", "b", "c", "d"];
    let spawns: Vec<_> =
        names.repeat(2).iter().map(|name| site.spawn("subprocess agent -n").arg(name).start()).collect();
    let successes =
        spawns.into_iter().filter_map(|mut spawn| spawn.child().wait().unwrap().success().then_some(()));
    assert_eq!(successes.count(), names.len());
    for name in names {
        site.text_with("started", name);
        assert_eq!(site.agent(name)["alive"], true);
        assert!(site.data("workspaces/t").join(name).join("README").exists());
    }
    assert_eq!(site.text("started").lines().count(), names.len());
}

#[test]
fn bad_input_is_refused_before_anything_changes() {
    let site = Site::new();
    site.put("big/SKILL.md", &"x".repeat(200 << 10));
    for (line, cause) in [
        ("subprocess no-such-cli", "'no-such-cli' is not a program"),
        ("tmxu sleep", "did you mean the backend 'tmux'?"),
        ("subprocess ./README", "is not a program"),
        ("subprocess true --profile nope", "nope"),
        ("subprocess true --skill nope", "there is no skill 'nope'"),
        ("subprocess true --skill ../big", "100 KiB"),
        ("subprocess true --allow 'a) Bash(*'", "not the start of a command"),
        ("subprocess true --repo nowhere", "is not a folder"),
        ("subprocess true --workspace --repo ..", "repository"),
    ] {
        site.fails_cleanly(line, cause);
    }
    for backend in ["tmux", "wsh"] {
        let call = site.spawn(backend).args("/bin/sh").env("PATH", "/nowhere");
        assert_says(&call.refused(), &format!("{backend} is not installed"));
    }
}

#[test]
fn a_failure_to_make_the_worktree_leaves_nothing() {
    let site = Site::new();
    site.script("my repo/.git/hooks/post-checkout", "echo the hook objects >&2; exit 1");
    site.fails_cleanly("subprocess sleep 60", "the hook objects");
}

#[test]
fn a_failure_to_add_the_member_leaves_nothing() {
    let site = Site::new();
    site.put("data/teams/t/inboxes/ann", "in the way");
    let before = site.traces();
    assert_says(&site.spawn("subprocess sleep 60 -n ann").refused(), "inboxes/ann");
    assert_eq!(site.traces(), before);
}

#[test]
fn a_failure_to_build_the_command_leaves_nothing() {
    let site = Site::new();
    site.script("bin/codex", "exec sleep 60");
    site.put("data/plans", "in the way of the sandbox's folders");
    let before = site.traces();
    assert_says(&site.spawn("subprocess codex -n ann").refused(), "plans");
    assert_eq!(site.traces(), before);
}

#[test]
fn a_failure_of_the_backend_leaves_nothing() {
    let site = Site::new();
    site.script("bin/tmux", "echo no server for you >&2; exit 1");
    site.fails_cleanly("tmux sleep 60", "no server for you");
}

#[test]
fn a_failure_to_record_the_agent_leaves_nothing_and_starts_nothing() {
    let site = Site::new();
    fs::create_dir(site.data("teams/t/spawn_registry.json.lock")).unwrap();
    let before = site.traces();
    assert_says(
        &site.spawn("subprocess -n ann -- sh -c 'touch ~/ran'").refused(),
        "spawn_registry.json.lock",
    );
    assert_eq!(site.traces(), before);
    assert!(!site.file("ran").exists());
}

#[test]
fn an_agent_that_dies_at_once_fails_the_spawn_with_its_status_and_output() {
    let site = Site::new();
    site.script("bin/agent", "echo no key was found >&2; exit 3");
    site.fails_cleanly(
        "subprocess agent",
        "exited with status 3 as it started.\nIts last output:\nno key was found",
    );
    site.program("sh").arg("-c").arg("echo '#!/no/such/interpreter' > bin/agent").ok();
    site.fails_cleanly("subprocess agent", "cannot run");
}

#[test]
fn a_failed_respawn_keeps_the_member_its_work_and_its_record() {
    let site = Site::new();
    site.start(
        "ann",
        "subprocess",
        "echo draft > notes; git add -A; git commit -qm Draft; echo more > wip; echo bye",
    );
    site.collect("leader", 1);
    site.run("agent stop t ann").ok();
    let before = site.traces();
    site.spawn("subprocess false -n ann").refused();
    assert_eq!((site.traces(), site.text("data/workspaces/t/ann/wip")), (before, "more\n".into()));
    assert_eq!(site.run("agent logs t ann").ok(), "bye\n");
}

#[test]
fn how_an_agent_was_started_is_on_record_before_its_first_command() {
    let site = Site::new();
    site.start("ann", "subprocess", "{ cat ~/data/commands/t/ann.json; echo END; } > ~/seen; exec sleep 60");
    assert_says(&site.text_with("seen", "END"), "ann.sh");
}

#[test]
fn undo_takes_a_started_agent_back_without_a_word_to_the_leader() {
    let site = Site::new();
    site.script("bin/agent", "echo $$ > ~/pid; exec sleep 60");
    let request = Spawn {
        backend: "subprocess".parse().ok(),
        command: vec!["agent".into()],
        ..Spawn::new("t".parse().unwrap(), "ann".parse().unwrap())
    };
    let (clawteam, before) = (site.library(), site.traces());
    clawteam.check_spawn(&request).unwrap();
    assert_eq!(site.traces(), before);
    let spawned = clawteam.spawn(request).unwrap();
    let process = site.process_in("pid");
    spawned.undo().unwrap();
    assert!(!site.is_running(process));
    assert_eq!(site.traces(), before);
}

#[test]
fn hooks_hear_of_the_start_the_exit_and_the_crash() {
    let site = Site::new();
    let note = "echo $CLAWTEAM_EVENT_TYPE $OH_AGENT_NAME $OH_EXIT_CODE >> ~/heard";
    let set = |event| site.run("hook add -e").arg(event).arg("-c").arg(note).ok();
    let _ = ["BeforeWorkerSpawn", "AfterWorkerSpawn"].map(set);
    site.start("ann", "subprocess", "echo $$ > ~/pid; exec sleep 60");
    let _ = ["WorkerExit", "WorkerCrash"].map(set);
    super::kill(site.process_in("pid"));
    let heard = "BeforeWorkerSpawn ann\nAfterWorkerSpawn ann\nWorkerExit ann 137\nWorkerCrash ann 137\n";
    assert_eq!(site.text_with("heard", "Crash"), heard);
}
