//! What the four main CLIs spend, against what the model has served them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Site;
use super::island::Island;
use crate::sandbox::{Host, assert_says};

/// Waits until the team's tokens are all that the model has served, and gives its costs.
#[track_caller]
fn expect_served(island: &Island, site: &Site) -> Value {
    let deadline = Instant::now() + Duration::from_secs(20);
    loop {
        let costs = site.run("cost show t").json();
        let served = island.heard.lock().unwrap().served;
        let served = json!({ "input": served.input, "cacheRead": served.cached, "cacheWrite": 0, "output": served.output });
        let shown = &costs["breakdown"]["total"]["tokens"];
        if *shown == served {
            return costs;
        }
        assert!(Instant::now() < deadline, "{shown} are shown, but {served} were served");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// One conversation, begun in a window and resumed headless. Gives the costs at its end.
fn in_tmux_and_resumed_headless(cli: &str) -> Value {
    let island = Island::new();
    let site = island.site(Host::new().with_team(&[]));

    island.works(&site, &site, cli, &format!("tmux {cli}"));
    site.await_state(cli, "idle");
    let while_running = expect_served(&island, &site);
    assert_says(while_running["summary"]["spent"].as_str().unwrap(), "tokens, no price");
    site.run("agent stop t").arg(cli).ok();
    site.receive("leader");

    island.works(&site, &site, cli, &format!("subprocess {cli} --resume"));
    assert_says(&site.collect("leader", 1)[0], "exited with status 0");
    let conversation = island.heard.lock().unwrap().conversation.clone();

    let costs = expect_served(&island, &site);
    for task in site.run("task list t").json().as_array().unwrap() {
        let id = task["id"].as_str().unwrap();
        assert!(conversation.contains(&format!("{id}.txt")), "the conversation was not resumed");
        let for_task = &costs["breakdown"]["tasks"][id];
        assert!(for_task["tokens"]["output"].as_u64().is_some_and(|tokens| tokens > 0), "{costs}");
    }
    if cli == "claude" {
        let shown = costs["summary"]["totalCostCents"].as_f64().unwrap();
        assert!((shown - claudes_own_total_cents(&site)).abs() < 1e-9, "{costs}");
    }
    costs
}

fn claudes_own_total_cents(site: &Site) -> f64 {
    let bills = site.program("grep").args("-rh cost-state .claude/projects").ok();
    let last: Value = serde_json::from_str(bills.lines().last().unwrap()).unwrap();
    last["totalCostUSD"].as_f64().unwrap() * 100.0
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn claude_codes_tokens_and_money_are_counted_once() {
    assert_eq!(in_tmux_and_resumed_headless("claude")["summary"]["unpricedTokens"], 0);
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn codexs_tokens_are_counted_once() {
    in_tmux_and_resumed_headless("codex");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn geminis_tokens_are_counted_once() {
    in_tmux_and_resumed_headless("gemini");
}

#[test]
#[ignore = "needs root, tmux and the agent CLIs"]
fn opencodes_tokens_are_counted_once() {
    in_tmux_and_resumed_headless("opencode");
}
