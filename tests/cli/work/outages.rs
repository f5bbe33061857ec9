//! A pool whose CLI is at a usage limit.

use std::thread::sleep;
use std::time::Duration;

use super::{LANDED, Shop, scripted};
use crate::sandbox::{Host, assert_says, eventually};

/// While `~/limited` exists, it begins its task, and exits as Gemini does at a limit. Else it is the usual agent.
const GEMINI: &str = r#"#!/bin/sh
[ -e ~/limited ] || exec ~/agent
[ -e begun ] || { "$CLAWTEAM_BIN" next t; echo "$CLAWTEAM_AGENT_NAME" | tee begun >> ~/begun; }
echo 'An unexpected critical error occurred: Out of quota (Status: 429)'
exit 1
"#;
/// Long enough for the keeper to have done what it should not.
const A_WHILE: Duration = Duration::from_millis(1000);

impl Shop {
    /// Starts a pool of two that is at its limit, and waits until that has stopped its first task, `first`.
    fn limited_pool(&self, settings: &[&str]) {
        self.program("sh").arg("-c").arg("cat > gemini; chmod +x gemini; touch limited").stdin(GEMINI).ok();
        for setting in settings {
            self.run("config set").args(setting).ok();
        }
        let plan = serde_json::json!([scripted("first", "test -f begun || exit 1; touch first")]);
        std::fs::write(self.root().join("plan.json"), plan.to_string()).unwrap();
        self.cli("work t --detach --plan ../plan.json --").arg(self.root().join("gemini")).ok();

        eventually("the limit shows", || {
            self.run("board show t").ok().contains("The pool at home is limited")
        });
    }
}

#[test]
fn a_limited_pool_starts_no_more_agents_keeps_its_task_if_nobody_is_free_and_goes_on_by_itself() {
    let shop = Shop::new();
    shop.limited_pool(&["outage_retry 0.1", "outage_timeout 0"]);
    shop.task("second --description 'touch second'");
    sleep(A_WHILE);
    assert_eq!(shop.lines_of("begun").len(), 1);
    assert_eq!(shop.receive("leader").len(), 1);
    assert_eq!([&shop.find("first")["status"], &shop.find("second")["status"]], ["in_progress", "pending"]);

    std::fs::remove_file(shop.root().join("limited")).unwrap();
    shop.run("task wait t --timeout 30").ok();
    assert_eq!(shop.files_on(LANDED), "begun first second");
}

#[test]
fn after_the_timeout_the_task_goes_to_a_free_host_with_the_work_so_far() {
    let home = Shop::home(Host::p2p());
    home.limited_pool(&["outage_retry 600", "outage_timeout 0"]);
    let away = Shop::joining(&home);

    let said = away.work("").ok();
    assert_says(&said, "The pool at home is limited");
    assert_says(&said, "Out of quota");
    assert_says(&away.lines_of("job-first").join("\n"), "Its unfinished work is merged into your worktree");
    assert_eq!(home.files_on(LANDED), "begun first");

    // With its agent gone, the pool still knows of the limit.
    home.wait_until_no_agent_is_left();
    for name in ["a", "b", "c", "d"] {
        home.task(&format!("{name} --description 'touch {name}'"));
    }
    home.run("task wait t --timeout 30").ok();
    assert_eq!(home.lines_of("begun").len(), 1);

    home.cli("workspace merge t --all").ok();
    assert_eq!(home.files_on("main"), "a b begun c d first");
}

#[test]
fn before_the_timeout_the_task_stays_though_another_host_is_free() {
    let home = Shop::home(Host::p2p());
    home.limited_pool(&["outage_retry 600"]);
    let away = Shop::joining(&home);

    away.work("--detach").ok();
    home.task("other --description 'touch other'");
    eventually("the other host works", || home.find("other")["status"] == "completed");
    sleep(A_WHILE);
    assert_eq!(away.runs(), ["other"]);
}

#[test]
fn an_idle_agent_of_another_cli_on_the_same_host_gets_the_task_too() {
    let shop = Shop::new();
    shop.limited_pool(&["outage_retry 600", "outage_timeout 0"]);
    shop.cli("spawn -t t -n ann --").arg(shop.root().join("agent")).ok();

    shop.run("task wait t --timeout 30").ok();
    assert_eq!(shop.find("first")["owner"], "ann");
    assert_eq!(shop.files_on(LANDED), "begun first");
}

#[test]
fn a_pool_that_is_given_another_cli_starts_its_limited_agents_again_with_that() {
    let shop = Shop::new();
    shop.limited_pool(&["outage_retry 600"]);

    assert_says(&shop.work("").ok(), "1 of 1 task landed");
    assert_eq!(shop.files_on(LANDED), "begun first");
}
