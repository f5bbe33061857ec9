//! Usage limits and outages: the four main CLIs against a model that refuses, and a stand-in for the rules.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::Site;
use super::island::{ASK, Island, MODEL};
use super::model_server::Refusal;
use crate::sandbox::{Host, assert_says, eventually};

/// It is in the task that `next` gives, so a request that holds it is in the middle of a turn.
const MID_TURN: &str = "Halfway";
/// As Gemini does with no terminal, it exits on the status in `~/status`. It notes each start's arguments.
const STAND_IN: &str = r#"echo "${*//$'\n'/ }" >> ~/starts
    [ -e ~/claimed ] || { clawteam next t && touch ~/claimed; }
    [ -e ~/status ] || exec clawteam task update t "$(cat ~/task)" --status completed
    echo "An unexpected critical error occurred: No more (Status: $(cat ~/status))"
    exit 1"#;

/// One agent has a terminal, and one has none.
const AGENTS: [&str; 2] = ["pane", "headless"];

/// A usage limit, as each provider words it. Codex is told that it ends in three seconds.
fn usage_limit(path: &str) -> Refusal {
    if path.ends_with("/responses") {
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3;
        let headers = vec![
            ("x-codex-primary-used-percent", "100".into()),
            ("x-codex-primary-reset-at", end.to_string()),
        ];
        let error = json!({ "type": "usage_limit_reached", "resets_at": end });
        return Refusal { status: 429, headers, body: json!({ "error": error }) };
    }
    let daily_quota = json!({
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{ "quotaId": "GenerateRequestsPerDayPerProjectPerModel" }],
    });
    refusal(
        429,
        json!({ "type": "rate_limit_error", "code": 429, "message": "Too many requests", "details": [daily_quota] }),
    )
}

fn server_error(_path: &str) -> Refusal {
    refusal(500, json!({ "type": "api_error", "code": 500, "message": "Internal server error" }))
}

fn refusal(status: u16, error: Value) -> Refusal {
    let headers = vec![("retry-after-ms", "10".into())];
    Refusal { status, headers, body: json!({ "type": "error", "error": error }) }
}

/// A site whose CLIs give up soon. OpenCode has no setting for that, but waits only as long as it is told to.
fn impatient_site(island: &Island) -> Site {
    let mut host = Host::new().with_team(&[]);
    host.variables.insert("CLAUDE_CODE_MAX_RETRIES".into(), "1".into());
    let site = island.site(host);
    site.run("config set outage_retry 2").ok();

    let mut gemini: Value = serde_json::from_str(&site.text(".gemini/settings.json")).unwrap();
    gemini["general"] = json!({ "maxAttempts": 1 });
    // It would otherwise start its retries over for ever, and open no menu.
    gemini["ui"] = json!({ "errorVerbosity": "full" });
    site.put(".gemini/settings.json", &gemini.to_string());

    let codex = format!("{}/config.toml", site.variables["CODEX_HOME"].display());
    let endpoint = format!("{MODEL}/v1'");
    let with_fewer_retries = format!("{endpoint}, request_max_retries = 1, stream_max_retries = 1");
    site.put(&codex, &site.text(&codex).replace(&endpoint, &with_fewer_retries));
    site
}

/// Sees both agents in `state`, has the model answer again, and sees their `tasks` completed. Gives the outage.
#[track_caller]
fn recover_from(state: &str, island: &Island, site: &Site, tasks: &[String]) -> Value {
    for agent in AGENTS {
        site.await_state(agent, state);
    }
    let outage = site.agent("pane")["outage"].clone();
    island.heard.lock().unwrap().refusal = None;

    for task in tasks {
        eventually("the task is completed", || site.status_of(task) == "completed");
    }
    site.await_state("pane", "idle");
    site.await_state("headless", "exited");
    assert_eq!(site.agent("headless")["exit"]["code"], 0);
    outage
}

