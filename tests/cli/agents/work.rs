//! The three commands that open the README, as they stand there, with real CLIs and their default permissions.
//!
//! Claude Code works at home, and Codex on a host that has joined with no member. Each has a task that fails the
//! check once, and one that conflicts.

use std::io::{BufRead, BufReader};
use std::process::Command;
use std::time::{Duration, Instant};

use super::Site;
use super::island::Island;
use super::model_server::{POOL_ORDER, Step};
use crate::sandbox::{Call, Host, PROGRAM, Running, assert_says, strings};

/// Home takes the three most urgent, and the other host the rest.
const PLAN: &str = r#"
[[tasks]]
name = "first"
description = "DO echo first > claude-clash.txt && echo first > codex-clash.txt END"
priority = "high"

[[tasks]]
name = "claude-slip"
description = "DO echo mistake > claude-slip.txt END"
priority = "high"

[[tasks]]
name = "claude-clash"
description = "DO echo second > claude-clash.txt END"
priority = "high"

[[tasks]]
name = "codex-slip"
description = "DO echo mistake > codex-slip.txt END"

[[tasks]]
name = "codex-clash"
description = "DO echo second > codex-clash.txt END"
"#;

const CHECK: &str = r#"
#[test]
fn no_file_is_wrong() {
    for file in std::fs::read_dir(".").unwrap().flatten() {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        assert!(text != "mistake\n", "{} is wrong", file.file_name().display());
    }
}
"#;

/// What the model does in a turn, after `results` steps. It runs what a task's description says, and mends the
/// task's file if that comes back.
fn next_step(turn: &str, results: usize) -> Option<Step> {
    let between = |start: &str, end: &str| Some(turn.split_once(start)?.1.split_once(end)?.0);
    let command = match results {
        0 => "clawteam next shop".to_owned(),
        1 => {
            let work = between("DO ", " END")?;
            let file = work.rsplit(' ').next()?;
            match between("It was sent back (", ")") {
                None => work.to_owned(),
                Some("conflict") => format!("grep -q '^=======' {file} && echo both > {file}"),
                Some(_) => format!("grep -q mistake {file} && echo mended > {file}"),
            }
        }
        2 => "cargo test".to_owned(),
        3 => "git add -A && git commit -m Work".to_owned(),
        4 => format!("clawteam task update shop {} --status completed", between("task update shop ", " ")?),
        _ => return None,
    };
    Some(Step::Run(command))
}

/// Home, with a crate and the plan, and a host that has a clone of them with no remote.
fn two_hosts(island: &Island, backend: Option<&str>) -> [Site; 2] {
    let [home, away] = [Host::new(), Host::new()].map(|mut host| {
        // With another HOME, rustup would find no toolchain.
        let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
        let path = format!("{}:{}", toolchain.display(), host.variables["PATH"].display());
        host.variables.insert("PATH".into(), path.into());

        let site = island.site(host);
        std::fs::create_dir_all(site.file("bin")).unwrap();
        std::os::unix::fs::symlink(PROGRAM, site.file("bin/clawteam")).unwrap();
        site.run("config set transport p2p").ok();
        if let Some(backend) = backend {
            site.run("config set default_backend").arg(backend).ok();
        }
        site
    });

    home.put("my repo/Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n[lib]\ndoctest = false\n");
    home.put("my repo/src/lib.rs", CHECK);
    home.put("my repo/.gitignore", "/target\n/Cargo.lock\n");
    home.put("my repo/plan.toml", PLAN);
    home.git("add -A");
    home.git("commit -qm Shop");

    std::fs::remove_dir_all(away.file("my repo")).unwrap();
    away.program("git").args("clone -q --no-local").arg(home.file("my repo")).arg("my repo").ok();
    away.git("remote remove origin");
    [home, away]
}

fn readme_commands() -> [&'static str; 3] {
    let block = include_str!("../../../README.md").split("```").nth(1).unwrap();
    block.lines().skip(1).collect::<Vec<_>>().try_into().unwrap()
}

fn in_shell(site: &Site, line: &str) -> Call {
    site.in_repo(site.program("sh").arg("-c").arg(line))
}

fn count_tasks(home: &Site, status: &str) -> usize {
    let output = home.run("task list shop --json --status").arg(status).output();
    // There is no team until `work` has made it.
    serde_json::from_slice::<Vec<serde_json::Value>>(&output.stdout).unwrap_or_default().len()
}

fn has_ended(command: &mut Running) -> bool {
    command.child().try_wait().unwrap().is_some()
}

/// Whether any process on the island is in a worktree.
fn is_any_agent_running(island: &Island) -> bool {
    let processes = Call(Command::new("ip")).args("netns pids").arg(&island.name).ok();
    let mut folders = processes.lines().filter_map(|id| std::fs::read_link(format!("/proc/{id}/cwd")).ok());
    folders.any(|folder| folder.to_string_lossy().contains("/workspaces/shop/"))
}

/// Waits longer than `eventually`, since five CLIs start at once. If in vain, it shows what the agents printed.
#[track_caller]
fn wait_until(sites: &[&Site], what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > Duration::from_secs(150) {
            sites.iter().copied().for_each(print_agents);
            panic!("never happened: {what}");
        }
        std::thread::sleep(Duration::from_millis(500));
    }
    println!("after {:.0?} more: {what}", start.elapsed());
}

