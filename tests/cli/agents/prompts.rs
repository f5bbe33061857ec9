//! The four main CLIs' permission prompts, answered from outside and in the pane, and their reminder after a compaction.

mod web;

use std::time::Duration;

use serde_json::json;

use super::Site;
use super::island::{ASK, Island};
use super::model_server::Step;
use crate::sandbox::{Host, assert_says, eventually};

/// To see that an answer may come late, set `CLAWTEAM_TEST_ANSWER_AFTER` to a number of seconds.
fn time_before_answer() -> Duration {
    Duration::from_secs(
        std::env::var("CLAWTEAM_TEST_ANSWER_AFTER").map_or(1, |seconds| seconds.parse().unwrap()),
    )
}

/// A command that no allow list has, and that leaves a file of this name.
fn making(site: &Site, name: &str) -> String {
    format!("truncate -s 1 {}", site.file(name).display())
}

fn script(island: &Island, site: &Site, files: &[&str]) {
    let steps = files.iter().map(|name| Step::RunUnconfined(making(site, name)));
    island.heard.lock().unwrap().script = steps.collect();
}

#[track_caller]
fn await_model_hearing(island: &Island, words: &str) {
    eventually(&format!("the model hears {words:?}"), || {
        island.heard.lock().unwrap().conversation.contains(words)
    });
}

fn allow_one_and_deny_one(island: &Island, site: &Site, spawn: &str, agent: &str) {
    let allowed = format!("{agent}-allowed");
    let denied = format!("{agent}-denied");
    script(island, site, &[&allowed, &denied]);
    site.spawn(&format!("{spawn} -n {agent} {ASK}")).ok();

    let id = site.request_for(&making(site, &allowed));
    std::thread::sleep(time_before_answer());
    assert!(!site.file(&allowed).exists());
    site.run("permission allow t").arg(id).ok();

    let id = site.request_for(&making(site, &denied));
    std::thread::sleep(time_before_answer());
    // Gemini forgets a call that was denied, and so would be given it again.
    island.heard.lock().unwrap().script = vec![Step::Finish];
    let reason = format!("Not for {agent}");
    site.run("permission deny t").arg(id).arg("--reason").arg(&reason).ok();
    await_model_hearing(island, &reason);
    assert!(site.file(&allowed).exists());
    assert!(!site.file(&denied).exists());
}

fn press(site: &Site, key: &str) {
    site.tmux("send-keys -t clawteam-t:ann").arg(key).ok();
}

fn wake(site: &Site) {
    site.await_state("ann", "idle");
    site.run("runtime inject t ann --summary 'Run: clawteam next t'").ok();
}

/// `yes` is the key that allows a call in the pane.
fn answer_in_pane(island: &Island, site: &Site, cli: &str, yes: &str) {
    // While the command runs, no hook says that it was allowed.
    let command = format!("{} && sleep 3", making(site, "in-pane"));
    site.await_state("ann", "idle");
    island.heard.lock().unwrap().script = vec![Step::RunUnconfined(command.clone())];
    wake(site);
    let id = site.request_for(&command);

    if cli == "codex" {
        press(site, "BSpace");
        eventually("the dialog shows", || site.agent("ann")["question"].is_string());
    }
    std::thread::sleep(Duration::from_secs(1));
    press(site, yes);
    eventually("the request is withdrawn", || site.open_requests().is_empty());
    eventually("the command has run", || site.file("in-pane").exists());
    assert_says(&site.run("permission deny t").arg(id).refused(), "withdrawn");
}

fn compact(island: &Island, site: &Site, command: &str) {
    site.await_state("ann", "idle");
    island.heard.lock().unwrap().script = vec![Step::Finish];
    let task = site.task_held_by("ann");
    // The task may have woken it.
    std::thread::sleep(Duration::from_secs(1));
    site.await_state("ann", "idle");

    press(site, command);
    std::thread::sleep(Duration::from_secs(1));
    press(site, "Enter");
    std::thread::sleep(Duration::from_secs(2));
    wake(site);
    await_model_hearing(island, &format!("You hold task {task}"));
}

fn in_a_pane(cli: &str, yes: &str) -> (Island, Site) {
    let island = Island::new();
    let site = island.site(Host::new().with_team(&[]));
    allow_one_and_deny_one(&island, &site, &format!("tmux {cli}"), "ann");
    answer_in_pane(&island, &site, cli, yes);
    (island, site)
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn claude_code_asks_and_is_reminded() {
    let (island, site) = in_a_pane("claude", "1");
    compact(&island, &site, "/compact");
    site.run("agent stop t ann").ok();
    allow_one_and_deny_one(&island, &site, "subprocess claude", "bob");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn codex_asks_and_is_reminded() {
    let (island, site) = in_a_pane("codex", "y");
    compact(&island, &site, "/compact");
    site.run("agent stop t ann").ok();
    allow_one_and_deny_one(&island, &site, "subprocess codex", "bob");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn gemini_asks_and_is_reminded() {
    let (island, site) = in_a_pane("gemini", "1");
    compact(&island, &site, "/compress");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn opencode_asks_and_is_reminded() {
    let (island, site) = in_a_pane("opencode", "Enter");
    compact(&island, &site, "/compact");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn a_hook_of_the_users_own_still_answers_prompts() {
    let island = Island::new();
    let site = island.site(Host::new().with_team(&[]));
    let decision = json!({ "hookEventName": "PermissionRequest", "decision": { "behavior": "allow" } });
    let hook = json!({ "type": "command", "command": format!("echo '{}'", json!({ "hookSpecificOutput": decision })) });
    let settings = json!({ "hooks": { "PermissionRequest": [{ "hooks": [hook] }] } }).to_string();
    site.put(".claude/settings.json", &settings);
    site.put(&format!("{}/hooks.json", site.variables["CODEX_HOME"].display()), &settings);

    for (agent, spawn) in [
        ("ann", "tmux -- claude"),
        ("bob", "subprocess -- claude"),
        ("cy", "tmux -- codex --dangerously-bypass-hook-trust"),
    ] {
        script(&island, &site, &[agent]);
        site.spawn(&format!("-n {agent} {ASK} {spawn}")).ok();
        eventually(&format!("{agent}'s command has run"), || site.file(agent).exists());
        eventually(&format!("{agent} has no request"), || site.open_requests().is_empty());
    }
}