/// The limit meets the agents' first request, and the failures a later one.
fn goes_on_after_a_limit_and_after_failures(cli: &str) {
    let island = Island::new();
    let site = impatient_site(&island);
    let spawn_headless = || site.spawn(&format!("subprocess {cli} -n headless {ASK}")).ok();

    island.heard.lock().unwrap().refusal = Some(usage_limit);
    let tasks = AGENTS.map(|agent| site.task(&format!("Work --owner {agent}")));
    site.spawn(&format!("tmux {cli} -n pane {ASK}")).ok();
    spawn_headless();
    let limit = recover_from("limited", &island, &site, &tasks);
    assert_eq!(limit["until"].is_string(), cli == "codex", "{limit}");
    let told = site.receive("leader");
    assert_eq!(told.iter().filter(|mail| mail.contains("is limited")).count(), AGENTS.len(), "{told:?}");

    island.heard.lock().unwrap().held_back = Some(MID_TURN);
    let tasks = AGENTS.map(|agent| site.task(&format!("{MID_TURN} --owner {agent}")));
    spawn_headless();
    for task in &tasks {
        eventually("the task is claimed", || site.status_of(task) == "in_progress");
    }
    island.heard.lock().unwrap().refusal = Some(server_error);
    island.heard.lock().unwrap().held_back = None;
    recover_from("failing", &island, &site, &tasks);

    // The agent that was heard last has gone on in the conversation in which it got its task.
    let conversation = island.heard.lock().unwrap().conversation.clone();
    let last_try = conversation.rfind("An outage cut your last turn short").unwrap_or(conversation.len());
    assert_says(&conversation[..last_try], MID_TURN);
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn claude_code_goes_on_after_a_limit_and_after_failures() {
    goes_on_after_a_limit_and_after_failures("claude");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn codex_goes_on_after_a_limit_and_after_failures() {
    goes_on_after_a_limit_and_after_failures("codex");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn gemini_goes_on_after_a_limit_and_after_failures() {
    goes_on_after_a_limit_and_after_failures("gemini");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn opencode_goes_on_after_a_limit_and_after_failures() {
    goes_on_after_a_limit_and_after_failures("opencode");
}

/// Spawns the stand-in as `ann`, to exit on `status`, and gives the task that it takes.
fn spawn_stand_in(site: &Site, status: &str) -> String {
    let task = site.task("Work");
    site.put("task", &task);
    site.put("status", status);
    site.script("bin/gemini", STAND_IN);
    site.spawn("subprocess gemini -n ann --restart 1").ok();
    task
}

#[test]
fn a_headless_agent_keeps_its_task_through_a_limit_is_not_stalled_and_uses_up_no_restart() {
    let site = Site::new();
    site.run("config set outage_retry 0.1").ok();
    site.run("config set stall_timeout 0").ok();
    let task = spawn_stand_in(&site, "429");

    eventually("it has been tried thrice", || site.text("starts").lines().count() > 3);
    let ann = site.agent("ann");
    assert_eq!([&ann["state"], &ann["task"], &ann["outage"]["reason"]], ["limited", &task, "No more"]);
    site.put("status", "503");
    site.await_state("ann", "failing");

    std::fs::remove_file(site.file("status")).unwrap();
    let told = site.collect("leader", 2);
    assert_says(&told[0], "'ann' is limited: No more");
    assert_says(&told[1], "exited with status 0.");
    assert_eq!(site.status_of(&task), "completed");

    let conversation = site.registry()["ann"]["conversation"].as_str().unwrap().to_owned();
    let starts = site.text("starts");
    assert_says(starts.lines().next().unwrap(), &format!("--session-id {conversation}"));
    assert_says(starts.lines().last().unwrap(), &format!("--resume {conversation} -p [clawteam] An outage"));
}

#[test]
fn with_auto_resume_off_it_waits_until_it_is_stopped() {
    let site = Site::new();
    site.run("config set auto_resume false").ok();
    site.run("config set outage_retry 0").ok();
    let task = spawn_stand_in(&site, "500");

    assert_says(&site.collect("leader", 1)[0], "a person has to tell it to go on");
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_eq!(site.agent("ann")["state"], "failing");

    site.run("agent stop t ann").ok();
    assert_says(&site.collect("leader", 1)[0], "was stopped");
    assert_eq!(site.status_of(&task), "pending");
    assert_eq!(site.text("starts").lines().count(), 1);
}

#[test]
fn an_error_that_no_wait_would_mend_is_a_crash() {
    let site = Site::new();
    spawn_stand_in(&site, "401");
    assert_says(&site.collect("leader", 1)[0], "exited with status 1, after 1 restart");
}