fn print_agents(site: &Site) {
    println!("{}", site.text("data/work/shop/.keeper.log"));
    for agent in strings(&site.run("agent list shop").json(), "name") {
        let printed = site.run("agent logs shop").arg(&agent).output().stdout;
        println!("{agent}:\n{}", String::from_utf8_lossy(&printed));
    }
}

fn the_readmes_job_is_done(backend: Option<&str>) {
    let island = Island::new();
    let [home, away] = two_hosts(&island, backend);
    let sites = &[&home, &away];
    let [work_at_home, join_and_work, merge] = readme_commands();
    let hold_back = |words| island.heard.lock().unwrap().held_back = Some(words);
    island.heard.lock().unwrap().pool_script = Some(next_step);

    // Nothing gets done until every task has its agent, or home would take them all.
    hold_back("DO echo");
    let mut at_home = in_shell(&home, work_at_home).start();
    wait_until(sites, "home has its tasks", || count_tasks(&home, "in_progress") == 3);
    let invite = home.in_repo(home.run("team invite shop")).json();
    let mut elsewhere =
        in_shell(&away, &join_and_work.replace("CODE", invite["code"].as_str().unwrap())).start();
    wait_until(sites, "every task is taken", || count_tasks(&home, "in_progress") == 5);

    // The two that are to conflict come last.
    hold_back("DO echo second");
    wait_until(sites, "three tasks have landed", || count_tasks(&home, "completed") == 3);
    island.heard.lock().unwrap().held_back = None;
    wait_until(sites, "the work ends", || has_ended(&mut at_home) && has_ended(&mut elsewhere));

    for said in [at_home.ok(), elsewhere.ok()] {
        assert_says(&said, "5 of 5 tasks landed");
    }
    wait_until(sites, "no agent is left", || !is_any_agent_running(&island));
    // An agent that needed input would have been reported here.
    assert_eq!(home.run_as("leader", "inbox receive shop").json(), serde_json::json!([]));

    let conversations = island.heard.lock().unwrap().pool_conversations.clone();
    for (cli, its_tool) in [("claude", r#""name":"Bash""#), ("codex", r#""name":"exec_command""#)] {
        for (task, reason) in [("slip", "check"), ("clash", "conflict")] {
            let subject = format!(": {cli}-{task}");
            let latest = conversations.iter().rfind(|one| one.contains(&subject)).unwrap();
            assert_says(latest, its_tool);

            let (earlier, later) = latest.split_once(&format!("It was sent back ({reason})")).unwrap();
            assert_says(earlier, POOL_ORDER);
            assert_says(earlier, "git commit -m Work");
            // The agent ran the check itself, unasked.
            assert_says(later, "test result: ok. 1 passed");
            if reason == "check" {
                assert_says(later, &format!("{cli}-slip.txt is wrong"));
            }
        }
    }

    in_shell(&home, merge).ok();
    for cli in ["claude", "codex"] {
        assert_eq!(home.text(&format!("my repo/{cli}-slip.txt")), "mended\n");
        assert_eq!(home.text(&format!("my repo/{cli}-clash.txt")), "both\n");
    }
    assert_eq!(home.git("status --porcelain"), "");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn the_readmes_job_is_done_by_claude_code_and_codex() {
    the_readmes_job_is_done(None);
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn the_readmes_job_is_done_without_terminals() {
    the_readmes_job_is_done(Some("subprocess"));
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn an_agent_that_ends_its_turn_with_its_task_undone_is_reminded_and_then_started_again() {
    let island = Island::new();
    let site = island.site(Host::new());
    site.put("plan.toml", "[[tasks]]\nname = 'late'\ndescription = 'DO echo done > late.txt END'\n");
    island.heard.lock().unwrap().pool_script =
        Some(|turn, results| next_step(turn, results).filter(|_| results == 0));

    let mut work = site.in_repo(site.run("work shop --plan ../plan.toml")).start();
    let is_started_again = || {
        let heard = island.heard.lock().unwrap();
        heard.pool_conversations.last().is_some_and(|latest| latest.matches(POOL_ORDER).count() > 1)
    };
    wait_until(&[&site], "the agent is started again", is_started_again);
    // This repository has no check to run.
    let without_check =
        |turn: &str, results| next_step(turn, if results < 2 { results } else { results + 1 });
    island.heard.lock().unwrap().pool_script = Some(without_check);
    wait_until(&[&site], "the work ends", || has_ended(&mut work));

    assert_says(&work.ok(), "1 of 1 task");
    assert_eq!(site.git("show clawteam-landed/shop:late.txt"), "done\n");
    let latest = island.heard.lock().unwrap().pool_conversations.pop().unwrap();
    assert_says(&latest, "still hold a task");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn an_agent_that_asks_for_a_permission_is_shown_to_whoever_follows() {
    let island = Island::new();
    let site = island.site(Host::new());
    site.put("plan.toml", "[[tasks]]\nname = 'build'\ndescription = 'DO npm run build END'\n");
    island.heard.lock().unwrap().pool_script = Some(next_step);

    let mut work = site.in_repo(site.run("work shop --plan ../plan.toml")).start();
    let said = BufReader::new(work.child().stdout.take().unwrap());
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || said.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));

    let is_shown = || lines.try_iter().any(|line| line.contains("clawteam permission allow shop "));
    wait_until(&[&site], "the question is shown", is_shown);
}
